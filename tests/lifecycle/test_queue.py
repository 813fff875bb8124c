import asyncio

import pytest

from agentsession.domain.names import Key
from agentsession.lifecycle.queue import LONGEST_DEFERRAL, WorkQueue
from agentsession.ports import PortError

pytestmark = pytest.mark.looptime
A, B = Key("one", "a"), Key("one", "b")


def started(work, **options):
    passes, loop = [], asyncio.get_running_loop()
    began = loop.time()

    async def noted(key):
        passes.append((key.name, round(loop.time() - began, 2)))
        return await work(key)

    queue = WorkQueue(noted, **options)
    queue.open()
    return queue, passes


async def test_a_burst_during_a_pass_earns_one_more_and_other_keys_do_not_wait():
    queue, passes = started(lambda key: asyncio.sleep(1))
    queue.add(A)
    await asyncio.sleep(0.5)
    for key in (A, A, B, A):
        queue.add(key)
    await asyncio.sleep(10)

    assert passes == [("a", 0), ("b", 0.5), ("a", 1)]
    assert queue.depth == 0


async def test_a_key_comes_back_at_the_earliest_deadline_of_its_latest_pass():
    deadlines = [[5], [30, 20, 40], []]

    async def work(key):
        for after in deadlines.pop(0):
            queue.add(key, after)

    queue, passes = started(work)
    queue.add(A)
    await asyncio.sleep(1)
    queue.add(A)
    await asyncio.sleep(100)

    assert passes == [("a", 0), ("a", 1), ("a", 21)]


async def test_a_deadline_gives_way_to_a_backlog_but_not_for_ever():
    queue, passes = started(lambda key: asyncio.sleep(2), parallel=1)
    queue.add(A, 0.5)
    for name in "xyz":
        queue.add(Key("one", name))
    for second in range(1, 20):
        await asyncio.sleep(1)
        queue.add(Key("one", str(second)))
    await asyncio.sleep(100)

    order = [name for name, _ in passes]
    assert order[order.index("a") - 1] == str(LONGEST_DEFERRAL)


async def test_failures_back_off():
    async def fail(key):
        raise PortError("no")

    queue, passes = started(fail)
    queue.add(A)
    await asyncio.sleep(100)
    await queue.close()

    assert [at for _, at in passes] == [0, 0.5, 1.5, 3.5, 7.5, 15.5, 31.5, 61.5, 91.5]


async def test_one_namespaces_backlog_does_not_hold_up_another():
    queue, passes = started(lambda key: asyncio.sleep(1), parallel=2)
    for number in range(100):
        queue.add(Key("busy", str(number)))
    queue.add(A)
    await asyncio.sleep(2.5)
    await queue.close()

    assert ("a", 1) in passes


async def test_a_namespace_whose_passes_hang_leaves_room_for_others():
    queue, passes = started(lambda key: asyncio.sleep(1000))
    for number in range(100):
        queue.add(Key("hanging", str(number)))
    queue.add(A)
    await asyncio.sleep(1)
    await queue.close()

    assert ("a", 0) in passes
