"""Answers the gate, which asks before it passes any push on.

A hook could not do this job, because the repository's configuration can switch hooks off. The gate sends one
line, `OLD NEW`. The answer is one line: empty to allow the push, or the words to refuse it. The gate ends its
side when the push is over, and the runner ends its own when it has recorded the result.
"""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from functools import partial

from agentsession.runner.failure import FailureError
from agentsession.runner.git.branch import Branch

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
            async with branch.allowing(old if old.strip("0") else None, new):
                writer.write(b"\n")
                with suppress(ConnectionError):
                    await reader.read(1)
        except (FailureError, OSError) as refusal:
            writer.write(" ".join(str(refusal).split()).encode(errors="replace")[:4000] + b"\n")
