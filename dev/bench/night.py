"""Waves of sessions that open a pull request, see it merged and are deleted: does memory stay flat?"""

import time

from agentsession.adapters.kubernetes.api import path_of
from agentsession.adapters.kubernetes.claims import CLAIMS
from dev.bench.report import show
from dev.simulation.api import for_each, until
from dev.simulation.stage import new_namespace
from dev.simulation.world import SESSIONS, WITH_FORGE, World, axis, holds

_WAVES = 12
_WARMING = 3
_HASTY = {"workspace": {"retainFor": "0s"}, "timing": {"pollEvery": "2s"}}


async def measure(world: World, scale: float) -> None:
    namespace, size = new_namespace(world.kubectl, "night").namespace, round(250 * scale)
    replica = world.replica("night", world.settings([namespace]))
    await world.add_project(namespace, "app", WITH_FORGE, _HASTY)
    await world.run_pods(namespace)
    memory, seconds = [], []
    for wave in range(_WAVES):
        began = time.monotonic()
        await _wave(world, namespace, [f"w{wave}-{number}" for number in range(size)])
        seconds.append(time.monotonic() - began)
        memory.append(replica.mebibytes())
    warm = memory[_WARMING - 1]
    show(f"memory after {_WARMING * size} sessions", [warm], "MiB")
    show(f"memory after {_WAVES * size}", memory[-1:], "MiB")
    show("the one / the other", [memory[-1] / warm], "x", at_most=1.1)
    show(f"a wave of {size}, from `create` until no volume is left", seconds, "s")


async def _wave(world: World, namespace: str, names: list[str]) -> None:
    async with world.mirrors(namespace, SESSIONS, CLAIMS, "pods") as (sessions, claims, pods):
        await world.add_sessions(namespace, names, {"project": "app", "prompt": "commit"})
        found = sessions.objects.get
        await until(lambda: all("number" in axis(found(name), "pr") for name in names), "pull requests")
        for pull in world.forge.pulls[-len(names) :]:
            world.forge.merge(pull)
        await until(lambda: all(holds(found(name), "Complete") for name in names), "the merges")
        await for_each(names, lambda name: world.client.call("DELETE", path_of(SESSIONS, namespace, name)))
        await until(lambda: not (claims.objects or pods.objects), "the volumes to go")
