"""Tests the operator's end of the link against a WebSocket server that acts as good and bad runners."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from hypothesis import given, settings
from hypothesis import strategies as st

from agentsession.adapters.link import links as links_module
from agentsession.adapters.link.connection import MAX_FRAMES, LinkError, parse_report
from agentsession.adapters.link.key import LinkKey
from agentsession.adapters.link.links import Links
from agentsession.domain.facts import Pod, Role
from agentsession.domain.names import Key
from agentsession.domain.protocol.conversation import Ledger
from agentsession.domain.protocol.link import MAX_COMMAND_BYTES, MAX_REPORT_BYTES, Delivery, Report
from agentsession.ports import PortError

NOW = datetime(2030, 1, 1, tzinfo=UTC)
LINK_KEY = LinkKey(b"the operator's secret")
TASK, NEIGHBOUR = Key("shop", "task"), Key("shop", "neighbour")
POD = Pod("task-1", "uid-1", Role.AGENT, NOW, address="127.0.0.1", nonce="nonce")
DELIVERY = Delivery(ledger=Ledger(count=1), text="Go on.")


async def acknowledge_all(socket):
    await socket.send_json({})
    async for frame in socket:
        await socket.send_json({"ledger": frame.json()["ledger"]})


class FakeRunners:
    """Serves each session's runner, chosen by its token. It is also the Observer that links report to."""

    def __init__(self):
        self.behaviours, self.seen, self.paths, self._changed = {}, {}, [], asyncio.Event()

    async def serve(self, request):
        self.paths.append(request.path)
        behaviour = self.behaviours.get(request.headers.get("Authorization"), web.HTTPUnauthorized())
        if isinstance(behaviour, Exception):
            raise behaviour
        socket = web.WebSocketResponse(autoping=behaviour.__name__ != "freeze")
        await socket.prepare(request)
        with suppress(ConnectionError):
            await behaviour(socket)
        return socket

    def run(self, behaviour, key=TASK, pod=POD):
        self.behaviours[f"Bearer {LINK_KEY.token(key, pod.nonce)}"] = behaviour
        self.follow(key, pod)

    def follow(self, key, pod):
        self.links.follow(key, pod, timedelta(0))

    def saw_link(self, key, link):
        self.seen.setdefault(key, []).append(link)
        self._changed.set()

    async def until(self, condition, key=TASK):
        async with asyncio.timeout(30):
            while not (found := [link for link in self.seen.get(key, ()) if condition(link)]):
                self._changed.clear()
                await self._changed.wait()
        return found[0]

    async def error(self, key=TASK):
        return (await self.until(lambda link: link.error, key)).error

    async def report(self, key=TASK):
        return await self.until(lambda link: link.report, key)


@pytest.fixture
async def runners():
    runners, app = FakeRunners(), web.Application()
    app.router.add_get("/{anything}", runners.serve)
    async with TestServer(app) as server:
        runners.links = Links(LINK_KEY, runners, lambda: NOW, server.port)
        yield runners
        await runners.links.close()


def sending(*frames):
    async def send(socket):
        for frame in frames:
            await (socket.send_str if isinstance(frame, str) else socket.send_bytes)(frame)
        await socket.receive()

    return send


async def test_a_send_returns_once_the_observer_has_its_acknowledgement(runners):
    runners.run(acknowledge_all)
    await runners.report()
    await runners.links.send(TASK, DELIVERY)
    assert runners.seen[TASK][-1].report.ledger.count == 1


async def test_a_token_opens_only_its_own_sessions_pod(runners):
    runners.run(acknowledge_all)
    runners.follow(NEIGHBOUR, POD)
    assert "rejects the operator's token" in await runners.error(NEIGHBOUR)
    runners.follow(TASK, replace(POD, uid="uid-2", nonce="another"))
    assert (await runners.until(lambda link: "rejects" in (link.error or ""))).pod_uid == "uid-2"


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        ("not json: hunter2", "can't be read"),
        ('{"activity": "hunter2"}', "can't be read"),
        ('{"totals": {"costUsd": -1}}', "can't be read"),
        ("[" * 100_000, "can't be read"),
        (b"{}", "can't be read"),
        (json.dumps({"padding": "x" * MAX_REPORT_BYTES}), "over 128 KiB"),
        ('{"protocol": 2, "activity": {"new": "shape"}}', "it speaks protocol 2, and this operator 1"),
    ],
    ids=["text", "enum", "negative", "deep", "binary", "oversize", "protocol"],
)
async def test_a_bad_frame_drops_that_link_alone_and_is_not_quoted(runners, frame, cause):
    runners.run(acknowledge_all, NEIGHBOUR)
    runners.run(sending('{"quietSeconds": 7}', frame))
    link = await runners.until(lambda link: link.error)
    assert cause in link.error and "hunter2" not in link.error
    assert link.report.quiet_seconds == 7

    await runners.report(NEIGHBOUR)
    await runners.links.send(NEIGHBOUR, DELIVERY)


async def test_a_redirect_is_not_followed(runners):
    runners.run(web.HTTPFound("/elsewhere"))
    assert await runners.error() == "it answered with HTTP 302"
    assert set(runners.paths) == {"/link"}


async def test_a_burst_of_reports_is_throttled_and_its_last_report_arrives(runners):
    runners.run(sending(*(json.dumps({"ledger": {"count": count}}) for count in range(1, 301))))
    await runners.until(lambda link: link.report and link.report.ledger.count == 300)
    assert len(runners.seen[TASK]) < 150


@pytest.mark.parametrize(("how", "data"), [("send_str", "{}"), ("ping", b""), ("pong", b"")])
async def test_a_flood_of_any_frame_drops_the_link(runners, how, data):
    async def flood(socket):
        for _ in range(3 * MAX_FRAMES):
            await getattr(socket, how)(data)
        await socket.receive()

    runners.run(flood)
    assert f"over {MAX_FRAMES} frames" in await runners.error()


async def test_a_runner_that_answers_no_ping_is_reported_as_not_responding(runners, monkeypatch):
    async def freeze(socket):
        await socket.send_json({})
        async for _ in socket:
            pass

    monkeypatch.setattr(links_module, "_MIN_HEARTBEAT", 0.1)
    runners.run(freeze)
    assert await runners.error() == "it has stopped responding"


async def test_a_send_fails_when_the_link_drops_and_works_after_it_reconnects(runners):
    async def disconnect(socket):
        await socket.send_json({})
        await socket.receive()
        runners.run(acknowledge_all)

    runners.run(disconnect)
    await runners.report()
    with pytest.raises(PortError, match="went down"):
        await runners.links.send(TASK, DELIVERY)
    runners.seen.clear()
    await runners.until(lambda link: link.error is None)
    await runners.links.send(TASK, DELIVERY)


async def test_a_cancelled_send_leaves_the_link_working(runners):
    received = asyncio.Event()

    async def ignore_the_first(socket):
        await socket.send_json({})
        await socket.receive()
        received.set()
        await acknowledge_all(socket)

    runners.run(ignore_the_first)
    await runners.report()
    sending = asyncio.create_task(runners.links.send(TASK, DELIVERY))
    await received.wait()
    sending.cancel()
    with pytest.raises(asyncio.CancelledError):
        await sending
    await runners.links.send(TASK, DELIVERY)
    assert not any(link.error for link in runners.seen[TASK])


async def test_a_send_is_refused_without_a_link_or_past_the_runners_limit(runners):
    with pytest.raises(PortError, match="is down"):
        await runners.links.send(TASK, DELIVERY)
    with pytest.raises(PortError, match="over 4 MiB"):
        await runners.links.send(TASK, DELIVERY.replace(text="x" * MAX_COMMAND_BYTES))


def names_in(schema):
    return sorted(
        {name for each in (schema, *schema["$defs"].values()) for name in each.get("properties", ())}
    )


names = st.sampled_from(names_in(Report.model_json_schema()))
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.just("active")
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names, inner, max_size=2),
    max_leaves=4,
)


@settings(deadline=None, max_examples=200)
@given(st.text() | st.dictionaries(names, values, max_size=3).map(json.dumps))
def test_any_text_is_refused_or_is_a_report_that_can_be_stored(text):
    try:
        report = parse_report(text)
    except LinkError as error:
        assert len(str(error)) < 100
    else:
        json.dumps(report.to_json(), allow_nan=False)
        assert parse_report(report.model_dump_json()) == report
        assert NOW - timedelta(seconds=report.quiet_seconds) <= NOW
