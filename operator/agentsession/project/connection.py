"""A project's connection to its forge. It remembers what fails, and backs off while the forge is failing."""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import TypeVar

from agentsession.domain.backoff import Backoff
from agentsession.ports import Forge, ForgeError

T = TypeVar("T")

_BACKOFF = Backoff(1, 60)
_SLOWDOWN_ON_LOW_QUOTA = 4


class Topic(Enum):
    """What a read asks about. A credential may be good for one topic and not for another."""

    REPOSITORY = auto()
    TOKEN = auto()
    PULL_REQUESTS = auto()


class ForgeConnection:
    def __init__(self, now: Callable[[], datetime], on_change: Callable[[], None]) -> None:
        """`on_change` is called when `problem` changes."""
        self._now, self._on_change = now, on_change
        self.forge: Forge | None = None
        self._problems: dict[Topic, str] = {}
        self._failures, self._not_before = 0, now()

    @property
    def problem(self) -> str | None:
        """Why reads fail. An unreachable repository is named first, because it causes the other failures."""
        return self._problems.get(Topic.REPOSITORY) or next(iter(self._problems.values()), None)

    @property
    def is_usable(self) -> bool:
        """There is a forge, and no backoff is running."""
        return self.forge is not None and self._now() >= self._not_before

    @property
    def slowdown(self) -> int:
        """The factor for polling intervals. It rises when less than a fifth of the rate limit is left."""
        quota = self.forge.quota if self.forge else None
        return _SLOWDOWN_ON_LOW_QUOTA if quota and quota.remaining * 5 < quota.limit else 1

    def use(self, forge: Forge | None) -> None:
        """Switches to a new forge or credential, and ends the backoff. A problem stays until a read works."""
        self.forge, self._failures, self._not_before = forge, 0, self._now()
        if forge is None:
            self._problems.clear()

    def is_failing(self, topic: Topic) -> bool:
        return topic in self._problems

    async def read(self, topic: Topic, request: Callable[[Forge], Awaitable[T]]) -> T | None:
        """Makes a request. Returns None if it fails, or if the connection can't be used now."""
        forge = self.forge
        if forge is None or not self.is_usable:
            return None
        try:
            answer = await request(forge)
        except ForgeError as error:
            if forge is self.forge:
                self._failures += 1
                pause = error.retry_after or _BACKOFF.after(self._failures)
                self._not_before = self._now() + timedelta(seconds=pause)
                self.set_problem(topic, str(error))
            return None
        self.set_problem(topic, None)
        return answer

    def set_problem(self, topic: Topic, problem: str | None) -> None:
        before = self.problem
        if problem:
            self._problems[topic] = problem
        else:
            self._problems.pop(topic, None)
        if not self._problems:
            self._failures = 0
        if self.problem != before:
            self._on_change()
