"""The work queue: runs one pass at a time for each key, and different keys in parallel."""

import asyncio
from collections import Counter, OrderedDict
from collections.abc import Awaitable, Callable

from agentsession.background import cancel_all, log_failure
from agentsession.domain.backoff import Backoff
from agentsession.domain.names import Key

_BACKOFF = Backoff(0.5, 30)
LONGEST_DEFERRAL = 10
"""Most seconds by which a backlog may delay a key whose timer has fired."""


class WorkQueue:
    """A key that is added many times gets one pass, and a pass that fails is retried with backoff.

    Namespaces take turns, so one tenant's backlog delays no other tenant.
    """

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
        """For how many seconds the oldest running pass has been running."""
        now = asyncio.get_running_loop().time()
        return max((now - began for _, began in self._running.values()), default=0)

    def add(self, key: Key, after: float = 0) -> None:
        """Queues a key, now or after so many seconds.

        A key has one timer, set to its earliest deadline. A pass clears it, and sets it again if it needs to.
        """
        if after > 0:
            self._set_timer(key, after)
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
        for timer in self._timers.values():
            timer.cancel()
        await cancel_all([task for task, _ in self._running.values()])

    def _set_timer(self, key: Key, after: float) -> None:
        loop = asyncio.get_running_loop()
        if known := self._timers.get(key):
            if known.when() <= loop.time() + after:
                return
            known.cancel()
        self._timers[key] = loop.call_later(after, self._on_timer, key, LONGEST_DEFERRAL)

    def _on_timer(self, key: Key, deferrals_left: int) -> None:
        """Lets a backlog go first, because starting a pod matters more than reporting that one is slow."""
        if deferrals_left and len(self._waiting.get(key.namespace, ())) > self._parallel:
            self._timers[key] = asyncio.get_running_loop().call_later(
                1, self._on_timer, key, deferrals_left - 1
            )
        else:
            self.add(key)

    def _dispatch(self) -> None:
        while self._open and len(self._running) < self._parallel:
            # A namespace whose passes hang, say on its own admission webhook, must not take every worker.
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
            self._set_timer(key, _BACKOFF.after(failures))
            log_failure("A pass", error, key)
        del self._running[key]
        self._busy -= Counter([key.namespace])
        if key in self._again:
            self.add(key)
        self._dispatch()
