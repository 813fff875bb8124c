"""Fetches, and writes to the record what others did to the branch and its base since the last fetch."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from agentsession.runner.git import messages
from agentsession.runner.git.plumbing import content, history
from agentsession.runner.git.plumbing.command import GitError
from agentsession.runner.git.plumbing.history import Commit
from agentsession.runner.git.record import BranchRecord, RecordFile
from agentsession.runner.git.remote import receipts
from agentsession.runner.git.remote.client import RemoteClient

LAST_BASE_REF = "refs/agentsession/base"
_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# Searching the agent's commits for a copy of one costs a few merges. Older ones are still recognised by id.
_MAX_JUST_REMOVED = 200


class RemoteChangeTracker:
    def __init__(self, origin: RemoteClient, file: RecordFile, common_dir: Path, branch: str) -> None:
        self._origin = origin
        self._git = origin.git
        self._file = file
        self._common_dir = common_dir
        self._branch = branch

    async def fetch(self, base: str | None, merged_head: str, *, trust_reflog: bool) -> None:
        """Fetches and updates the record.

        `base` and `merged_head` come from the operator, and may be empty.
        """
        origin, seen = self._origin, receipts.read(self._common_dir, receipts.COMMITS)
        # The agent's own fetches may have brought in commits that are gone again by now.
        on_branch, on_base = (
            origin.fetched_by_agent(name) - seen if trust_reflog else set()
            for name in (self._branch, self._file.record.base)
        )
        base, base_tip, tip = await self._fetch_heads(base)
        record = await self._without_pruned(self._file.record)
        is_merged = merged_head not in ("", record.merged_head)
        merged = await self._fetch_commit(merged_head) if is_merged else None
        record, base_heads = await self._record_base(record, base, base_tip, on_base)
        record = await self._resolve_pending_push(record, tip)
        if tip:
            record = record.replace(base_at_last_sight=base_tip)
        last = (
            merged
            if not tip and merged and await self._ended_at_merged_head(merged, record, seen)
            else record.remote_tip
        )
        record, branch_heads = await self._record_branch(record, tip or last, on_branch)
        record = await self._record_merge_or_deletion(
            record, merged, is_gone=tip is None, is_merged=is_merged
        )
        self._file.write(record.replace(merged_head=merged_head or record.merged_head))
        heads = (*base_heads, *branch_heads, base_tip, record.remote_tip, merged)
        receipts.add(self._common_dir, receipts.COMMITS, filter(None, heads))

    async def note_base_after_push(self) -> None:
        """Records the base's head just after a push. It later shows whether a merge came before that push."""
        record = self._file.record
        heads = await self._origin.fetch(self._branch, record.base)
        if heads.get(self._branch) == record.remote_tip:  # A replica of the forge may lag behind.
            self._file.update(base_at_last_sight=heads.get(record.base))

    async def _fetch_heads(self, wanted: str | None) -> tuple[str, str, str | None]:
        """Fetches, and returns the base's name, the base's head and the branch's head."""
        origin, record = self._origin, self._file.record
        base = wanted or record.base
        heads = await origin.fetch(self._branch, base) if base == record.base else {}
        if base not in heads:  # The base may have been renamed. Fetching all prunes the old name.
            heads = await origin.fetch()
        if base not in heads:
            base = (None if wanted else await origin.default_branch()) or record.base
        if base not in heads:  # The base is gone. This ref keeps git from pruning its last head.
            await self._git("update-ref", LAST_BASE_REF, record.base_tip)
        return base, heads.get(base, record.base_tip), heads.get(self._branch)

    async def _fetch_commit(self, commit: str) -> str | None:
        """Fetches the commit if necessary. Returns None if the remote no longer serves it."""
        if not _COMMIT_ID.fullmatch(commit):
            return None
        if await history.present(self._git, [commit]):
            return commit
        with suppress(GitError):
            return await self._origin.fetch_commit(commit)
        # This raises during an outage, so that handling the merge is retried.
        await self._origin.default_branch()
        return None

    async def _without_pruned(self, record: BranchRecord) -> BranchRecord:
        """Forgets the heads that the remote no longer has and the agent's `git gc` has removed."""
        heads = {
            name: getattr(record, name) for name in ("remote_tip", "agreed", "merging", "base_at_last_sight")
        }
        present = await history.present(self._git, filter(None, heads.values()))
        return record.replace(**{name: None for name, head in heads.items() if head not in present})

    async def _ended_at_merged_head(self, merged: str, record: BranchRecord, seen: set[str]) -> bool:
        """Tells whether the deleted branch ended at its merged head, with no later push."""
        if not record.remote_tip:
            return False
        if merged not in seen and await history.between(self._git, [merged], record.remote_tip):
            return True
        # If the known head was there before the merge, a person has since reset the branch to the merged
        # head.
        base = record.base_at_last_sight
        return base is not None and await content.lacks(self._git, base, merged)

    async def _record_base(
        self, record: BranchRecord, name: str, tip: str, fetched: set[str]
    ) -> tuple[BranchRecord, list[str]]:
        """Records a new or rewritten base. Also returns the earlier heads that get a receipt."""
        if name != record.base:
            return record.replace(base=name, base_tip=tip).with_notice(messages.retargeted(name)), []
        heads = await self._without_agents_heads(fetched, tip)
        gone = await self._removed_commits([record.base_tip, *heads], tip)
        record = _with_removed(record, gone).replace(off_base=_joined(record.off_base, gone))
        return record.replace(base_tip=tip, replaced=_joined(record.replaced, gone)), heads

    async def _resolve_pending_push(self, record: BranchRecord, tip: str | None) -> BranchRecord:
        """Works out from the remote's head whether a push whose response was lost has succeeded."""
        git, pushed, before = self._git, record.pushing, record.remote_tip
        if not (
            pushed and tip and await history.present(git, [pushed]) and await git.is_ancestor(pushed, tip)
        ):
            return record.replace(pushing=None)
        # If a push only removed commits, its head is an ancestor of the remote's head even though it failed.
        failed = before and await git.is_ancestor(pushed, before) and await git.is_ancestor(before, tip)
        return record.replace(pushing=None) if failed else record.pushed(pushed)

    async def _record_branch(
        self, record: BranchRecord, tip: str | None, fetched: set[str]
    ) -> tuple[BranchRecord, list[str]]:
        """Records the commits that others added or removed.

        Also returns the earlier heads that get a receipt.
        """
        if tip is None or (tip == record.remote_tip and fetched <= {tip}):
            return record, []
        git, heads = self._git, await self._without_agents_heads(fetched, tip)
        known = await history.present(git, filter(None, [record.remote_tip]))
        gone = await self._removed_commits([*known, *heads], tip, record.base_tip)
        arrived = await history.between(git, [tip], record.base_tip, *known)
        patches = await content.patch_ids(git, [*gone, *arrived]) if gone else {}
        ours = {patches.get(each.id) for each in gone if each.id not in record.theirs and known} - {None}
        theirs = [
            c for c in arrived if c.committer_email != self._origin.email and patches.get(c.id) not in ours
        ]
        record = await self._with_moved_from_base(record, tip, arrived, is_rewrite=bool(gone))
        theirs = [commit for commit in theirs if commit.id not in record.off_base]
        if gone:
            kept = {patches.get(each.id) for each in arrived}
            lost = [each for each in gone if each.id in patches and patches[each.id] not in kept]
            record = _with_removed(record, gone).with_notice(messages.others_rewrote(self._branch, lost))
        if theirs:
            record = record.with_notice(messages.others_pushed(self._branch, theirs))
        return record.replace(
            remote_tip=tip,
            theirs=_joined(record.theirs, theirs),
            removed=_joined(record.removed, gone, without=arrived),
        ), heads

    async def _with_moved_from_base(
        self, record: BranchRecord, tip: str, arrived: list[Commit], *, is_rewrite: bool
    ) -> BranchRecord:
        """Accepts the commits that a person removed from the base and then put on the branch on purpose.

        A commit that only came along when they updated the branch from the base is still dropped.
        """
        if not (off_base := set(record.off_base)):
            return record
        git, before = self._git, record.remote_tip
        update = re.compile(rf"Merge (remote-tracking )?branch '(origin/)?{re.escape(record.base)}'")
        updates = [parent for each in arrived if update.match(each.subject) for parent in each.parents[1:]]
        came_along = {each.id for each in await history.between(git, updates, record.base_tip)}
        as_they_were = off_base.intersection(each.id for each in arrived)
        moved = set() if is_rewrite else as_they_were - came_along
        for commit in await history.look_up(git, off_base.intersection(record.just_removed) - as_they_were):
            if await content.has_change(git, tip, commit) and not (
                before and await content.has_change(git, before, commit)
            ):
                moved.add(commit.id)
        lists = ("off_base", "replaced", "just_removed")
        return record.replace(
            **{name: tuple(each for each in getattr(record, name) if each not in moved) for name in lists}
        )

    async def _record_merge_or_deletion(
        self, record: BranchRecord, merged: str | None, *, is_gone: bool, is_merged: bool
    ) -> BranchRecord:
        tip = record.remote_tip
        if is_gone and tip and not record.is_deleted:
            # The forge deletes a merged branch at once, and the operator may report the merge only seconds
            # later.
            is_known = tip in record.replaced or await self._git.is_ancestor(tip, record.base_tip)
            is_merged = is_merged or await content.contains(self._git, record.base_tip, tip)
            record = record.replace(may_recreate=is_known or is_merged)
            record = record if record.may_recreate else record.with_notice(messages.deleted(self._branch))
        record = record.replace(is_deleted=is_gone and tip is not None)
        if not is_merged or not (merged := merged or (tip if is_gone else None)) or merged in record.replaced:
            return record
        commits = await history.between(self._git, [merged], record.base_tip)
        record = record.replace(
            notices=tuple(each for each in record.notices if each != messages.deleted(self._branch))
        )
        return record.replace(merging=merged, may_recreate=True, replaced=_joined(record.replaced, commits))

    async def _removed_commits(self, earlier: list[str], tip: str, *kept: str) -> list[Commit]:
        heads = await history.present(self._git, set(earlier) - {tip})
        return await history.between(self._git, heads, tip, *kept) if heads else []

    async def _without_agents_heads(self, fetched: set[str], tip: str) -> list[str]:
        """Skips heads that have the agent's own unpushed commits.

        It may have fetched those from its own clone.
        """
        heads = await history.present(self._git, fetched - {tip})
        own = await history.created_here(self._git) if heads else set()
        known = tip, self._file.record.remote_tip
        return [
            head
            for head in heads
            if own.isdisjoint(commit.id for commit in await history.between(self._git, [head], *known))
        ]


def _with_removed(record: BranchRecord, gone: list[Commit]) -> BranchRecord:
    return record.replace(just_removed=_joined(record.just_removed, gone)[-_MAX_JUST_REMOVED:])


def _joined(ids: tuple[str, ...], more: Iterable[Commit], without: Iterable[Commit] = ()) -> tuple[str, ...]:
    dropped = {commit.id for commit in without}
    return tuple(each for each in dict.fromkeys((*ids, *(c.id for c in more))) if each not in dropped)
