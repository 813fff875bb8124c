"""Webhooks over real HTTP, to a leader and to a standby."""

import asyncio
import gzip
import hmac
import io
import json
from contextlib import AsyncExitStack
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp.test_utils import TestServer

from agentsession.handlers.events import PROJECTS
from agentsession.process.endpoints import MAX_WEBHOOK_BYTES, Endpoints, LeaderParts
from agentsession.process.metrics import Metrics
from tests.handlers.rig import body, now

PAYLOAD = json.dumps({"pull_request": {"number": 7}}).encode()


class Replicas:
    async def start(self, stack, rig):
        self.http, self.hints, self.servers = await stack.enter_async_context(aiohttp.ClientSession()), [], {}
        self.lease, self.tracker = SimpleNamespace(holder_address=None), SimpleNamespace(pending=[])
        for name, parts in (("leader", LeaderParts(rig.lifecycle, self.tracker, None)), ("standby", None)):
            application = Endpoints(self.lease, self.http, Metrics(now), parts).application()
            self.servers[name] = await stack.enter_async_context(TestServer(application))
        self.lease.holder_address = str(self.servers["leader"].make_url(""))
        project = rig.lifecycle.projects[rig.observe(PROJECTS, body(PROJECTS, "shop"))]
        project.take_hint = self.hints.append
        project.tick()
        while project.policy.loading:  # noqa: ASYNC110
            await asyncio.sleep(0.005)

    async def post(self, to, payload=PAYLOAD, secret="hook", path="team/shop", headers=(), **options):
        signature = "sha256=" + hmac.new(secret.encode(), payload, "sha256").hexdigest()
        url, options = self.servers[to].make_url(f"/webhooks/{path}"), {"data": io.BytesIO(payload)} | options
        async with self.http.post(
            url, headers={"X-Hub-Signature-256": signature, **dict(headers)}, **options
        ) as response:
            return response.status


@pytest.fixture
async def replicas(rig):
    async with AsyncExitStack() as stack:
        replicas = Replicas()
        await replicas.start(stack, rig)
        yield replicas


to_either_replica = pytest.mark.parametrize("to", ["leader", "standby"])


@to_either_replica
async def test_only_a_signed_webhook_of_a_known_project_becomes_a_hint(replicas, to):
    assert await replicas.post(to, secret="another") == 403
    assert await replicas.post(to, b"not json") == 400
    assert await replicas.post(to, path="team/other") == 404
    assert replicas.hints == []

    assert [await replicas.post(to, path=path) for path in ("team/shop", "team/shop/")] == [202, 202]
    assert [hint.numbers for hint in replicas.hints] == [{7}, {7}]
    async with replicas.http.get(replicas.servers[to].make_url("/metrics")) as response:
        assert 'agentsession_webhooks_total{code="202"} 2.0' in await response.text()


@to_either_replica
async def test_a_body_past_the_limit_is_refused_however_it_is_sent(replicas, to):
    largest = PAYLOAD.ljust(MAX_WEBHOOK_BYTES)
    over = largest + b" "
    assert await replicas.post(to, over) == 413
    assert await replicas.post(to, over, chunked=True) == 413
    assert (
        await replicas.post(to, over, data=gzip.compress(over, 1), headers={"Content-Encoding": "gzip"})
        == 413
    )
    assert await replicas.post(to, largest) == 202
    assert len(replicas.hints) == 1


async def test_a_standby_returns_503_when_the_leader_does_not_answer(replicas):
    await replicas.servers["leader"].close()
    assert await replicas.post("standby") == 503


async def test_a_forwarded_webhook_is_not_forwarded_again(replicas):
    replicas.lease.holder_address = str(replicas.servers["standby"].make_url(""))
    assert await replicas.post("standby") == 202


async def test_a_leader_that_has_not_yet_loaded_the_project_accepts_its_webhook(replicas, rig):
    rig.observe(PROJECTS, body(PROJECTS, "new"))
    assert await replicas.post("leader", path="team/new") == 202
    replicas.tracker.pending = [PROJECTS]
    assert await replicas.post("leader", path="team/unlisted") == 202
