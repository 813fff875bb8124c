"""The operator's end of the link, against a real WebSocket server that plays a runner, well or badly."""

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

from agentsession.adapters import link as link_module
from agentsession.adapters.link.key import LinkKey
from agentsession.adapters.link.line import MAX_FRAMES, LinkError, parse_report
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


async def behave(socket):
    await socket.send_json({})
    async for frame in socket:
        await socket.send_json({"ledger": frame.json()["ledger"]})


class Rig:
    """Each session's runner plays its own part, and is known by its token."""

    def __init__(self):
        self.parts, self.seen, self.paths, self._news = {}, {}, [], asyncio.Event()

    async def serve(self, request):
        self.paths.append(request.path)
        part = self.parts.get(request.headers.get("Authorization"), web.HTTPUnauthorized())
        if isinstance(part, Exception):
            raise part
        socket = web.WebSocketResponse(autoping=part.__name__ != "freeze")
        await socket.prepare(request)
        with suppress(ConnectionError):
            await part(socket)
        return socket

    def play(self, part, key=TASK, pod=POD):
        self.parts[f"Bearer {LINK_KEY.token(key, pod.nonce)}"] = part
        self.follow(key, pod)

    def follow(self, key, pod):
        self.links.follow(key, pod, timedelta(0))

    def saw_link(self, key, link):
        self.seen.setdefault(key, []).append(link)
        self._news.set()

    async def until(self, holds, key=TASK):
        async with asyncio.timeout(30):
            while not (found := [link for link in self.seen.get(key, ()) if holds(link)]):
                self._news.clear()
                await self._news.wait()
        return found[0]

    async def error(self, key=TASK):
        return (await self.until(lambda link: link.error, key)).error

    async def report(self, key=TASK):
        return await self.until(lambda link: link.report, key)


@pytest.fixture
async def rig():
    rig, app = Rig(), web.Application()
    app.router.add_get("/{anything}", rig.serve)
    async with TestServer(app) as server:
        rig.links = Links(LINK_KEY, rig, lambda: NOW, server.port)
        yield rig
        await rig.links.close()


def sending(*frames):
    async def send(socket):
        for frame in frames:
            await (socket.send_str if isinstance(frame, str) else socket.send_bytes)(frame)
        await socket.receive()

    return send


async def test_a_send_returns_once_the_observer_has_its_acknowledgement(rig):
    rig.play(behave)
    await rig.report()
    await rig.links.send(TASK, DELIVERY)
    assert rig.seen[TASK][-1].report.ledger.count == 1


async def test_a_token_opens_only_its_own_sessions_pod(rig):
    rig.play(behave)
    rig.follow(NEIGHBOUR, POD)
    assert "rejects the operator's token" in await rig.error(NEIGHBOUR)
    rig.follow(TASK, replace(POD, uid="uid-2", nonce="another"))
    assert (await rig.until(lambda link: "rejects" in (link.error or ""))).pod_uid == "uid-2"


@pytest.mark.parametrize(
    ("frame", "words"),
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
async def test_a_bad_frame_drops_that_link_alone_and_is_not_quoted(rig, frame, words):
    rig.play(behave, NEIGHBOUR)
    rig.play(sending('{"quietSeconds": 7}', frame))
    link = await rig.until(lambda link: link.error)
    assert words in link.error and "hunter2" not in link.error
    assert link.report.quiet_seconds == 7

    await rig.report(NEIGHBOUR)
    await rig.links.send(NEIGHBOUR, DELIVERY)


async def test_a_redirect_is_not_followed(rig):
    rig.play(web.HTTPFound("/elsewhere"))
    assert await rig.error() == "it said 302"
    assert set(rig.paths) == {"/link"}


async def test_of_a_burst_of_reports_the_last_one_arrives_and_most_are_skipped(rig):
    rig.play(sending(*(json.dumps({"ledger": {"count": count}}) for count in range(1, 301))))
    await rig.until(lambda link: link.report and link.report.ledger.count == 300)
    assert len(rig.seen[TASK]) < 150


@pytest.mark.parametrize(("how", "data"), [("send_str", "{}"), ("ping", b""), ("pong", b"")])
async def test_a_flood_of_any_frame_drops_the_link(rig, how, data):
    async def flood(socket):
        for _ in range(3 * MAX_FRAMES):
            await getattr(socket, how)(data)
        await socket.receive()

    rig.play(flood)
    assert f"over {MAX_FRAMES} frames" in await rig.error()


async def test_a_runner_that_answers_no_ping_is_found_silent(rig, monkeypatch):
    async def freeze(socket):
        await socket.send_json({})
        async for _ in socket:
            pass

    monkeypatch.setattr(link_module, "_SHORTEST_HEARTBEAT", 0.1)
    rig.play(freeze)
    assert await rig.error() == "it has gone silent"


async def test_a_send_fails_when_the_link_drops_and_works_once_it_is_dialled_again(rig):
    async def hang_up(socket):
        await socket.send_json({})
        await socket.receive()
        rig.play(behave)

    rig.play(hang_up)
    await rig.report()
    with pytest.raises(PortError, match="went down"):
        await rig.links.send(TASK, DELIVERY)
    rig.seen.clear()
    await rig.until(lambda link: link.error is None)
    await rig.links.send(TASK, DELIVERY)


async def test_a_send_is_refused_without_a_link_or_past_the_runners_limit(rig):
    with pytest.raises(PortError, match="is down"):
        await rig.links.send(TASK, DELIVERY)
    with pytest.raises(PortError, match="over 4 MiB"):
        await rig.links.send(TASK, DELIVERY.replace(text="x" * MAX_COMMAND_BYTES))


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
