"""Questions about commits: which are the session's, and which a push must not drop."""

from typing import NamedTuple

from agentsession.runner.git.command import Git

# The base branch as last seen, for when the remote has deleted it.
LAST_BASE = "refs/agentsession/base"
# The head of the latest merged pull request.
MERGED = "refs/agentsession/merged"


class Commit(NamedTuple):
    id: str
    parents: str
    email: str
    written_at: str
    author: str
    subject: str

    def __str__(self) -> str:
        return f"{self.id[:10]} {self.subject[:100]} ({self.author[:50]})"

    @property
    def authorship(self) -> tuple[str, str, str]:
        """What stays the same when a commit is rebased."""
        return self.email, self.written_at, self.subject


async def base(git: Git) -> str:
    name = await git("config", "agentsession.base")
    return await git.commit(f"refs/remotes/origin/{name}") or await git("rev-parse", "--verify", LAST_BASE)


async def unmerged(git: Git, tip: str, *known: str) -> list[Commit]:
    """The tip's commits, oldest first, without those of the base, a merged pull request, or `known`."""
    hidden = [f"^{each}" for each in (await base(git), MERGED, *known) if each]
    options = ["--ignore-missing", "--reverse", "--topo-order", "--no-commit-header"]
    lines = await git.lines(
        "rev-list", *options, "--format=%H%x00%P%x00%ae%x00%at%x00%an%x00%s", tip, *hidden, "--"
    )
    return [Commit(*line.split("\0", 5)) for line in lines]


async def own_email(git: Git) -> str:
    return (await git("var", "GIT_AUTHOR_IDENT")).partition("<")[2].partition(">")[0]


async def endangered(git: Git, remote_tip: str, new_tip: str, worked_on: str) -> list[Commit]:
    """The commits that a push of `new_tip` would drop, and may not.

    It may drop only what the ref `worked_on` once held, and of that only the session's own commits,
    merges, and commits that live on in a rebased form.
    """
    dropped = await unmerged(git, remote_tip, new_tip)
    if not dropped:
        return []
    once_held = await git.lines("rev-list", "--walk-reflogs", "--ignore-missing", "-n1000", worked_on, "--")
    unseen = {commit.id for commit in await unmerged(git, remote_tip, new_tip, *once_held)}
    rebased = {commit.authorship for commit in await unmerged(git, new_tip, remote_tip)}
    own = await own_email(git)
    return [
        commit
        for commit in dropped
        if commit.id in unseen
        or not (commit.email == own or " " in commit.parents or commit.authorship in rebased)
    ]


def listed(commits: list[Commit], most: int) -> list[str]:
    return [*map(str, commits[:most]), *([f"and {len(commits) - most} more"] if len(commits) > most else [])]
