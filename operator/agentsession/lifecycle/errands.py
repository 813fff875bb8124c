"""Runs slow effects outside their session's key: one of each name at a time, retried with backoff."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from agentsession.domain.effects import Effect
from agentsession.domain.names import Key
from agentsession.lifecycle.queue import backoff
from agentsession.ports import ForgeError, PortError, explain

log = logging.getLogger(__name__)

_LONGEST_BACKOFF = 120.0
# An errand that worked, and is wanted again unchanged, has not had its effect yet.
_COOL_DOWN = 2.0
# An errand drops out of a decision while it waits for a fresh read. Its backoff must outlast that.
_REMEMBER_FOR = 60.0


@dataclass(slots=True)
class _Attempt:
    errand: Effect
    task: asyncio.Task[None] | None = None
    failures: int = 0
    failure: str | None = None
    not_before: float = 0


class Errands:
    def __init__(self, wake: Callable[[Key, float], None]) -> None:
        self._wake = wake
        self._attempts: dict[Key, dict[str, _Attempt]] = {}

    def failures(self, key: Key) -> dict[str, str]:
        return {name: each.failure for name, each in self._attempts.get(key, {}).items() if each.failure}

    def pursue(self, key: Key, wanted: Sequence[Effect], run: Callable[[Effect], Awaitable[None]]) -> None:
        """Starts those that are due, and wakes the key when the others are."""
        now, names = asyncio.get_running_loop().time(), {errand.name for errand in wanted}
        attempts = {
            name: each
            for name, each in self._attempts.pop(key, {}).items()
            if each.task or name in names or (each.failure and now < each.not_before + _REMEMBER_FOR)
        }
        for errand in wanted:
            attempt = attempts.setdefault(errand.name, _Attempt(errand))
            if attempt.task:
                continue
            if now < attempt.not_before and (attempt.failure or attempt.errand == errand):
                self._wake(key, attempt.not_before - now + 0.01)
            else:
                attempt.errand, attempt.task = errand, asyncio.create_task(self._try(key, attempt, run))
        if attempts:
            self._attempts[key] = attempts

    def abandon(self, key: Key) -> list[asyncio.Task[None]]:
        tasks = [attempt.task for attempt in self._attempts.pop(key, {}).values() if attempt.task]
        for task in tasks:
            task.cancel()
        return tasks

    async def close(self) -> None:
        tasks = [task for key in list(self._attempts) for task in self.abandon(key)]
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _try(self, key: Key, attempt: _Attempt, run: Callable[[Effect], Awaitable[None]]) -> None:
        try:
            await run(attempt.errand)
            attempt.failures, attempt.failure, pause = 0, None, _COOL_DOWN
        except Exception as error:
            expected = isinstance(error, PortError)
            attempt.failures += 1
            attempt.failure = explain(error)
            asked = error.retry_after if isinstance(error, ForgeError) else None
            pause = max(backoff(attempt.failures, _LONGEST_BACKOFF), asked or 0)
            what = type(attempt.errand).__name__
            log.warning("%s failed: %s", what, error, exc_info=not expected, extra={"session": key})
        attempt.task, attempt.not_before = None, asyncio.get_running_loop().time() + pause
        self._wake(key, 0)
