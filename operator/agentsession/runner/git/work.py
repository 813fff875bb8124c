"""Describes the session's work for the operator: what the branch holds, and whether all of it is pushed."""

import asyncio
from contextlib import suppress

from agentsession.domain.protocol.conversation import MAX_NOTE, Work
from agentsession.runner.failure import FailureError
from agentsession.runner.git.branch import Branch
from agentsession.runner.git.errors import NeedsAgentError
from agentsession.runner.git.plumbing import history
from agentsession.runner.git.remote import receipts
from agentsession.runner.git.unsaved import off_branch, other_clones
from agentsession.runner.layout import Layout


async def push_and_measure(branch: Branch, layout: Layout, *, is_finished: bool) -> Work:
    """Reconciles, pushes and measures. The caller must sanitize the texts in the result."""
    try:
        await branch.reconcile(is_finished=is_finished)
    except (FailureError, OSError) as error:
        work = await measure(branch, layout)
        push = "rejected" if isinstance(error, NeedsAgentError) else "retrying"
        return work if work.push == "rejected" else work.replace(push=push, push_error=str(error))
    return await measure(branch, layout, may_ask_remote=True)


async def measure(branch: Branch, layout: Layout, *, may_ask_remote: bool = False) -> Work:
    """Describes the work without moving the branch. `push` is `rejected` only if the clone can't be read."""
    merged_head = branch.file.record.merged_head
    # This runs in parallel, because in a large repository it takes longer than all the rest.
    files = asyncio.create_task(off_branch.files(branch.checkout, branch.setup_files))
    try:
        position = await branch.checkout.position()
        tip = position.tip or branch.file.record.fallback_tip
        commits = await _commits(branch, tip)
        is_settled = await branch.is_settled(tip)
        left = await _off_branch_commits(branch, tip, is_head=position.is_head, is_online=may_ask_remote)
        left += await other_clones.describe(layout)
        left += await files
    except (FailureError, OSError) as error:
        message = f"The clone cannot be read, and must be repaired: {error}"
        return Work(push="rejected", merged_head=merged_head).replace(uncommitted=message, push_error=message)
    finally:
        files.cancel()
        await asyncio.gather(files, return_exceptions=True)
    plain = [commit for commit in commits if len(commit.parents) == 1] or commits
    work = Work(
        head=tip, commits=len(commits), push="ok" if is_settled else "retrying", merged_head=merged_head
    )
    return work.replace(subject=plain[0].subject if plain else "", uncommitted="\n".join(left[:MAX_NOTE]))


async def _commits(branch: Branch, tip: str) -> list[history.Commit]:
    """Returns the branch's commits that the base lacks. The list is empty if together they change nothing."""
    record = branch.file.record
    replaced = set(record.replaced)
    commits = await history.between(branch.origin.git, [tip], record.base_tip)
    commits = [commit for commit in commits if commit.id not in replaced]
    return commits if commits and await branch.has_changes(tip) else []


async def _off_branch_commits(branch: Branch, tip: str, *, is_head: bool, is_online: bool) -> list[str]:
    """Describes the commits and stashes that a push of the tip does not save."""
    clone, git, record = branch.checkout.git, branch.origin.git, branch.file.record
    found = await off_branch.tips(clone, tip, is_head=is_head)
    # They may be other people's branches, which the remote has.
    if is_online and found.keys() - {off_branch.STASH}:
        with suppress(FailureError):
            await branch.record_remote_heads()
            found = await off_branch.tips(clone, tip, is_head=is_head)
    left, common_dir = [], clone.folder / ".git"
    for name, head in found.items():
        if name == off_branch.STASH or not await off_branch.is_copied(git, head, tip):
            left.append(await off_branch.describe(git, name, head, tip, record.base_tip))
        elif tip in receipts.read(common_dir, receipts.COMMITS):
            receipts.add(common_dir, receipts.COMMITS, [head])
    return left
