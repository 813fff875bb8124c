"""Receipts: the ids of the commits and LFS objects that the remote is known to have had.

They are stored in the git directory, so an inspection needs no network. Remote-tracking refs are not enough,
because the ref disappears when a branch is deleted after a squash merge.
"""

from collections.abc import Iterable
from pathlib import Path

from agentsession.runner.git.plumbing import history
from agentsession.runner.git.plumbing.command import Git

COMMITS = "agentsession-saved-commits"
LFS_OBJECTS = "agentsession-saved-lfs"


def read(common_dir: Path, kind: str) -> set[str]:
    try:
        ids = (common_dir / kind).read_text().split()
    except FileNotFoundError:
        return set()
    return {each for each in ids if len(each) in (40, 64)}  # Skips a line that a crash cut short.


def add(common_dir: Path, kind: str, ids: Iterable[str]) -> None:
    if new := set(ids) - read(common_dir, kind):
        with (common_dir / kind).open("a") as file:
            file.write("\n" + "\n".join(new))


async def commits_in(git: Git, common_dir: Path) -> list[str]:
    """Returns the commits that have a receipt in `common_dir` and exist in the repository of `git`."""
    return await history.present(git, read(common_dir, COMMITS))
