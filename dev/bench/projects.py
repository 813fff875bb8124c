"""Many projects, each with a Secret of its own and a forge: getting them ready, and the cost of rest."""

import asyncio
import time

from dev.bench.fleet import rest
from dev.bench.report import ROUNDS, await_quiet, ratios, show
from dev.simulation.api import for_each, until
from dev.simulation.requests import counting
from dev.simulation.stage import new_namespace
from dev.simulation.world import PROJECTS, WITH_FORGE, World, holds


async def measure(world: World, scale: float) -> None:
    size, alone, ready = round(500 * scale), [], []
    for _ in range(ROUNDS):
        await asyncio.to_thread(await_quiet)
        alone.append(await _apply(world, new_namespace(world.kubectl, "projects").namespace, size))
        namespace = new_namespace(world.kubectl, "projects").namespace
        settings = world.settings([namespace])
        replica = world.replica("projects", settings)
        await world.add_project(namespace, "first", WITH_FORGE)
        ready.append(await _seconds_until_ready(world, namespace, size - 1))
        await replica.stop()
    show(f"{size} projects, from the first `create` until all are ready", ready, "s")
    show("beside creating them with no operator", ratios(ready, alone), "x")
    with counting(world.kubectl) as count:
        replica = world.replica("projects", settings)
        await until(lambda: count()["secrets"] > size, "every Secret to be read", every=1)
        await asyncio.to_thread(await_quiet)
        show("writes in a restart", [count()["projects"]], at_most=0)
    await rest(world, replica, f"{size} projects", secrets=size)


async def _apply(world: World, namespace: str, size: int) -> float:
    began = time.monotonic()
    await for_each(range(size), lambda number: world.create_project(namespace, f"p{number}", WITH_FORGE))
    return time.monotonic() - began


async def _seconds_until_ready(world: World, namespace: str, size: int) -> float:
    async with world.mirrors(namespace, PROJECTS) as (projects,):
        await asyncio.to_thread(await_quiet)
        began, wanted = time.monotonic(), len(projects.objects) + size
        await _apply(world, namespace, size)
        bodies = projects.objects.values()
        await until(lambda: sum(holds(each, "Ready") for each in bodies) == wanted, "every project")
        return time.monotonic() - began
