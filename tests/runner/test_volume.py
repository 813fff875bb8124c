import errno
import os

import pytest

from agentsession.runner.layout import Layout
from agentsession.runner.state import journal
from agentsession.runner.volume import Disk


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


async def test_a_delivery_is_acknowledged_only_once_stored_and_may_use_the_reserve(session, monkeypatch):
    await session.start()
    write, reserve, is_hopeless = journal.write_atomically, session.layout.state / "reserve", True

    def write_if_room(*arguments):
        if is_hopeless or reserve.exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(*arguments)

    monkeypatch.setattr(journal, "write_atomically", write_if_room)
    await session.offer("Hello.")
    assert (await session.guide(paused=True)).ledger.count == 0
    await session.guide(paused=False)
    is_hopeless = False
    Disk(session.layout).reserve()
    await session.turn("Hello.")
    assert session.prompts == ["Hello."]


def test_a_small_volume_is_still_full_when_its_reserve_is_released(tmp_path, monkeypatch):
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
