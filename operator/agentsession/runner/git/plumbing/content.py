"""Compares and merges commits by their content. Nothing here touches a ref, the index or a file."""

from collections.abc import Iterable
from typing import NamedTuple

from agentsession.runner.git.plumbing.command import Git, GitError
from agentsession.runner.git.plumbing.history import Commit, fork_point


class MergeResult(NamedTuple):
    tree: str
    is_clean: bool
    conflicts: tuple[str, ...] = ()


async def tree_of(git: Git, commit: str) -> str:
    return await git("rev-parse", "--verify", f"{commit}^{{tree}}")


async def merge(git: Git, ours: str, theirs: str, base: str | None = None) -> MergeResult:
    """Merges in memory. Without a `base`, git finds one. With one, all three arguments may be trees."""
    start = f"--merge-base={base}" if base else "--allow-unrelated-histories"
    try:
        [tree] = await git.lines("merge-tree", "--name-only", "--no-messages", "-z", start, ours, theirs)
    except GitError as error:
        if error.code != 1 or not error.output:
            raise
        tree, *paths = filter(None, error.output.split("\0"))
        return MergeResult(tree, is_clean=False, conflicts=tuple(paths))
    return MergeResult(tree, is_clean=True)


async def before(git: Git, commit: Commit) -> str:
    """Returns the commit or tree that the commit's own change is relative to.

    For a merge commit, that is the result of merging its parents automatically.
    """
    match commit.parents:
        case []:
            return await git("mktree")
        case [parent]:
            return parent
        case parents:
            return (await merge(git, parents[0], parents[1])).tree


async def apply(git: Git, commit: Commit, onto: str) -> MergeResult:
    """Applies the commit's change to `onto`, like a cherry-pick."""
    return await merge(git, onto, commit.id, await before(git, commit))


async def has_change(git: Git, tip: str, commit: Commit) -> bool:
    """Tells whether all of the commit's change is in the tip's files, whichever commit brought it."""
    return await _changes_nothing(git, tip, await apply(git, commit, tip))


async def lacks_change(git: Git, tip: str, commit: Commit) -> bool:
    """Tells whether none of the commit's change is in the tip's files."""
    return await _changes_nothing(git, tip, await merge(git, tip, await before(git, commit), commit.id))


async def contains(git: Git, tip: str, other: str) -> bool:
    """Tells whether merging the other commit would change none of the tip's files."""
    return tip == other or await _changes_nothing(git, tip, await merge(git, tip, other))


async def lacks(git: Git, tip: str, other: str) -> bool:
    """Tells whether the tip's files have none of what the other commit changed since the two diverged."""
    start = await fork_point(git, tip, other)
    return start is not None and await _changes_nothing(git, tip, await merge(git, tip, start, other))


async def changed_paths(git: Git, old: str, new: str, *options: str) -> list[str]:
    return await git.lines("diff-tree", "-r", "--name-only", "--no-renames", "-z", *options, old, new, "--")


async def patch_ids(git: Git, commits: Iterable[Commit]) -> dict[str, str]:
    """Maps each commit to a digest of its changed lines. Merges and empty commits are left out."""
    ids = "".join(f"{commit.id}\n" for commit in commits)
    patches = await git("diff-tree", "--stdin", "--patch", "--unified=0", "--full-index", stdin=ids)
    pairs = map(str.split, await git.lines("patch-id", "--verbatim", stdin=f"{patches}\n"))
    return {commit: patch for patch, commit in pairs}


async def write_commit(
    git: Git, tree: str, parents: Iterable[str], message: str, like: Commit | None = None
) -> str:
    """Creates a commit object and returns its id. The author and date are copied from `like`, if given."""
    if like:
        git = git.using(
            GIT_AUTHOR_NAME=like.author or "unknown",
            GIT_AUTHOR_EMAIL=like.author_email,
            GIT_AUTHOR_DATE=f"@{like.author_date}",
        )
    options = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
    return await git("commit-tree", tree, *options, stdin=message.rstrip() + "\n")


async def _changes_nothing(git: Git, tip: str, merged: MergeResult) -> bool:
    return merged.is_clean and merged.tree == await tree_of(git, tip)
