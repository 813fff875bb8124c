"""Real clones with a submodule, made without a runner, for the subcommands that only read."""

import shutil

import pytest

from agentsession.runner.layout import Layout
from tests.gate.forge import REVIEWER, sh

_CREATE = """
for name in lib app; do
  git init -q --template= -b main $name
  (cd $name; echo one >file; echo '*.log' >.gitignore; git add .; git commit -qm First)
done
(cd app; git submodule -q add ../lib; git commit -qm Second)
git clone -q --template= --recurse-submodules app volume/repo
cd volume/repo
git checkout -qb agent/work
git config agentsession.base main
git config agentsession.branch agent/work
"""
_ENV = REVIEWER | {"GIT_ALLOW_PROTOCOL": "file"}
# Sets every config key that names a program. If one of them runs, it creates the file `ran`.
TRAPS = """
mkdir -p .git/hooks
printf '#!/bin/sh\\ntouch %s\\ncat\\n' "$PWD/../ran" >.git/trap; chmod +x .git/trap
for hook in post-index-change reference-transaction; do cp .git/trap .git/hooks/$hook; done
trap="$PWD/.git/trap"
for folder in . lib; do (
  cd $folder; info=$(git rev-parse --git-path info); mkdir -p $info
  echo '* filter=x diff=x' >$info/attributes
  git update-index --assume-unchanged .gitignore
  for key in core.fsmonitor filter.x.clean filter.x.process diff.x.textconv diff.x.command diff.external \\
    core.pager hook.x.command; do git config $key "$trap"; done
  git config hook.x.event post-index-change; git config filter.x.required true
  touch -d yesterday file
) done
rm ../ran
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("original")
    sh(_CREATE, root, _ENV)
    return root / "volume"


@pytest.fixture
def workspace(original, tmp_path):
    """Returns a function that runs a script in a fresh clone, and returns that volume's layout."""

    def after(script):
        shutil.copytree(original, tmp_path / "volume", symlinks=True)
        sh(script, tmp_path / "volume/repo", _ENV)
        return Layout(
            volume=tmp_path / "volume",
            tools=tmp_path,
            scratch=tmp_path,
            termination_log=tmp_path / "termination-log",
        )

    return after
