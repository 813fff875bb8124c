"""Finds the people's changes that a head would drop, and the removed ones that it would bring back."""

from collections.abc import Collection

from agentsession.runner.git.plumbing import content, history
from agentsession.runner.git.plumbing.command import Git
from agentsession.runner.git.plumbing.history import Commit
from agentsession.runner.git.record import BranchRecord


async def dropped(git: Git, record: BranchRecord, old: str, new: str) -> list[Commit]:
    """Returns others' commits whose changes `old` has and `new` lacks. A rebase or squash drops nothing."""
    if not (theirs := set(record.theirs).difference(record.replaced)):
        return []
    base = record.base_tip
    outside = await history.between(git, await history.present(git, theirs), new, base)
    differing = set(await content.changed_paths(git, old, new))
    had, has = [{c.authorship: c for c in await history.between(git, [tip], base)} for tip in (old, new)]

    async def is_dropped(commit: Commit) -> bool:
        paths = await _paths(git, commit)
        if differing.isdisjoint(paths) or await content.has_change(git, new, commit):
            return False
        # A rebased copy keeps the commit, even if a conflict or a later commit altered its lines.
        if (copy := has.get(commit.authorship)) and not await content.lacks_change(git, copy.id, commit):
            return False
        return commit.authorship in had or await content.has_change(git, old, commit)

    return [commit for commit in outside if commit.id in theirs and await is_dropped(commit)]


async def overwritten(git: Git, record: BranchRecord, remote: str, tip: str) -> list[Commit]:
    """Returns others' new commits that the tip descends from, but whose changes it lacks without a revert.

    `git merge -s ours` causes that, and so does `git reset --soft` onto the remote's head.
    """
    agreed, others = record.agreed, {*record.theirs, *record.removed}
    if agreed is None or agreed == record.remote_tip:
        return []
    since = await history.between(git, [tip], agreed, record.base_tip)
    reverted = {commit.subject.removeprefix('Revert "')[:-1] for commit in since}
    if not (taken := [each for each in since if each.id in others and each.subject not in reverted]):
        return []
    # These are the files that others changed and the tip still has unchanged. They reveal a commit that is
    # only partly missing.
    stale = set(await content.changed_paths(git, agreed, remote))
    stale.difference_update(await content.changed_paths(git, agreed, tip))

    async def is_undone(commit: Commit) -> bool:
        if await content.lacks_change(git, remote, commit) or await content.has_change(git, tip, commit):
            return False
        return not stale.isdisjoint(await _paths(git, commit)) or await content.lacks_change(git, tip, commit)

    return [commit for commit in taken if await is_undone(commit)]


async def brought_back(
    git: Git, record: BranchRecord, tip: str, onto: str, gone: Collection[str]
) -> list[Commit]:
    """Returns the commits in `gone` that the tip has and `onto` lacks, either as they are or as copies."""
    if not gone:
        return []
    ids = set(gone)
    own = await history.between(git, [tip], onto, record.base_tip)
    held = [commit for commit in own if commit.id in ids]
    suspects = await history.look_up(
        git, ids.intersection(record.just_removed).difference(c.id for c in held)
    )
    if not suspects:
        return held
    # The patch id finds a copy whose lines a later commit changed. Comparing content finds a squashed copy.
    patches = await content.patch_ids(git, [*own, *suspects])
    own_patches = {patches[commit.id] for commit in own if commit.id in patches}

    async def is_copied(commit: Commit) -> bool:
        is_there = patches.get(commit.id) in own_patches or await content.has_change(git, tip, commit)
        return is_there and not await content.has_change(git, onto, commit)

    return [*held, *[commit for commit in suspects if await is_copied(commit)]]


async def _paths(git: Git, commit: Commit) -> list[str]:
    return await content.changed_paths(git, await content.before(git, commit), commit.id)
