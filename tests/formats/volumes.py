"""Unpacks the workspace volumes that releases left, each with its remote as it was at that moment.

    pushed    one commit, pushed, with its pull request open
    cut-off   killed in its second turn: one commit pushed, one not, a changed file and an untracked one
    merged    two commits were squash-merged, and the runner has moved the clone onto the new base

Each is on the branch `agent/work`, as the runner's tests are. To start the runner on one:

    unpack(archive, session.layout.volume, remote=forge.bare())
    await session.start()
"""

import shutil
import sys
import tarfile
from pathlib import Path

import pytest

from tests.gate.forge import sh

HERE = Path(__file__).parent


def each_volume(name):
    """Runs a test with the `archive` of that name from each release that has one."""
    archives = sorted(HERE.glob(f"*/volume-{name}.tar.gz"))
    assert archives, name
    ids = [f"{path.parent.name}/{path.name}" for path in archives]
    return pytest.mark.parametrize("archive", archives, ids=ids)


def unpack(archive, volume, remote=None):
    """Fills the folder `volume`, and replaces `remote` with a bare repository of the archive's bundle.

    Two files name paths in the pod. They get what the release would have written here.
    """
    with tarfile.open(archive) as files:
        files.extractall(volume, filter="data")
    for name, in_pod, here in (
        ("home/.gitconfig", "/workspace", volume),
        ("repo/.git/hooks/pre-push", "/opt/agentsession/bin/python", sys.executable),
    ):
        (volume / name).write_text((volume / name).read_text().replace(in_pod, str(here)))
    if remote:
        if remote.exists():
            shutil.rmtree(remote)
        remote.mkdir(parents=True)
        bundle = archive.with_name(archive.name.replace(".tar.gz", ".bundle"))
        sh(f"git init -q --bare -b main --template=; git fetch -q '{bundle}' 'refs/*:refs/*'", remote)
