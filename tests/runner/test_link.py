import asyncio

import aiohttp
import pytest

from agentsession.domain.protocol.link import MAX_COMMAND_BYTES
from tests.gate.forge import BRANCH
from tests.runner.pods import as_process, commit, eventually


async def closes(link):
    async for _ in link:
        pass
    return link.closed


@pytest.mark.parametrize("token", ["", "wrong", "wröng"])
async def test_only_the_right_token_opens_the_link(session, token):
    await session.start()
    with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
        await session.dial(token)
    await session.guide(paused=True)


async def test_a_new_connection_replaces_the_old_and_gets_the_whole_state(session):
    await session.start()
    before, old = await session.turn("say: Hello."), session.link
    await session.connect()
    assert (await session.until(bool)).turn == before.turn
    assert await closes(old)


async def test_a_bad_frame_closes_only_its_connection(session):
    await session.start()
    for frame in ("{", '{"kind": "other"}', '{"kind": "delivery"}', " " * (MAX_COMMAND_BYTES + 1)):
        await asyncio.gather(session.link.send_str(frame), return_exceptions=True)
        assert await closes(session.link)
        await session.connect()
    await session.until(bool)
    await session.turn("Still there?")


async def test_the_runner_keeps_working_while_the_operator_is_disconnected(session, forge):
    await session.start()
    await session.send(f"until: go\n$ {commit('a')}")
    await session.link.close()
    session.release()
    await eventually((forge.bare() / "refs/heads" / BRANCH).exists)


@pytest.mark.parametrize(("signal", "code"), [("terminate", 0), ("kill", -9)])
async def test_a_signal_leaves_the_turn_for_the_next_pod(session, signal, code):
    runner = await as_process("run", session.pod_layout())
    try:
        await session.connect()
        await session.until(lambda report: not report.starting)
        await session.send("until: go")
        await session.agent_waits()
    finally:
        getattr(runner, signal)()
    assert await runner.wait() == code
    report = await session.start()
    assert (report.activity, report.ledger.count) == ("active", 1)
    session.release()
    await session.finishes()
