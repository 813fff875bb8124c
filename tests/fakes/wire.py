"""The network between one run of the operator and the fakes: latency, failures, and the operator's crash."""

import asyncio
from collections import Counter, deque
from enum import Enum, auto
from random import Random

from agentsession.ports import PortError

# Seconds that a request, and again its answer, is on its way.
IN_CLUSTER = (0.001, 0.02)
INTERNET = (0.02, 0.2)
_SLOW = 8


class Fault(Enum):
    NONE = auto()
    REQUEST_LOST = auto()
    ANSWER_LOST = auto()
    REQUEST_SLOW = auto()
    ANSWER_SLOW = auto()
    CRASH_BEFORE = auto()
    CRASH_AFTER = auto()


class Wire:
    def __init__(self):
        self.faults = deque()
        """What happens to the next calls, one fault each."""
        self.retries_for = {}
        """By method: for how many seconds its adapter retries before a request gets through."""
        self.in_flight_for = {}
        """By method: for how many seconds a request is on its way."""
        self.answers_after = {}
        """By method: for how many seconds the answer is on its way, after the request has taken effect."""
        self.calls = Counter()
        self.dead = False
        self._random = Random(0)

    def after_restart(self):
        """The next run's wire. The network's faults outlast the operator."""
        wire = Wire()
        wire.faults, wire.retries_for, wire.in_flight_for = self.faults, self.retries_for, self.in_flight_for
        return wire

    def to(self, target, error=PortError, latency=IN_CLUSTER):
        return _Remote(self, target, error, latency)

    async def call(self, function, error, latency, *arguments, **keywords):
        """A request that has been sent takes effect even if its caller is cancelled, as a real one does."""
        name, fault = function.__name__, self.faults.popleft() if self.faults else Fault.NONE
        self.calls[name] += 1
        there = self.in_flight_for.get(name) or self._delay(latency, fault == Fault.REQUEST_SLOW)
        if name in self.retries_for:
            await asyncio.sleep(self.retries_for[name])
        if self.dead or fault in (Fault.CRASH_BEFORE, Fault.REQUEST_LOST):
            await self._lose(there, error, crashes=fault == Fault.CRASH_BEFORE)
        arrived, outcome = asyncio.Event(), {}

        def arrive():
            try:
                outcome["answer"] = function(*arguments, **keywords)
            except Exception as raised:
                outcome["error"] = raised
            arrived.set()

        asyncio.get_running_loop().call_later(there, arrive)
        await arrived.wait()
        await asyncio.sleep(self.answers_after.get(name) or self._delay(latency, fault == Fault.ANSWER_SLOW))
        if self.dead or fault in (Fault.CRASH_AFTER, Fault.ANSWER_LOST):
            await self._lose(0, error, crashes=fault == Fault.CRASH_AFTER)
        if "error" in outcome:
            raise outcome["error"]
        return outcome["answer"]

    def _delay(self, latency, is_slow):
        return _SLOW if is_slow else self._random.uniform(*latency)

    async def _lose(self, after, error, *, crashes):
        await asyncio.sleep(after)
        self.dead |= crashes
        raise asyncio.CancelledError if self.dead else error("lost on the way")


class _Remote:
    """Turns a fake's plain methods into a port's coroutines."""

    def __init__(self, wire, target, error, latency):
        self._wire, self._target, self._error, self._latency = wire, target, error, latency

    def __getattr__(self, name):
        found = getattr(self._target, name)
        if not callable(found) or name in getattr(self._target, "immediate", ()):
            return found
        return lambda *args, **keywords: self._wire.call(found, self._error, self._latency, *args, **keywords)
