"""Describes the session's work for the operator: what the branch holds, and whether all of it is pushed."""

import asyncio
from contextlib import suppress

from agentsession.domain.protocol.conversation import MAX_NOTE, Work
from agentsession.runner.failure import FailureError
from agentsession.runner.git import history, other_clones, receipts, strays
from agentsession.runner.git.branch import Branch
from agentsession.runner.git.reconciler import NeedsAgentError
from agentsession.runner.layout import Layout


async def settle(branch: Branch, layout: Layout, *, is_finished: bool) -> Work:
    """Reconciles, pushes and measures. The texts in the result are not yet cut or redacted."""
    try:
        await branch.reconcile(is_finished=is_finished)
    except (FailureError, OSError) as error:
        work = await measure(branch, layout)
        push = "rejected" if isinstance(error, NeedsAgentError) else "retrying"
        return work if work.push == "rejected" else work.replace(push=push, push_error=str(error))
    return await measure(branch, layout, may_ask_remote=True)


async def measure(branch: Branch, layout: Layout, *, may_ask_remote: bool = False) -> Work:
    """Moves nothing. `push` is `rejected` only if the clone can't be read."""
    merged_head = branch.file.record.merged_head
    # In a large repository, looking at the files takes longer than all the rest.
    files = asyncio.create_task(strays.files(branch.checkout, branch.leftovers))
    try:
        position = await branch.checkout.position()
        tip = position.tip or await branch.tip()
        commits = await _commits(branch, tip)
        is_settled = await branch.is_settled(tip)
        left = await _left_behind(branch, tip, is_head=position.is_head, is_online=may_ask_remote)
        left += await other_clones.describe(layout)
        left += await files
    except (FailureError, OSError) as error:
        words = f"The clone cannot be read, and must be repaired: {error}"
        return Work(push="rejected", merged_head=merged_head).replace(uncommitted=words, push_error=words)
    finally:
        files.cancel()
        await asyncio.gather(files, return_exceptions=True)
    plain = [commit for commit in commits if len(commit.parents) == 1] or commits
    work = Work(
        head=tip, commits=len(commits), push="ok" if is_settled else "retrying", merged_head=merged_head
    )
    return work.replace(subject=plain[0].subject if plain else "", uncommitted="\n".join(left[:MAX_NOTE]))


async def _commits(branch: Branch, tip: str) -> list[history.Commit]:
    """None if together they change nothing."""
    record = branch.file.record
    replaced = set(record.replaced)
    commits = await history.between(branch.origin.git, [tip], record.base_tip)
    commits = [commit for commit in commits if commit.id not in replaced]
    return commits if commits and await branch.has_changes(tip) else []


async def _left_behind(branch: Branch, tip: str, *, is_head: bool, is_online: bool) -> list[str]:
    """Describes the commits and stashes that a push of the tip does not save."""
    clone, git, record = branch.checkout.git, branch.origin.git, branch.file.record
    found = await strays.tips(clone, tip, is_head=is_head)
    if is_online and found.keys() - {strays.STASH}:  # They may be other people's branches.
        with suppress(FailureError):
            await branch.survey()
            found = await strays.tips(clone, tip, is_head=is_head)
    left, store = [], clone.folder / ".git"
    for name, stray in found.items():
        if name == strays.STASH or not await strays.is_copied(git, stray, tip):
            left.append(await strays.describe(git, name, stray, tip, record.base_tip))
        elif tip in receipts.read(store, receipts.COMMITS):
            receipts.add(store, receipts.COMMITS, [stray])
    return left
