"""Opens a repository whose config the agent may have written.

Git then runs no program that the config names, and ignores the settings that could hide a change.
"""

import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from agentsession.runner.git.plumbing.command import NO_HISTORY_OVERRIDES, Git, nul_terminated
from agentsession.runner.layout import Layout

_CONFIG = {
    "safe.directory": "*",
    "core.bare": "false",
    "core.untrackedCache": "false",
    "core.ignoreStat": "false",
    "core.ignoreCase": "false",
    "core.checkStat": "default",
    "core.trustctime": "true",
    "core.splitIndex": "false",
    "core.sparseCheckout": "false",
    "core.quotePath": "false",
    "core.safecrlf": "false",
}
_SWITCHED_OFF = {
    "filter": {"clean": "", "smudge": "", "process": "", "required": "false"},
    "hook": {"enabled": "false"},
}


async def open_repository(layout: Layout, git_dir: Path, tree: Path) -> Git:
    env = {
        "PATH": layout.tools_first_path,
        "HOME": str(layout.home),  # Git reads the global ignore file from there.
        "GIT_DIR": str(git_dir),
        "GIT_WORK_TREE": str(tree),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ALLOW_PROTOCOL": "none",
        "GIT_NO_LAZY_FETCH": "1",
    }
    git = Git(tree, env | NO_HISTORY_OVERRIDES)
    git = replace(git, config={**git.config, **_CONFIG})
    overrides: dict[str, str] = {}
    for key in await git.lines("config", "--list", "--name-only", "-z"):
        section, name = key.partition(".")[0], key.rpartition(".")[0]
        if name != section:
            overrides |= {f"{name}.{each}": value for each, value in _SWITCHED_OFF.get(section, {}).items()}
    return replace(git, config={**git.config, **overrides})


@asynccontextmanager
async def with_own_index(git: Git, layout: Layout) -> AsyncIterator[Git]:
    """Yields a git that uses a copy of the index, in which no existing file is hidden from `git status`."""
    with TemporaryDirectory(dir=layout.scratch) as folder:
        index, original = Path(folder, "index"), Path(git.env["GIT_DIR"], "index")
        with suppress(FileNotFoundError):
            shutil.copy2(original, index)  # Keeps the mtime, which git compares with each file's.
        git = git.using(GIT_INDEX_FILE=str(index))
        marked = _hidden_files(git.folder, await git.lines("ls-files", "-v", "-z"))
        for option, paths in marked.items():
            if paths:
                await git("update-index", option, "-z", "--stdin", stdin=nul_terminated(paths))
        yield git


def _hidden_files(tree: Path, listing: list[str]) -> dict[str, list[str]]:
    """Maps each `update-index` option to the files that it must unhide.

    A file that a sparse checkout omits stays hidden, since its absence is not a change.
    """
    entries = [(line[0], line[2:]) for line in listing]
    return {
        "--no-assume-unchanged": [path for tag, path in entries if tag.islower()],
        "--no-skip-worktree": [path for tag, path in entries if tag in "Ss" and os.path.lexists(tree / path)],
    }
