"""Sessions in which nothing happens, a fifth of them with live links: a restart, and the cost of rest."""

import asyncio
import time
from collections import defaultdict
from functools import partial

from agentsession.domain.base import Json
from dev.bench.report import ROUNDS, await_quiet, in_turns, ratios, show
from dev.bench.specimen import Specimen
from dev.simulation.api import for_each, until
from dev.simulation.replicas import Replica
from dev.simulation.requests import counting
from dev.simulation.stage import new_namespace
from dev.simulation.world import SESSIONS, World, axis

_PROMPT = "Explain how totals are rounded, and whether refunds are rounded the same way. " * 3
_HIBERNATE_AFTER = {"asleep": "1s", "awake": "1d"}
_REST_SECONDS = 60


async def measure(world: World, scale: float) -> None:
    small, large = round(1000 * scale), round(10_000 * scale)
    first, second = await _populate(world, small), await _populate(world, large - small)
    settings = {small: world.settings([first]), large: world.settings([first, second])}
    seconds, memory = defaultdict(list), defaultdict(list)
    with counting(world.kubectl) as count:
        replica = None
        # An odd number of rounds ends with the large one, which then rests.
        for size in in_turns((small, large), ROUNDS | 1):
            if replica:
                await replica.stop()
                await until(lambda: world.runners.links == 0, "the links to close")
            await asyncio.to_thread(await_quiet)
            began, replica = time.monotonic(), world.replica("fleet", settings[size])
            # Sessions are decided oldest first, and those with a link are the youngest.
            await until(partial(_has_links, world, size // 5), "every link", 300)
            seconds[size].append(time.monotonic() - began)
            await asyncio.to_thread(await_quiet)
            memory[size].append(replica.mebibytes())
        for size in settings:
            show(f"restart with {size} sessions, until every link is up", seconds[size], "s")
        show("the one / the other", ratios(seconds[large], seconds[small]), "x", at_most=12)
        counted = count()
        show("writes in all restarts", [counted["writes"] + counted["projects"]], at_most=0)
        show(f"memory with {small}", memory[small], "MiB")
    assert replica is not None
    await rest(world, replica, f"{large} sessions and {world.runners.links} links", secrets=4)


async def rest(world: World, replica: Replica, load: str, secrets: int) -> None:
    shares, stretch = [], _REST_SECONDS / ROUNDS
    with counting(world.kubectl) as count:
        for _ in range(ROUNDS):
            cpu = replica.cpu_seconds
            await asyncio.sleep(stretch)
            shares.append(100 * (replica.cpu_seconds - cpu) / stretch)
        counted = count()
    show(f"CPU at rest with {load}", shares, "%", at_most=3)
    show("memory", [replica.mebibytes()], "MiB", at_most=400)
    show("memory at its peak", [replica.mebibytes("VmHWM")], "MiB")
    for kind in ("lease", "watches"):
        show(f"requests in a minute: {kind}", [counted.pop(kind)])
    show(f"requests in a minute: reads of {secrets} Secrets", [counted.pop("secrets")], at_most=secrets)
    show("requests in a minute: all others", [counted.total()], at_most=0)


async def _populate(world: World, size: int) -> str:
    """The sleepers are copies of one that really ran. The others all do."""
    namespace = new_namespace(world.kubectl, "fleet").namespace
    settings = world.settings([namespace])
    replica = world.replica("fleet", settings)
    for name, after in _HIBERNATE_AFTER.items():
        await world.add_project(namespace, name, {"timing": {"hibernateAfter": after}})
    await world.run_pods(namespace)
    specimen = await Specimen.take(world, namespace, {"project": "asleep", "prompt": _PROMPT}, _is_asleep)
    await replica.stop()
    sleepers = map("asleep-{}".format, range(1, size - size // 5))
    await for_each(sleepers, partial(specimen.write, world.client, namespace))

    replica = world.replica("fleet", settings)
    async with world.mirrors(namespace, SESSIONS) as (sessions,):
        names = [f"awake-{number}" for number in range(size // 5)]
        await world.add_sessions(namespace, names, {"project": "awake", "prompt": _PROMPT})
        await until(lambda: all(_is_idle(sessions.objects.get(n)) for n in names), "every turn's end", 900, 1)
    await asyncio.to_thread(await_quiet, 30)
    await replica.stop()
    return namespace


def _is_idle(session: Json | None) -> bool:
    return axis(session, "session").get("state") == "idle"


def _is_asleep(session: Json | None, pod: Json | None) -> bool:
    return pod is None and axis(session, "runtime").get("reason") == "hibernated"


def _has_links(world: World, wanted: int) -> bool:
    return world.runners.links == wanted
