"""What the remote is known to have had, noted in the repository for an inspection without a network.

Remote-tracking refs are not enough: a branch that is deleted after a squash merge takes its ref along.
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
    return {each for each in ids if len(each) in (40, 64)}  # A torn line is no receipt.


def add(common_dir: Path, kind: str, ids: Iterable[str]) -> None:
    if new := set(ids) - read(common_dir, kind):
        with (common_dir / kind).open("a") as file:
            file.write("\n" + "\n".join(new))


async def commits_in(git: Git, common_dir: Path) -> list[str]:
    """The commits with a receipt in the store that this git's repository has."""
    return await history.present(git, read(common_dir, COMMITS))
