"""Asks the runner whether to allow a push. Only the runner knows whose commits the push would drop."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress

from agentsession.gate.git.pktline import RefUpdate
from agentsession.gate.refusal import GateRefusalError

_NO_ANSWER = "The session is starting or stopping, so this push can't be checked. Try again in a moment."


@asynccontextmanager
async def ask_runner(port: int, update: RefUpdate) -> AsyncIterator[str]:
    """Yields the runner's objection, which is empty if it allows the push. Push inside the block."""
    try:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
    except OSError:
        raise GateRefusalError(_NO_ANSWER, 503) from None
    with closing(writer):
        writer.write(b"%b %b\n" % (update.old, update.new))
        try:
            answer = await reader.readuntil()
        except (OSError, asyncio.IncompleteReadError):
            raise GateRefusalError(_NO_ANSWER, 503) from None
        yield answer.decode(errors="replace").strip()
        with suppress(OSError):  # Wait here, so git returns only after the runner has recorded the push.
            writer.write_eof()
            await reader.read()
