"""Answers the gate, which asks before it forwards any push.

A git hook could not do this, because the repository's configuration can turn hooks off. The gate sends one
line, `OLD NEW`. The answer is one line too: empty to allow the push, or else the reason for refusing it. The
gate closes its side when the push is over, and the runner closes its own when it has recorded the result.
"""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from functools import partial

from agentsession.runner.failure import FailureError
from agentsession.runner.git import messages
from agentsession.runner.git.branch import Branch
from agentsession.runner.git.plumbing import history
from agentsession.runner.git.reconcile import planner

_QUESTION = re.compile(rb"([0-9a-f]{40,64}) ([0-9a-f]{40,64})\n")


@asynccontextmanager
async def serving(branch: Branch, port: int) -> AsyncIterator[None]:
    with closing(await asyncio.start_server(partial(_answer, branch), "127.0.0.1", port)):
        yield


async def _answer(branch: Branch, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(ValueError, ConnectionError):
        if not (question := _QUESTION.fullmatch(await reader.readline())):
            return
        old, new = (each.decode() for each in question.groups())
        try:
            async with _allowing(branch, old if old.strip("0") else None, new):
                writer.write(b"\n")
                with suppress(ConnectionError):
                    await reader.read(1)
        except (FailureError, OSError) as refusal:
            writer.write(" ".join(str(refusal).split()).encode(errors="replace")[:4000] + b"\n")


@asynccontextmanager
async def _allowing(branch: Branch, old: str | None, new: str) -> AsyncIterator[None]:
    """Checks a push and holds the branch's lock while it runs. Raises FailureError to refuse it."""
    if (old, new) == branch.own_push:
        yield
        return
    async with branch.lock:
        await branch.fetch()
        await _check(branch, old, new)
        await branch.prepare_push(new)
        # If the local branch lacks the pushed commits, they are pulled later like anyone else's.
        branch.file.update(pushing=new if await _is_on_local_branch(branch, new) else None)
        yield
        with suppress(FailureError, OSError):  # If this fails, the next fetch records the result.
            await branch.fetch()


async def _check(branch: Branch, old: str | None, new: str) -> None:
    """Raises FailureError unless the runner itself would push this same head."""
    record, git = branch.file.record, branch.origin.git
    if not await history.present(git, [new]):
        raise FailureError(f"Only commits of the clone in {branch.checkout.git.folder} can be pushed.")
    if old != record.expected_tip:
        raise FailureError("Someone else has just pushed. Fetch, and try again.")
    if record.is_deleted and not record.may_recreate:
        raise FailureError(messages.deleted(branch.name))
    fits_remote = (await planner.plan_for_remote(git, record, branch.name, new)).new == new
    if not fits_remote or (await planner.plan_for_base(git, record, new)).new != new:
        raise FailureError(messages.push_needs_reconciling(branch.name))


async def _is_on_local_branch(branch: Branch, new: str) -> bool:
    """Tells whether the local branch has the pushed commit.

    If the agent pushes from another branch, the local branch is first moved there, provided that loses
    nothing.
    """
    checkout, git = branch.checkout, branch.origin.git
    tip, folder, _ = await checkout.position()
    if tip and await git.is_ancestor(new, tip):
        return True
    if folder or checkout.operation():
        return False
    if tip and tip != branch.file.record.agreed and not await git.is_ancestor(tip, new):
        return False
    await checkout.set_ref(tip, new)
    return True
