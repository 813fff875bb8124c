import errno
import os

import pytest

from agentsession.domain.protocol.link import Totals
from agentsession.runner.layout import Layout
from agentsession.runner.state import journal
from agentsession.runner.volume import Disk
from tests.runner.pods import commit


async def is_limited(session):
    report = await session.reaches("blocked")
    assert report.blocker == "limit_reached"
    return report


async def test_working_time_cancels_the_turn_until_a_new_pod_allows_more(session):
    await session.start(working_seconds_limit=0.05)
    await session.send("until: go")
    report = await is_limited(session)
    assert "workingTime" in report.message
    assert report.totals.working_seconds >= 0.05
    assert not report.turn.finished
    assert (await session.start()).blocker == "limit_reached"
    session.release()
    await session.start(working_seconds_limit=3600)
    await session.finishes()


async def test_cost_adds_up_across_pods_and_only_a_person_arms_the_limit_again(session, forge):
    await session.start(cost_usd_limit=1, earlier_totals=Totals(turns=5, cost_usd=10))
    assert (await session.turn("cost: 0.5")).activity == "ready"
    await session.start()
    await session.send(f"$ {commit('a')}\ncost: 0.75\nuntil: never", by_person=False)
    report = await is_limited(session)
    assert (report.totals.cost_usd, report.totals.turns, forge.subjects()) == (11.25, 7, ["Write a"])
    await session.send("A check failed.", by_person=False)
    await is_limited(session)
    assert (await session.turn("Go on.")).activity == "ready"
    assert session.prompts[2:] == ["A check failed.\n\nGo on."]


async def test_a_restore_arms_the_limits_again(session):
    await session.start(cost_usd_limit=1)
    await session.send("cost: 2\nuntil: go")
    await is_limited(session)
    session.release()
    await session.start(epoch=1)
    assert (await session.finishes()).activity == "ready"


async def test_waiting_for_a_person_is_not_working_time(session):
    await session.start(agent=session.config.agent.replace(permissions="ask"))
    await session.send("ask: true")
    await session.reaches("waiting_input")
    await session.guide(rest=True)
    stored = session.layout.state / "journal.json"
    before = journal.State.model_validate_json(stored.read_text()).totals
    await session.guide(rest=False)
    await session.stop()
    assert journal.State.model_validate_json(stored.read_text()).totals == before


@pytest.fixture
def free_blocks(monkeypatch):
    free = [10**6]
    usage = lambda _: os.statvfs_result((4096, 4096, 10**6, free[0], free[0], 0, 0, 0, 0, 255))  # noqa: E731
    monkeypatch.setattr(os, "statvfs", usage)
    return free


async def test_a_full_volume_blocks_the_turn_and_the_next_start_until_there_is_room(session, free_blocks):
    await session.start()
    await session.send("until: go")
    await session.agent_waits()
    free_blocks[0] = 10
    assert (await session.reaches("blocked")).blocker == "disk_full"
    free_blocks[0] = 10**6
    await session.reaches("active")
    await session.stop()
    free_blocks[0] = 10
    await session.launch()
    report = await session.until(lambda report: report.starting == "disk_full")
    assert "workspace.size" in report.message
    assert report.ledger.count == 1
    session.release()
    free_blocks[0] = 10**6
    await session.finishes()


async def test_a_delivery_is_acknowledged_only_once_stored_if_need_be_in_the_reserve(session, monkeypatch):
    await session.start()
    write, reserve, is_hopeless = journal.write_atomically, session.layout.state / "reserve", True

    def write_if_room(*arguments):
        if is_hopeless or reserve.exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(*arguments)

    monkeypatch.setattr(journal, "write_atomically", write_if_room)
    await session.offer("Hello.")
    assert (await session.guide(rest=True)).ledger.count == 0
    await session.guide(rest=False)
    is_hopeless = False
    Disk(session.layout).reserve()
    await session.turn("Hello.")
    assert session.prompts == ["Hello."]


def test_a_small_volume_is_still_full_when_its_reserve_is_given_up(tmp_path, monkeypatch):
    layout = Layout(volume=tmp_path)
    layout.state.mkdir()
    blocks, free = 32 * 256, 0
    monkeypatch.setattr(
        os, "statvfs", lambda _: os.statvfs_result((4096, 4096, blocks, free, free, 0, 0, 0, 0, 255))
    )
    Disk(layout).reserve()
    free = (layout.state / "reserve").stat().st_size // 4096
    assert free > 0
    assert Disk(layout).is_full()
