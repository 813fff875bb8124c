"""Work that runs in the background, and how its failures are logged."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from typing import Any

from agentsession.domain.names import Key
from agentsession.ports import PortError

log = logging.getLogger(__name__)


def log_failure(what: str, error: Exception, session: Key | None = None) -> None:
    """Logs a warning. Any error but a PortError is a bug in the operator, so it gets a traceback."""
    traceback = None if isinstance(error, PortError) else error
    log.warning("%s failed: %s", what, error, exc_info=traceback, extra={"session": session})


async def cancel_all(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Cancels the tasks, and waits until they have ended."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


class CoalescingTask:
    """Runs a coroutine on request, never twice at once. All requests during a run lead to one more run."""

    def __init__(self, name: str, work: Callable[[], Awaitable[None]]) -> None:
        self._name, self._work = name, work
        self._task: asyncio.Task[None] | None = None
        self._requested = False

    def request(self) -> None:
        self._requested = True
        if self._task is None:
            self._task = asyncio.create_task(self._run())

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    async def _run(self) -> None:
        while self._requested:
            self._requested = False
            try:
                await self._work()
            except Exception as error:
                log_failure(self._name, error)
        self._task = None
