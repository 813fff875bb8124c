"""Whatever the API server does, two replicas never act at once."""

import asyncio
import random
from copy import deepcopy
from datetime import UTC, datetime, timedelta

import pytest

from agentsession.adapters.kubernetes.api import ApiError
from agentsession.adapters.kubernetes.lease import DURATION, RENEW_DEADLINE, Lease
from agentsession.domain.names import Key
from agentsession.ports import ConflictError, PortError

pytestmark = pytest.mark.looptime(noop_cycles=0)


class Server:
    def __init__(self):
        self.body, self.version = None, 0

    def write(self, method, body):
        if method == "PUT" and self.body is None:
            raise ApiError(404, "not found")
        if self.body and body["metadata"].get("resourceVersion") != self.body["metadata"]["resourceVersion"]:
            raise ConflictError("changed")
        self.version += 1
        self.body = body | {"metadata": body["metadata"] | {"resourceVersion": str(self.version)}}
        return deepcopy(self.body)


class Replica:
    """A replica, which also serves as its Lease's `Api`.

    `delays` returns how long each request and its response take. A delay of None loses the message.
    """

    def __init__(self, server, name, skew=0):
        self.server, self.delays, self.terms = server, lambda: (0.01, 0.01), 0
        self.lease = Lease(
            self, Key("ops", "lease"), name, f"at {name}", lambda: datetime.now(UTC) + timedelta(hours=skew)
        )
        self.task = asyncio.create_task(self._run())

    async def _run(self):
        while True:
            await self.lease.acquire()
            self.terms += 1
            await self.lease.keep()

    async def get(self, path):
        return await self._request(lambda: deepcopy(self.server.body))

    async def call(self, method, path, body):
        return await self._request(lambda: self.server.write(method, body))

    async def _request(self, operation):
        outbound, inbound = self.delays()

        async def arrive():
            await travel(outbound)
            return operation()

        arrival = asyncio.create_task(arrive())  # A request still arrives after its sender times out.
        arrival.add_done_callback(lambda done: done.cancelled() or done.exception())
        answer = await asyncio.shield(arrival)
        await travel(inbound)
        return answer


async def travel(delay):
    await asyncio.sleep(delay or 0.01)
    if delay is None:
        raise PortError("lost")


@pytest.fixture
def server():
    return Server()


@pytest.fixture
def replicas(server):
    """Returns a function that starts a holder, and a standby whose wall clock is far ahead."""
    started = []

    async def start():
        for name, skew in (("a", 0), ("b", 5)):
            started.append(Replica(server, name, skew))
            await asyncio.sleep(0.5)
        return started

    yield start
    for replica in started:
        replica.task.cancel()


async def sample_leaders(replicas, seconds):
    """Returns the name of the replica that led at each quarter of a second. Fails if both ever did."""
    acting = []
    for _ in range(int(seconds * 4)):
        await asyncio.sleep(0.25)
        acting.append(
            "".join(name for name, each in zip("ab", replicas, strict=True) if each.lease.is_held())
        )
    assert "ab" not in acting
    return acting


async def test_a_holder_that_renews_keeps_the_lease_and_the_standby_knows_where_it_is(replicas):
    a, b = pair = await replicas()
    assert set(await sample_leaders(pair, 4 * DURATION)) == {"a"}
    assert (a.lease.holder_address, b.lease.holder_address) == (None, "at a")


async def test_a_released_lease_is_taken_at_the_standbys_next_read(replicas):
    a, _ = pair = await replicas()
    a.task.cancel()
    await a.lease.release()
    assert (await sample_leaders(pair, 1.5))[-1] == "b"


async def test_a_standby_that_stops_leaves_the_lease_alone(replicas, server):
    _, b = await replicas()
    b.task.cancel()
    await b.lease.release()
    assert server.body["spec"]["holderIdentity"] == "a"


@pytest.mark.parametrize("delays", [(None, 0), (1000, 0)], ids=["refused", "hanging"])
async def test_a_holder_that_is_cut_off_stops_seconds_before_the_standby_starts(replicas, delays):
    a, _ = pair = await replicas()
    a.delays = lambda: delays
    acting = await sample_leaders(pair, DURATION + 2)
    assert acting[-1] == "b"
    assert acting.count("") / 4 >= DURATION - RENEW_DEADLINE
    assert not a.lease.is_readable()


@pytest.mark.parametrize("delays", [(None, 0), (0.01, None), (1000, 0), (0.01, 1000)])
async def test_one_renewal_that_fails_or_hangs_does_not_lose_the_lease(replicas, delays):
    a, _ = pair = await replicas()
    faults = [delays]
    a.delays = lambda: faults.pop() if faults else (0.01, 0.01)
    assert (set(await sample_leaders(pair, 2 * DURATION)), a.terms, faults) == ({"a"}, 1, [])


async def test_deleting_the_lease_does_not_let_the_standby_in(replicas, server):
    pair = await replicas()
    server.body = None
    assert set(await sample_leaders(pair, 2 * DURATION)) == {"a"}


async def test_a_holder_that_finds_another_name_in_the_lease_stops(replicas, server):
    pair = await replicas()
    server.write(
        "PUT", {"metadata": {"resourceVersion": str(server.version)}, "spec": {"holderIdentity": "c"}}
    )
    assert (await sample_leaders(pair, 3))[-1] == ""
    assert server.body["spec"]["holderIdentity"] == "c"


@pytest.mark.parametrize("seed", range(5))
async def test_random_delays_and_losses_never_let_two_replicas_act(replicas, seed):
    pair, rng = await replicas(), random.Random(seed)
    networks = [[0.01], [0.01, 3, None], [None], [0.01, 7, 14]]
    for _ in range(20):
        for each in pair:
            network = rng.choice(networks)
            each.delays = lambda network=network: rng.choices(network, k=2)
        await sample_leaders(pair, 20)
    assert sum(each.terms for each in pair) > 2
    for each in pair:
        each.delays = lambda: (0.01, 0.01)
    assert (await sample_leaders(pair, 4 * DURATION))[-1]
