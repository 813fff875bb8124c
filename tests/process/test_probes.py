"""What makes /healthz and /readyz fail. Time is virtual."""

import asyncio
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from aiohttp import web

from agentsession.domain.names import Key
from agentsession.handlers.events import SESSIONS
from agentsession.handlers.timer import STALLED_AFTER, TickHandler
from agentsession.handlers.tracker import FAILED_AFTER, WATCH_TIMEOUT, WatchTracker
from agentsession.lifecycle.queue import WorkQueue
from agentsession.process.endpoints import QUEUE_STUCK_AFTER, Endpoints, LeaderParts

pytestmark = pytest.mark.looptime


@pytest.fixture
def tick():
    return Mock()


@pytest.fixture
def new_leader(rig, tick):
    """Returns a function that makes a leader which has just taken over."""
    return lambda: LeaderParts(
        rig.lifecycle, WatchTracker(rig.handler, [SESSIONS], ("team", "bank")), TickHandler(tick)
    )


def report_progress(leader, watched=("team", "bank")):
    leader.ticks.on_tick()
    for namespace in watched:
        leader.tracker.on_watch_accepted(SESSIONS, namespace)


async def probes(leader, *, is_lease_readable=True):
    """Returns the results of /healthz and /readyz: 200, or the text of the failure."""
    endpoints = Endpoints(SimpleNamespace(is_readable=lambda: is_lease_readable), None, None, leader)

    async def result(probe):
        try:
            return (await probe()).status
        except web.HTTPServiceUnavailable as failure:
            return failure.text.strip()

    return await result(endpoints.health), await result(endpoints.readiness)


async def test_a_standby_is_ready_only_while_it_can_read_the_lease():
    assert await probes(None) == (200, 200)
    assert await probes(None, is_lease_readable=False) == (200, "the Lease can't be read")


async def test_a_new_leader_is_alive_but_not_ready_until_its_watches_and_timer_have_started(new_leader):
    leader = new_leader()
    leader.tracker.on_watch_accepted(SESSIONS, "team")
    assert await probes(leader) == (200, "these watches have not started: agentsessions in bank")
    leader.tracker.on_watch_accepted(SESSIONS, "bank")
    assert await probes(leader) == (200, "the timer has not started")
    leader.ticks.on_tick()
    assert await probes(leader) == (200, 200)


async def test_a_watch_that_keeps_failing_fails_both_probes_until_it_works(new_leader):
    leader = new_leader()
    for _ in range(5):
        report_progress(leader)
        await asyncio.sleep(WATCH_TIMEOUT)
        report_progress(leader, watched=())
        assert await probes(leader) == (200, 200)
    await asyncio.sleep(FAILED_AFTER)
    report_progress(leader, watched=["team"])
    assert await probes(leader) == ("these watches keep failing: agentsessions in bank",) * 2
    report_progress(leader)
    assert await probes(leader) == (200, 200)


async def test_a_timer_that_stops_or_only_raises_fails_both_probes_until_it_ticks(new_leader, tick):
    leader, stalled = new_leader(), ("the timer has not ticked for 30 seconds",) * 2
    report_progress(leader)
    await asyncio.sleep(STALLED_AFTER - 1)
    assert await probes(leader) == (200, 200)
    await asyncio.sleep(2)
    assert await probes(leader) == stalled

    tick.side_effect = [RuntimeError, None]
    with pytest.raises(RuntimeError):
        leader.ticks.on_tick()
    assert await probes(leader) == stalled
    leader.ticks.on_tick()
    assert await probes(leader) == (200, 200)


async def test_a_timer_that_never_starts_fails_the_health_probe(new_leader):
    leader = new_leader()
    await asyncio.sleep(STALLED_AFTER + 1)
    health, _ = await probes(leader)
    assert health == "the timer has not ticked for 30 seconds"


async def test_a_pass_that_never_ends_fails_both_probes(rig, new_leader):
    leader, rig.lifecycle.queue = new_leader(), WorkQueue(lambda key: asyncio.Event().wait())
    rig.lifecycle.queue.open()
    rig.lifecycle.queue.add(Key("team", "task"))
    for expected in (200, "the queue is stuck"):
        await asyncio.sleep(QUEUE_STUCK_AFTER - 1)
        report_progress(leader)
        assert await probes(leader) == (expected, expected)
