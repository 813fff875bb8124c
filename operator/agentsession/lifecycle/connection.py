"""A project's line to its forge, and whether it works. A forge in trouble is left alone for a while."""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from typing import TypeVar

from agentsession.lifecycle.queue import backoff
from agentsession.ports import Forge, ForgeError

T = TypeVar("T")

REPOSITORY = "repository"
_LONGEST_BACKOFF = 60.0
_SPARING = 4


class Connection:
    def __init__(self, now: Callable[[], datetime], on_change: Callable[[], None]) -> None:
        self._now, self._on_change = now, on_change
        self.forge: Forge | None = None
        self._problems: dict[str, str] = {}
        """By what was asked: a credential may be good for one thing and not another."""
        self._failures, self._not_before = 0, now()

    @property
    def problem(self) -> str | None:
        """A repository that can't be reached explains all else."""
        return self._problems.get(REPOSITORY) or next(iter(self._problems.values()), None)

    @property
    def is_usable(self) -> bool:
        return self.forge is not None and self._now() >= self._not_before

    @property
    def pace(self) -> int:
        """How many times as long as usual a routine read waits, to spare what is left of the quota."""
        quota = self.forge.quota if self.forge else None
        return _SPARING if quota and quota.remaining * 5 < quota.limit else 1

    def use(self, forge: Forge | None) -> None:
        """A new credential deserves a try at once. The problem stands until that has worked."""
        self.forge, self._failures, self._not_before = forge, 0, self._now()
        if forge is None:
            self._problems.clear()

    def fails_at(self, topic: str) -> bool:
        return topic in self._problems

    async def ask(self, topic: str, question: Callable[[Forge], Awaitable[T]]) -> T | None:
        forge = self.forge
        if forge is None or not self.is_usable:
            return None
        try:
            answer = await question(forge)
        except ForgeError as error:
            if forge is self.forge:
                self._failures += 1
                pause = error.retry_after or backoff(self._failures + 1, _LONGEST_BACKOFF)
                self._not_before = self._now() + timedelta(seconds=pause)
                self.note(topic, str(error))
            return None
        self.note(topic, None)
        return answer

    def note(self, topic: str, problem: str | None) -> None:
        before = self.problem
        if problem:
            self._problems[topic] = problem
        else:
            self._problems.pop(topic, None)
        if not self._problems:
            self._failures = 0
        if self.problem != before:
            self._on_change()
