"""Reads commits and their ancestry."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agentsession.runner.git.plumbing.command import Git

# Matches the reflog actions that create a commit, as opposed to a checkout, a fetch or a fast-forward.
_CREATED = re.compile(
    r"commit|revert|cherry-pick|am\b|[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\)|.*Merge made by"
)


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    author: str
    author_email: str
    author_date: str
    committer_email: str
    subject: str

    def __str__(self) -> str:
        text = f"{self.id[:10]} {self.subject[:100]} ({self.author[:50]})"
        return text.encode(errors="replace").decode()  # Git allows bytes that are not UTF-8.

    @property
    def authorship(self) -> tuple[str, str, str]:
        """The fields that a rebase preserves. They identify a rebased copy of the commit."""
        return self.author_email, self.author_date, self.subject


async def between(git: Git, tips: Iterable[str], *known: str | None) -> list[Commit]:
    """Returns the commits that the tips have and the known heads lack, oldest first."""
    return await _read(git, [*tips, *(f"^{each}" for each in known if each)], "--topo-order", "--reverse")


async def look_up(git: Git, ids: Iterable[str]) -> list[Commit]:
    """Reads the commits with these ids, and skips those that git has pruned."""
    return await _read(git, await present(git, ids), "--no-walk=unsorted")


async def present(git: Git, ids: Iterable[str]) -> list[str]:
    """Returns the ids whose objects are in the repository. A partial clone does not fetch the others."""
    if not (wanted := "".join(f"{each}\n" for each in ids)):
        return []
    found = await git.using(GIT_NO_LAZY_FETCH="1").lines(
        "cat-file", "--batch-check=%(objectname)", stdin=wanted
    )
    return [line for line in found if " " not in line]


async def fork_point(git: Git, base: str, *tips: str) -> str | None:
    """Returns the newest commit of the base that any of the tips has, or None if they are unrelated."""
    return await git.or_none("merge-base", base, *tips)


async def created_here(git: Git) -> set[str]:
    """Returns the commits that, according to the reflog, were created in this repository and not fetched."""
    entries = await git.lines(
        "log", "--walk-reflogs", "--all", "--no-show-signature", "--format=%H %gs", "--"
    )
    return {
        commit for commit, _, action in (line.partition(" ") for line in entries) if _CREATED.match(action)
    }


def newest(commits: Sequence[Commit]) -> list[str]:
    """Returns the ids of the commits that are not a parent of another one in the list."""
    parents = {parent for commit in commits for parent in commit.parents}
    return [commit.id for commit in commits if commit.id not in parents]


async def _read(git: Git, revisions: list[str], *options: str) -> list[Commit]:
    if not revisions:
        return []
    fields = "--format=%H%x00%P%x00%an%x00%ae%x00%ad%x00%ce%x00%s"
    arguments = ("rev-list", *options, "--no-commit-header", "--date=raw", fields, "--stdin", "--")
    rows = (line.split("\0", 6) for line in await git.lines(*arguments, stdin="\n".join(revisions) + "\n"))
    return [Commit(row[0], tuple(row[1].split()), *row[2:]) for row in rows]
