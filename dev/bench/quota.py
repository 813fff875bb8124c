"""GitHub's points for following pull requests: the real poller and adapter on a clock that jumps.

Each pull request gets one push an hour, with new checks, and there are no webhooks.
"""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from typing import TypeVar

import aiohttp

from agentsession.adapters.forges.connect import connect
from agentsession.domain.facts import ForgeRead
from agentsession.domain.forge import Lookup
from agentsession.domain.names import Key
from agentsession.domain.resources.project import ProjectSpec
from agentsession.lifecycle.cache import Cache
from agentsession.ports import Forge
from agentsession.project.connection import ForgeConnection, Topic
from agentsession.project.poller import ForgePoller
from dev.bench.report import show
from dev.github.server import TOKEN, GitHub
from dev.process import DevError

T = TypeVar("T")

_TARGETS = {50: 300, 1000: 2500}
_HOUR = timedelta(hours=1)
# After a start, every pull request is read at each poll for this long.
_SETTLED = timedelta(minutes=10)


class _JumpingLoop(asyncio.SelectorEventLoop):
    ahead = 0.0

    def time(self) -> float:
        return super().time() + self.ahead


class _Reads(Cache):
    """Keeps the latest read of each pull request, though no session exists."""

    def __init__(self) -> None:
        super().__init__()
        self.latest: dict[Key, ForgeRead] = {}

    def saw_forge(self, key: Key, read: ForgeRead, *, awaited: bool) -> None:
        self.latest[key] = read


class _AwaitableConnection(ForgeConnection):
    """Lets the benchmark wait until no request is under way, because only then may the clock jump."""

    def __init__(self, now: Callable[[], datetime]) -> None:
        super().__init__(now, lambda: None)
        self._open, self._answer = 0, asyncio.Event()

    async def read(self, topic: Topic, request: Callable[[Forge], Awaitable[T]]) -> T | None:
        self._open += 1
        try:
            return await super().read(topic, request)
        finally:
            self._open -= 1
            self._answer.set()

    async def answered(self) -> None:
        await asyncio.sleep(0.002)
        while self._open:
            self._answer.clear()
            await self._answer.wait()
        if self.problem:
            raise DevError(self.problem)


def run(scale: float) -> None:
    for size, target in _TARGETS.items():
        loop, size = _JumpingLoop(), max(1, round(size * scale))
        try:
            spent = loop.run_until_complete(_follow(size, loop))
        finally:
            loop.close()
        show(f"points for {size}, in the hour after a start", [spent[_HOUR]], at_most=target)
        show(
            f"points for {size}, in a later hour", [spent[_HOUR + _SETTLED] - spent[_SETTLED]], at_most=target
        )


async def _follow(size: int, loop: _JumpingLoop) -> dict[timedelta, int]:
    """Returns the points spent so far, for each time since the start."""
    async with GitHub().serving() as github, aiohttp.ClientSession() as http:
        repository = github.create("acme/shop")
        pulls = repository.fill(size)
        source = {"url": f"{github.url}/acme/shop", "secretName": "git"}
        spec = ProjectSpec.model_validate({"repository": source, "agent": {}, "forge": {"type": "github"}})
        connection, reads = _AwaitableConnection(github.now), _Reads()
        connection.use(connect(spec, {"token": TOKEN}, http))
        poller, every = ForgePoller(connection, reads, github.now), spec.timing.poll_every
        for pull in pulls:
            poller.watch(
                Key("bench", pull["id"]), Lookup(pull["headRefName"], pull["number"]), None, refresh=False
            )

        spent, polls_an_hour = {}, _HOUR // every
        for poll in range((_HOUR + _SETTLED) // every):
            for number, pull in enumerate(pulls):
                if number * polls_an_hour // size == poll % polls_an_hour:
                    repository.push(pull["headRefName"])
                    for name in ("lint", "test", "build"):
                        repository.run_check(pull["number"], name, "SUCCESS")
            await connection.answered()
            github.ahead += every
            loop.ahead += every.total_seconds()
            poller.tick(every)
            await connection.answered()
            spent[(poll + 1) * every] = github.points
        poller.cancel()
        seen = {read.pull_request.head_sha for read in reads.latest.values() if read.pull_request}
        # Those of the last two minutes need not have been seen yet.
        if (missed := sum(pull["headRefOid"] not in seen for pull in pulls)) > 1 + size // 30:
            raise DevError(f"The poller missed {missed} pushes, so its cost means nothing.")
        return spent
