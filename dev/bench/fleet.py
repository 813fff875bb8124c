"""Measures the operator's restart and idle cost with many idle sessions, a fifth of them with live links."""

import asyncio
import time
from collections import defaultdict
from functools import partial

from agentsession.domain.base import Json
from dev.bench.report import ROUNDS, await_quiet, in_turns, ratios, show
from dev.bench.session_template import SessionTemplate
from dev.simulation.api import for_each, until
from dev.simulation.cluster import new_namespace
from dev.simulation.environment import SESSIONS, Simulation, status_field
from dev.simulation.replicas import Replica
from dev.simulation.requests import counting

_PROMPT = "Explain how totals are rounded, and whether refunds are rounded the same way. " * 3
_HIBERNATE_AFTER = {"asleep": "1s", "awake": "1d"}
_IDLE_SECONDS = 60


async def measure(simulation: Simulation, scale: float) -> None:
    small, large = round(1000 * scale), round(10_000 * scale)
    first, second = await _populate(simulation, small), await _populate(simulation, large - small)
    settings = {small: simulation.settings([first]), large: simulation.settings([first, second])}
    seconds, memory = defaultdict(list), defaultdict(list)
    with counting(simulation.kubectl) as count:
        replica = None
        # With an odd number of rounds the large fleet comes last, and its idle cost is measured next.
        for size in in_turns((small, large), ROUNDS | 1):
            if replica:
                await replica.stop()
                await until(lambda: simulation.runners.links == 0, "the links to close")
            await asyncio.to_thread(await_quiet)
            began, replica = time.monotonic(), simulation.replica("fleet", settings[size])
            # Sessions are decided oldest first, and those with a link are the youngest.
            await until(partial(_has_links, simulation, size // 5), "every link", 300)
            seconds[size].append(time.monotonic() - began)
            await asyncio.to_thread(await_quiet)
            memory[size].append(replica.mebibytes())
        for size in settings:
            show(f"restart with {size} sessions, until every link is up", seconds[size], "s")
        show("the larger / the smaller", ratios(seconds[large], seconds[small]), "x", at_most=12)
        counted = count()
        show("writes in all restarts", [counted["writes"] + counted["projects"]], at_most=0)
        show(f"memory with {small}", memory[small], "MiB")
    assert replica is not None
    await measure_idle(
        simulation, replica, f"{large} sessions and {simulation.runners.links} links", secrets=4
    )


async def measure_idle(simulation: Simulation, replica: Replica, load: str, secrets: int) -> None:
    shares, interval = [], _IDLE_SECONDS / ROUNDS
    with counting(simulation.kubectl) as count:
        for _ in range(ROUNDS):
            cpu = replica.cpu_seconds
            await asyncio.sleep(interval)
            shares.append(100 * (replica.cpu_seconds - cpu) / interval)
        counted = count()
    show(f"CPU at rest with {load}", shares, "%", at_most=3)
    show("memory", [replica.mebibytes()], "MiB", at_most=400)
    show("memory at its peak", [replica.mebibytes("VmHWM")], "MiB")
    for kind in ("lease", "watches"):
        show(f"requests in a minute: {kind}", [counted.pop(kind)])
    show(f"requests in a minute: reads of {secrets} Secrets", [counted.pop("secrets")], at_most=secrets)
    show("requests in a minute: all others", [counted.total()], at_most=0)


async def _populate(simulation: Simulation, size: int) -> str:
    """Fills a new namespace with sessions, and returns its name.

    The hibernated sessions are copies of one that really ran. Those with a link all really run.
    """
    namespace = new_namespace(simulation.kubectl, "fleet").namespace
    settings = simulation.settings([namespace])
    replica = simulation.replica("fleet", settings)
    for name, after in _HIBERNATE_AFTER.items():
        await simulation.add_project(namespace, name, {"timing": {"hibernateAfter": after}})
    await simulation.run_pods(namespace)
    template = await SessionTemplate.record(
        simulation, namespace, {"project": "asleep", "prompt": _PROMPT}, _is_hibernated
    )
    await replica.stop()
    hibernated = map("asleep-{}".format, range(1, size - size // 5))
    await for_each(hibernated, partial(template.write, simulation.client, namespace))

    replica = simulation.replica("fleet", settings)
    async with simulation.informers(namespace, SESSIONS) as (sessions,):
        names = [f"awake-{number}" for number in range(size // 5)]
        await simulation.add_sessions(namespace, names, {"project": "awake", "prompt": _PROMPT})
        await until(lambda: all(_is_idle(sessions.objects.get(n)) for n in names), "every turn's end", 900, 1)
    await asyncio.to_thread(await_quiet, 30)
    await replica.stop()
    return namespace


def _is_idle(session: Json | None) -> bool:
    return status_field(session, "session").get("state") == "idle"


def _is_hibernated(session: Json | None, pod: Json | None) -> bool:
    return pod is None and status_field(session, "runtime").get("reason") == "hibernated"


def _has_links(simulation: Simulation, wanted: int) -> bool:
    return simulation.runners.links == wanted
