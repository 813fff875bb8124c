"""Computes the head that the local branch should have: first for the remote branch, and then for the base.

Both steps only write git objects. The caller moves the branch.
"""

from collections.abc import Sequence
from typing import assert_never

from agentsession.runner.git import messages
from agentsession.runner.git.errors import NeedsAgentError
from agentsession.runner.git.plumbing import content, history
from agentsession.runner.git.plumbing.command import Git
from agentsession.runner.git.plumbing.history import Commit
from agentsession.runner.git.reconcile import protection
from agentsession.runner.git.reconcile.carry_over import CarryOverConflictError, carry_over
from agentsession.runner.git.reconcile.choice import BranchAction, Comparison, SideChange, choose
from agentsession.runner.git.record import BranchRecord, Move


async def plan_for_remote(git: Git, record: BranchRecord, branch: str, tip: str) -> Move:
    """Returns the move that incorporates what others did to the remote branch. May raise NeedsAgentError."""
    remote = record.remote_tip
    if remote is None or tip == remote:
        return Move(old=tip, new=tip, agreed=remote, merging=record.merging)
    remote = await _with_merged_commits(git, record, remote)
    back = await protection.brought_back(git, record, tip, remote, record.removed)
    agreed = await _agreed_head(git, record, tip, back)
    has_remote = await git.is_ancestor(remote, tip)
    local = await _side_change(git, agreed, tip)
    undone = await protection.overwritten(git, record, remote, tip)
    may_drop = local == SideChange.REWROTE and not has_remote
    lost = await _dropped(git, record, remote, agreed, tip) if agreed and may_drop else []
    sides = Comparison(
        local=local,
        remote=await _side_change(git, agreed, remote),
        local_has_remote=has_remote,
        remote_has_local=not has_remote and await git.is_ancestor(tip, remote),
        brings_back=bool(back),
        drops_theirs=bool(lost or undone),
    )
    name = remote[:12] if record.is_deleted else f"origin/{branch}"
    match choose(sides):
        case BranchAction.KEEP_LOCAL:
            new = tip
        case BranchAction.TAKE_REMOTE:
            new = remote
        case BranchAction.MERGE:
            if not (merged := await content.merge(git, tip, remote)).is_clean:
                raise NeedsAgentError(messages.must_merge(branch, name, merged.conflicts))
            new = await content.write_commit(git, merged.tree, [tip, remote], f"Merge origin/{branch}")
        case BranchAction.CARRY_OVER:
            shared = [*filter(None, [agreed]), *history.newest(back)]
            try:
                new = await carry_over(git, tip, remote, shared, record.base_tip)
            except CarryOverConflictError as conflict:
                how = await _how_to_redo(git, record, tip, name, shared)
                gone = [each for each in back if not await content.has_change(git, remote, each)]
                text = messages.must_redo_on_branch(branch, how, conflict.paths, gone)
                # The agent resolved the conflict without knowing what was removed.
                if has_remote and not back:
                    text = messages.must_check(branch, conflict.paths)
                raise NeedsAgentError(text, on_branch=remote) from None
        case BranchAction.ASK_TO_MERGE:
            raise NeedsAgentError(messages.must_merge(branch, name, ()))
        case BranchAction.ASK_TO_RESTORE:
            raise NeedsAgentError(
                messages.must_restore(name, lost) if lost else messages.must_pick_again(undone)
            )
        case _ as unreachable:
            assert_never(unreachable)
    again = [each for each in back if each.id not in record.just_removed]
    notice = messages.removed_again(again) if again else ""
    return Move(old=tip, new=new, agreed=record.remote_tip, merging=record.merging, notice=notice)


async def plan_for_base(git: Git, record: BranchRecord, tip: str) -> Move:
    """Returns the move that drops commits which were merged, or removed from the base.

    May raise NeedsAgentError.
    """
    base, new, notice = record.base_tip, tip, ""
    stale = await protection.brought_back(git, record, tip, base, record.replaced)
    shared = history.newest(stale)
    if (
        record.merging
        and record.agreed
        and (stale or not await _starts_after_merge(git, record, tip, record.merging))
    ):
        shared = [record.merging, *shared]
    if shared:
        try:
            new = await carry_over(git, tip, base, shared, base)
        except CarryOverConflictError as conflict:
            how = await _how_to_redo(git, record, tip, f"origin/{record.base}", shared)
            text = messages.must_redo_on_base(
                record.base, how, conflict.paths, was_merged=bool(record.merging)
            )
            raise NeedsAgentError(text, on_base=base) from None
    elif record.merging and await git.is_ancestor(tip, base):
        new = base
    if new != tip:
        notice = messages.moved_onto_base(record.base, was_merged=bool(record.merging))
    return Move(old=tip, new=new, agreed=record.agreed, merging=None, notice=notice)


async def _with_merged_commits(git: Git, record: BranchRecord, remote: str) -> str:
    """Returns the remote's head with any merged commits restored.

    A person who removes them from the branch has not undone the merge.
    """
    merged, agreed = record.merged_head, record.agreed or remote
    if not merged or agreed == remote or not await history.present(git, [merged]):
        return remote
    if not await git.is_ancestor(merged, agreed) or await git.is_ancestor(merged, remote):
        return remote
    both = await content.merge(git, remote, merged)
    return await content.write_commit(git, both.tree, [remote, merged], "Merge") if both.is_clean else remote


async def _agreed_head(git: Git, record: BranchRecord, tip: str, back: list[Commit]) -> str | None:
    """Returns the agreed head.

    If the agent has redone its changes on a head as it was asked to, it is that one.
    """
    asked = record.asked_on_branch
    if asked and not back and await git.is_ancestor(asked, tip):
        return asked
    return record.agreed


async def _dropped(git: Git, record: BranchRecord, remote: str, agreed: str, tip: str) -> list[Commit]:
    """Returns the commits of others that the agent dropped, unless a person removed them too.

    A commit that a person only amended stays protected.
    """
    return [
        commit
        for commit in await protection.dropped(git, record, agreed, tip)
        if commit.id not in record.removed or await content.has_change(git, remote, commit)
    ]


async def _side_change(git: Git, agreed: str | None, tip: str) -> SideChange | None:
    if agreed is None:
        return None
    if agreed == tip:
        return SideChange.NONE
    return SideChange.ADDED if await git.is_ancestor(agreed, tip) else SideChange.REWROTE


async def _starts_after_merge(git: Git, record: BranchRecord, tip: str, merged: str) -> bool:
    """Tells whether the tip starts from a commit of the base that already has the merge."""
    if record.asked_on_base and await git.is_ancestor(record.asked_on_base, tip):
        return True
    start = await history.fork_point(git, record.base_tip, tip)
    return start is not None and await content.contains(git, start, merged)


async def _how_to_redo(git: Git, record: BranchRecord, tip: str, onto: str, shared: Sequence[str]) -> str:
    """Returns the advice for redoing the agent's changes on `onto`.

    It is a rebase only if the agent added plain commits, since a rebase skips the changes in a merge commit.
    """
    since = (await git.lines("merge-base", "--independent", *shared))[0]
    own = await history.between(git, [tip], since)
    gone = {*record.removed, *record.replaced}
    is_plain = all(len(commit.parents) == 1 and commit.id not in gone for commit in own)
    if is_plain and await git.is_ancestor(since, tip):
        return messages.by_rebase(onto, since)
    return messages.by_hand(onto, since, tip)
