"""Carries changes over onto a head whose history was rewritten, squashed or merged.

One three-way merge decides the content. The commits are then replayed one by one, and that history is used
only if it ends with the same content. Otherwise they are squashed. This keeps a fix that was made inside a
merge commit, which a rebase would skip.
"""

from collections.abc import Sequence

from agentsession.runner.git.plumbing import content, history
from agentsession.runner.git.plumbing.command import Git
from agentsession.runner.git.plumbing.history import Commit


class CarryOverConflictError(Exception):
    def __init__(self, paths: Sequence[str] = ()) -> None:
        self.paths = paths


async def carry_over(git: Git, tip: str, onto: str, shared: Sequence[str], base: str) -> str:
    """Returns a commit on top of `onto` that has what `tip` changed since the shared commits.

    Both sides have seen the shared commits, so a side that lacks one of their changes has removed it on
    purpose. `base` is the head of the base branch. Raises CarryOverConflictError.
    """
    newer_base = await _newer_base(git, tip, onto, shared, base)
    merged = await content.merge(
        git, await _with_shared_parents(git, tip, shared), await _with_shared_parents(git, onto, shared)
    )
    if not merged.is_clean:
        raise CarryOverConflictError(merged.conflicts)
    own = await history.between(git, [tip], onto, base, *shared)
    earlier = await history.between(git, shared, base)
    if await _is_already_carried_over(git, tip, onto, base, earlier, merged.tree):
        return tip
    known = {commit.authorship for commit in earlier}
    replayed = await _replay(git, [each for each in own if each.authorship not in known], onto, newer_base)
    if replayed and await content.tree_of(git, replayed) == merged.tree:
        return replayed
    return await _squash(git, own, merged.tree, [onto, *filter(None, [newer_base])])


async def _newer_base(git: Git, tip: str, onto: str, shared: Sequence[str], base: str) -> str | None:
    """Returns the commit of the base that the tip has merged since the shared commits, if `onto` lacks it."""
    then = await history.fork_point(git, base, *shared) if shared else None
    now = await history.fork_point(git, base, tip)
    is_newer = now and now != then and not await git.is_ancestor(now, onto)
    # If a side went back to an older base, the merge would take that as a revert of the base's newer changes.
    for side in (tip, onto) if is_newer else (tip,):
        if then and not await git.is_ancestor(then, side):
            raise CarryOverConflictError
    return now if is_newer else None


async def _with_shared_parents(git: Git, tip: str, shared: Sequence[str]) -> str:
    """Returns a commit with the tip's files and the shared commits as extra parents.

    That makes git use the shared commits as the merge base.
    """
    return await content.write_commit(git, f"{tip}^{{tree}}", [tip, *shared], "For a merge")


async def _is_already_carried_over(
    git: Git, tip: str, onto: str, base: str, earlier: list[Commit], tree: str
) -> bool:
    """Tells whether the agent has already carried its changes over by itself."""
    if await content.tree_of(git, tip) != tree or not await git.is_ancestor(onto, tip):
        return False
    on_top = {commit.id for commit in await history.between(git, [tip], onto, base)}
    return on_top.isdisjoint(commit.id for commit in earlier)


async def _replay(git: Git, commits: list[Commit], onto: str, newer_base: str | None) -> str | None:
    """Replays the commits and returns the new head, or None after a conflict. Empty results are skipped."""
    head = onto
    if newer_base:
        if not (merged := await content.merge(git, head, newer_base)).is_clean:
            return None
        head = await content.write_commit(git, merged.tree, [head, newer_base], "Merge the base branch")
    tree = await content.tree_of(git, head)
    for commit in commits:
        if not (applied := await content.apply(git, commit, head)).is_clean:
            return None
        if applied.tree != tree:
            tree = applied.tree
            head = await content.write_commit(git, tree, [head], await _message(git, commit), like=commit)
    return head


async def _squash(git: Git, commits: list[Commit], tree: str, parents: list[str]) -> str:
    if len(parents) == 1 and tree == await content.tree_of(git, parents[0]):
        return parents[0]
    commits = [each for each in commits if len(each.parents) == 1] or commits
    if not commits:
        return await content.write_commit(git, tree, parents, "Undo changes that were taken off the branch")
    messages = [await _message(git, commit) for commit in commits]
    others = {f"{c.author} <{c.author_email}>" for c in commits if c.author_email != commits[0].author_email}
    credits_ = "\n".join(f"Co-authored-by: {author}" for author in sorted(others))
    return await content.write_commit(git, tree, parents, "\n\n".join([*messages, credits_]), like=commits[0])


async def _message(git: Git, commit: Commit) -> str:
    if len(commit.parents) > 1:
        return f"Keep the changes made in: {commit.subject}"
    return (await git("show", "--no-patch", "--format=%B", commit.id)).strip()
