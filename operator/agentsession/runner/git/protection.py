"""Finds what a head would do to people's work: the changes that it drops, and those that it brings back."""

from collections.abc import Collection

from agentsession.runner.git import content, history
from agentsession.runner.git.command import Git
from agentsession.runner.git.history import Commit
from agentsession.runner.git.record import Record


async def dropped(git: Git, record: Record, old: str, new: str) -> list[Commit]:
    """Others' commits whose changes `old` has and `new` lacks. Rebasing or squashing one does not drop it."""
    if not (theirs := set(record.theirs).difference(record.replaced)):
        return []
    base = record.base_tip
    outside = await history.between(git, await history.present(git, theirs), new, base)
    differing = set(await content.changed_paths(git, old, new))
    had, has = [{c.authorship: c for c in await history.between(git, [tip], base)} for tip in (old, new)]

    async def is_dropped(commit: Commit) -> bool:
        paths = await content.changed_paths(git, await content.before(git, commit), commit.id)
        if differing.isdisjoint(paths) or await content.has_change(git, new, commit):
            return False
        # A rebased copy counts even if a conflict or a later commit altered its lines.
        if (copy := has.get(commit.authorship)) and not await content.lacks_change(git, copy.id, commit):
            return False
        return commit.authorship in had or await content.has_change(git, old, commit)

    return [commit for commit in outside if commit.id in theirs and await is_dropped(commit)]


async def brought_back(git: Git, record: Record, tip: str, onto: str, gone: Collection[str]) -> list[Commit]:
    """The commits among `gone` that the tip has and `onto` lacks: as they are, or copied by a rebase."""
    if not gone:
        return []
    ids = set(gone)
    held = [each for each in await history.between(git, [tip], onto, record.base_tip) if each.id in ids]
    suspects = ids.intersection(record.just_removed).difference(commit.id for commit in held)
    copied = [
        commit
        for commit in await history.look_up(git, suspects)
        if await content.has_change(git, tip, commit) and not await content.has_change(git, onto, commit)
    ]
    return [*held, *copied]
