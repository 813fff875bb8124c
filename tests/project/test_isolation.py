"""A failing project delays no other. Time is virtual, so "no later" is exact."""

import asyncio

import pytest

from agentsession.ports import PortError
from tests.fakes.wire import Wire
from tests.fakes.world import PROJECT


async def hang():
    await asyncio.Event().wait()


async def refuse():
    raise PortError("secrets is forbidden")


def seconds_to_a_pull_request(world, name):
    began = world.loop.time()
    world.apply(name)
    while not world.pull(name):
        if world.state(name).startswith("working") if world.status(name).session else False:
            world.end_turn(name)
        world.run(1)
        assert world.loop.time() < began + 60
    return round(world.loop.time() - began)


@pytest.mark.parametrize(
    ("method", "trouble"),
    [("secret", refuse), ("secret", hang), ("read", hang)],
    ids=["forbidden", "slow secret", "slow forge"],
)
def test_a_project_in_trouble_with_many_sessions_delays_no_other(world, monkeypatch, method, trouble):
    alone, call, troubled = seconds_to_a_pull_request(world, "alone"), Wire.call, []

    async def call_or_fail(wire, function, error, latency, *arguments, **keywords):
        if function.__name__ == method and "broken" in str(arguments):
            troubled.append(arguments)
            await trouble()
        return await call(wire, function, error, latency, *arguments, **keywords)

    monkeypatch.setattr(Wire, "call", call_or_fail)
    world.cluster.secrets["broken"] = {"token": "git-token-2"}
    world.apply_project(
        "broken", repository=PROJECT["repository"] | {"secretName": "broken"}, limits={"running": 100}
    )
    for number in range(40):  # More than the queue runs at once.
        world.apply(f"broken-{number}", project="broken")

    assert seconds_to_a_pull_request(world, "beside") <= alone
    assert troubled
