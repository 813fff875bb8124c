"""Measures how fast many projects become ready, and their idle cost. Each has a Secret and a forge."""

import asyncio
import time

from dev.bench.fleet import measure_idle
from dev.bench.report import ROUNDS, await_quiet, ratios, show
from dev.simulation.api import for_each, until
from dev.simulation.cluster import new_namespace
from dev.simulation.environment import PROJECTS, WITH_FORGE, Simulation, has_condition
from dev.simulation.requests import counting


async def measure(simulation: Simulation, scale: float) -> None:
    size, alone, ready = round(500 * scale), [], []
    for _ in range(ROUNDS):
        await asyncio.to_thread(await_quiet)
        alone.append(await _apply(simulation, new_namespace(simulation.kubectl, "projects").namespace, size))
        namespace = new_namespace(simulation.kubectl, "projects").namespace
        settings = simulation.settings([namespace])
        replica = simulation.replica("projects", settings)
        await simulation.add_project(namespace, "first", WITH_FORGE)
        ready.append(await _seconds_until_ready(simulation, namespace, size - 1))
        await replica.stop()
    show(f"{size} projects, from the first `create` until all are ready", ready, "s")
    show("that / creating them with no operator", ratios(ready, alone), "x")
    with counting(simulation.kubectl) as count:
        replica = simulation.replica("projects", settings)
        await until(lambda: count()["secrets"] > size, "every Secret to be read", every=1)
        await asyncio.to_thread(await_quiet)
        show("writes in a restart", [count()["projects"]], at_most=0)
    await measure_idle(simulation, replica, f"{size} projects", secrets=size)


async def _apply(simulation: Simulation, namespace: str, size: int) -> float:
    began = time.monotonic()
    await for_each(range(size), lambda number: simulation.create_project(namespace, f"p{number}", WITH_FORGE))
    return time.monotonic() - began


async def _seconds_until_ready(simulation: Simulation, namespace: str, size: int) -> float:
    async with simulation.informers(namespace, PROJECTS) as (projects,):
        await asyncio.to_thread(await_quiet)
        began, wanted = time.monotonic(), len(projects.objects) + size
        await _apply(simulation, namespace, size)
        bodies = projects.objects.values()
        await until(lambda: sum(has_condition(each, "Ready") for each in bodies) == wanted, "every project")
        return time.monotonic() - began
