"""Builds the branch record for a clone that has none: a new clone, or one that release 0.2.0 left."""

from contextlib import suppress
from pathlib import Path

from agentsession.runner.git import messages
from agentsession.runner.git.branch import Branch
from agentsession.runner.git.plumbing import history
from agentsession.runner.git.plumbing.command import Git, GitError, operation_in_progress
from agentsession.runner.git.reconcile.remote_changes import LAST_BASE_REF
from agentsession.runner.git.record import BranchRecord
from agentsession.runner.git.remote import receipts
from agentsession.runner.git.remote.client import TRACKING_REFS
from agentsession.runner.state.journal import State

# Release 0.2.0 left these in the clone.
_MERGED = "refs/agentsession/merged"
_REWRITING = "agentsession-rewriting"
_HOOK = "hooks/pre-push"


async def first_record(branch: Branch, journal: State) -> BranchRecord:
    """Derives the record from the clone's refs, its reflog, and what release 0.2.0 kept in the journal."""
    git, common_dir = branch.checkout.git, branch.checkout.git.folder / ".git"
    await _clean_up_after_0_2_0(git, common_dir)
    base = await git("config", "agentsession.base")
    base_tip = await git.commit(TRACKING_REFS + base) or await git("rev-parse", "--verify", LAST_BASE_REF)
    tip, remote_tip, merged = [
        await git.commit(ref) for ref in (f"refs/heads/{branch.name}", TRACKING_REFS + branch.name, _MERGED)
    ]
    record = BranchRecord(
        repository=await git.or_none("config", "remote.origin.url") or "",
        base=base,
        base_tip=base_tip,
        remote_tip=remote_tip,
        merged_head=journal.merged_head if merged else "",
        replaced=tuple(each.id for each in await history.between(git, filter(None, [merged]), base_tip)),
    )
    receipts.add(common_dir, receipts.COMMITS, filter(None, [base_tip, remote_tip]))
    if not remote_tip:
        return record
    theirs = await _others_commits(branch, remote_tip, base_tip, merged)
    record = record.replace(theirs=tuple(commit.id for commit in theirs))
    told = await history.present(git, [journal.told_tip]) if theirs and journal.told_tip else []
    if untold := await _others_commits(branch, remote_tip, base_tip, merged, *told) if told else theirs:
        record = record.with_notice(messages.others_pushed(branch.name, untold))
    # The local branch has already moved onto the base.
    if merged and await git.is_ancestor(remote_tip, merged):
        return record.replace(agreed=remote_tip)
    if not (tip and await git.is_ancestor(remote_tip, tip)):
        return record
    # A local commit that the remote branch once had, and now lacks, was removed by someone.
    ahead = {commit.id for commit in await history.between(git, [tip], remote_tip, base_tip)}
    earlier = await history.present(git, branch.origin.past_heads(branch.name)) if ahead else []
    removed = [
        each.id for each in await history.between(git, earlier, remote_tip, base_tip) if each.id in ahead
    ]
    return record.replace(agreed=remote_tip, removed=tuple(removed))


async def _others_commits(branch: Branch, tip: str, *known: str | None) -> list[history.Commit]:
    """Returns the commits that `tip` has and the known heads lack, without those that this session made."""
    commits = await history.between(branch.checkout.git, [tip], *known)
    return [commit for commit in commits if commit.committer_email != branch.origin.email]


async def _clean_up_after_0_2_0(git: Git, common_dir: Path) -> None:
    """Aborts a merge or rebase that the old runner left unfinished in a crash, and removes its hook."""
    if (common_dir / _REWRITING).exists():
        if operation := operation_in_progress(common_dir):
            with suppress(GitError):  # If this fails, it is reported like an operation of the agent's.
                await git(operation, "--abort")
        (common_dir / _REWRITING).unlink()
    hook = common_dir / _HOOK
    if hook.is_file() and b"agentsession.runner guard" in hook.read_bytes():
        hook.unlink()
