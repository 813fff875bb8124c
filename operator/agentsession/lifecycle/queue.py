"""Runs each key serially and different keys in parallel. It knows nothing of what the keys stand for."""

import asyncio
import logging
from collections import Counter, OrderedDict
from collections.abc import Awaitable, Callable

from agentsession.domain.names import Key
from agentsession.ports import PortError

log = logging.getLogger(__name__)

_LONGEST_BACKOFF = 30.0
GIVES_WAY_FOR = 10


def backoff(failures: int, longest: float) -> float:
    return min(2.0 ** (min(failures, 20) - 2), longest)


class WorkQueue:
    """Bursts merge into one pass. Namespaces take turns, so one tenant's backlog delays no other's."""

    def __init__(self, work: Callable[[Key], Awaitable[None]], parallel: int = 32) -> None:
        self._work = work
        self._parallel = parallel
        self._open = False
        self._waiting: OrderedDict[str, OrderedDict[Key, None]] = OrderedDict()
        self._running: dict[Key, tuple[asyncio.Task[None], float]] = {}
        self._busy = Counter[str]()
        self._again: set[Key] = set()
        self._timers: dict[Key, asyncio.TimerHandle] = {}
        self._failures: dict[Key, int] = {}

    @property
    def depth(self) -> int:
        return sum(map(len, self._waiting.values())) + len(self._running)

    @property
    def longest_pass(self) -> float:
        """Seconds that the oldest pass under way has taken."""
        now = asyncio.get_running_loop().time()
        return max((now - began for _, began in self._running.values()), default=0)

    def add(self, key: Key, after: float = 0) -> None:
        """Of several deadlines the earliest counts. A pass cancels those that were set before it."""
        if after > 0:
            self._remind(key, after)
        elif key in self._running:
            self._again.add(key)
        else:
            self._waiting.setdefault(key.namespace, OrderedDict())[key] = None
            self._dispatch()

    def open(self) -> None:
        self._open = True
        self._dispatch()

    async def close(self) -> None:
        self._open = False
        tasks = [task for task, _ in self._running.values()]
        for task in tasks:
            task.cancel()
        for timer in self._timers.values():
            timer.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _remind(self, key: Key, after: float) -> None:
        loop = asyncio.get_running_loop()
        if known := self._timers.get(key):
            if known.when() <= loop.time() + after:
                return
            known.cancel()
        self._timers[key] = loop.call_later(after, self._ring, key, GIVES_WAY_FOR)

    def _ring(self, key: Key, patience: int) -> None:
        """A deadline gives way to a backlog: starting a pod matters more than saying that one is slow."""
        if patience and len(self._waiting.get(key.namespace, ())) > self._parallel:
            self._timers[key] = asyncio.get_running_loop().call_later(1, self._ring, key, patience - 1)
        else:
            self.add(key)

    def _dispatch(self) -> None:
        while self._open and len(self._running) < self._parallel:
            # A namespace whose passes hang, say on its own admission webhook, must not take every place.
            share = self._parallel * 3 / 4
            namespace = next((each for each in self._waiting if self._busy[each] < share), None)
            if namespace is None:
                return
            keys = self._waiting.pop(namespace)
            key, _ = keys.popitem(last=False)
            if keys:
                self._waiting[namespace] = keys
            self._busy[namespace] += 1
            self._running[key] = (asyncio.create_task(self._run(key)), asyncio.get_running_loop().time())

    async def _run(self, key: Key) -> None:
        self._again.discard(key)
        if timer := self._timers.pop(key, None):
            timer.cancel()
        try:
            await self._work(key)
            self._failures.pop(key, None)
        except Exception as error:
            self._failures[key] = failures = self._failures.get(key, 0) + 1
            delay = backoff(failures, _LONGEST_BACKOFF)
            self._remind(key, delay)
            unexpected = not isinstance(error, PortError)
            log.warning("Trying again in %gs: %s", delay, error, exc_info=unexpected, extra={"session": key})
        del self._running[key]
        self._busy -= Counter([key.namespace])
        if key in self._again:
            self.add(key)
        self._dispatch()
