"""Measures reading a forge: one pull request with a long discussion, and a poll of 1,000 unchanged ones.

The baseline is a bare client that repeats the adapter's requests, six at a time, and parses the answers.
The clients run on a thread of their own, so that the servers' CPU time is not counted.
"""

import asyncio
import gc
import time
from base64 import b64encode
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import aiohttp
import orjson

from agentsession.adapters.forges.connect import connect
from agentsession.domain.forge import Lookup, PullRequest
from agentsession.domain.resources.project import ProjectSpec
from agentsession.ports import Forge
from dev import gitea_process
from dev.bench import feedback
from dev.bench.report import ratios, show
from dev.gitea import Repository
from dev.github.server import TOKEN, GitHub
from dev.process import DevError, say
from dev.simulation import forge as simulated
from dev.simulation.serving import serving

T = TypeVar("T")

_ROUNDS = 5
_BRANCH = "agent/crowded"
_COMMENT = (
    "This would read better with a name that says what it holds, and it has no test for an empty cart. " * 3
)
# Timestamps count seconds, so an adapter reads again whatever changed in the last two.
_SETTLE_SECONDS = 3


@dataclass(frozen=True)
class _Target:
    kind: str
    url: str
    token: str
    lookups: Sequence[Lookup]

    def connect(self, http: aiohttp.ClientSession) -> Forge:
        source = {"url": self.url, "secretName": "git"}
        spec = ProjectSpec.model_validate({"repository": source, "agent": {}, "forge": {"type": self.kind}})
        return connect(spec, {"token": self.token}, http)


class _Meter:
    def __init__(self) -> None:
        self.http = aiohttp.ClientSession(middlewares=[self._record])
        self._sent: list[aiohttp.ClientRequest] = []
        self._figures: defaultdict[str, list[tuple[float, ...]]] = defaultdict(list)

    async def measure(self, step: str, call: Awaitable[T]) -> T:
        self._sent = sent = list[aiohttp.ClientRequest]()
        answer, *ours = await _timed(call)
        self._sent, slots = [], asyncio.Semaphore(6)
        _, *bare = await _timed(asyncio.gather(*(self._repeat(request, slots) for request in sent)))
        self._figures[step].append((len(sent), *ours, *bare))
        return answer

    def show(self) -> None:
        for step, rounds in self._figures.items():
            requests, wall, cpu, bare_wall, bare_cpu = zip(*rounds, strict=True)
            show(f"{step}: requests", requests)
            for what, ours, bare in (("time", wall, bare_wall), ("CPU", cpu, bare_cpu)):
                show(f"  {what}", ours, "ms")
                show(f"  {what} / the bare client's", ratios(ours, bare), "x")

    async def _record(self, request: aiohttp.ClientRequest, send: Any) -> Any:
        self._sent.append(request)
        return await send(request)

    async def _repeat(self, sent: aiohttp.ClientRequest, slots: asyncio.Semaphore) -> None:
        ask = partial(self.http.request, sent.method, sent.url, headers=sent.headers, data=sent.body or None)
        async with slots, ask() as response:
            orjson.loads(await response.read() or b"null")


async def _timed(call: Awaitable[T]) -> tuple[T, float, float]:
    wall, cpu = time.perf_counter(), time.thread_time()
    answer = await call
    return answer, (time.perf_counter() - wall) * 1000, (time.thread_time() - cpu) * 1000


def crowded(scale: float) -> None:
    count = max(1, round(100 * scale))
    say("On Gitea")
    _crowded_gitea(count)
    say("On the stand-in for GitHub")
    pull = asyncio.run(_crowded_github(count))
    say("To the agent")
    feedback.measure(pull)


def poll(scale: float) -> None:
    asyncio.run(_poll_both(max(1, round(1000 * scale))))


def _crowded_gitea(count: int) -> None:
    with gitea_process.running("reviewer") as (admin, token):
        repo = Repository(admin, "acme", "shop")
        repo.create({"README": "A shop\n"}, "agent")
        repo.allow("reviewer", "write")
        files = [{"operation": "create", "path": "a.txt", "content": b64encode(b"line\n" * 200).decode()}]
        head = repo.call("POST", "/contents", {"new_branch": _BRANCH, "files": files})["commit"]["sha"]
        number = repo.call("POST", "/pulls", {"head": _BRANCH, "base": "main", "title": "Change"})["number"]
        reviewer = repo.as_user("reviewer")
        activity = _PullActivity(
            comment=partial(reviewer.comment, number),
            review=partial(reviewer.review, number, "COMMENT"),
            check=lambda name: repo.set_status(head, "success", check=name),
        )
        target = _Target("gitea", f"{admin.url}/{repo}", token, [Lookup(_BRANCH, number)])
        asyncio.run(activity.measure(target, count))


async def _crowded_github(count: int) -> PullRequest:
    async with GitHub().serving() as github:
        repo = github.create("acme/shop")
        repo.roles["reviewer"] = "write"
        repo.push(_BRANCH)
        number = repo.open_pull(_BRANCH)["number"]
        activity = _PullActivity(
            comment=partial(repo.comment, number, "reviewer"),
            review=partial(repo.review, number, "reviewer", "COMMENTED"),
            check=lambda name: repo.run_check(number, name, "SUCCESS"),
        )
        target = _Target("github", repo.url, TOKEN, [Lookup(_BRANCH, number)])
        return await asyncio.to_thread(asyncio.run, activity.measure(target, count))


@dataclass(frozen=True)
class _PullActivity:
    comment: Callable[[str], object]
    review: Callable[[str, dict[tuple[str, int], str]], object]
    check: Callable[[str], object]

    async def measure(self, target: _Target, count: int) -> PullRequest:
        """Adds `count` checks, `count` reviews and five times as many comments, and measures reads."""
        for n in range(count):
            for _ in range(3):
                self.comment(_COMMENT)
            self.review(_COMMENT, {("a.txt", 2 * n + line): _COMMENT for line in (1, 2)})
            self.check(f"check {n}")
        meter, comments = _Meter(), 6 * count
        async with meter.http:
            await asyncio.sleep(_SETTLE_SECONDS)
            for _ in range(_ROUNDS):
                read = partial(target.connect(meter.http).read, target.lookups)
                await meter.measure("the first read", read())
                await meter.measure("a poll with no change", read())
                self.check("check 0")
                await meter.measure("a poll with one new run", read())
                self.comment(_COMMENT)
                comments += 1
                await asyncio.sleep(_SETTLE_SECONDS)
                [pull] = (await meter.measure("a poll with one new comment", read())).values()
                if not pull or (len({each.id for each in pull.feedback}), len(pull.checks)) != (
                    comments,
                    count,
                ):
                    raise DevError("A comment or a check was lost, so the figures mean nothing.")
        meter.show()
        assert pull
        return pull


async def _poll_both(size: int) -> None:
    gitea = simulated.Forge()
    for number in range(1, size + 1):
        gitea.pulls.append(pull := simulated.Pull(number, f"agent/{number}"))
        gitea.push(pull.branch, 1)
    async with serving(gitea.application()) as gitea.url, GitHub().serving() as github:
        repo = github.create("acme/shop")
        on_github = [Lookup(pull["headRefName"], pull["number"]) for pull in repo.fill(size)]
        on_gitea = [Lookup(pull.branch, pull.number) for pull in gitea.pulls]
        await asyncio.sleep(_SETTLE_SECONDS)
        gc.freeze()  # Otherwise the clients' thread would pay for garbage collection of the stand-in's data.
        for target in (
            _Target("gitea", f"{gitea.url}/{simulated.REPOSITORY}", TOKEN, on_gitea),
            _Target("github", repo.url, TOKEN, on_github),
        ):
            await asyncio.to_thread(asyncio.run, _poll(target))
        gc.unfreeze()


async def _poll(target: _Target) -> None:
    meter = _Meter()
    async with meter.http:
        read = partial(target.connect(meter.http).read, target.lookups)
        first = await read()
        for _ in range(_ROUNDS):
            found = await meter.measure(f"{len(target.lookups)} unchanged on {target.kind}", read())
            if found != first or not all(map(found.get, target.lookups)):
                raise DevError("A poll gave another answer than the first read, so its cost means nothing.")
    meter.show()
