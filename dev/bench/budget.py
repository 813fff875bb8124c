"""Measures the operator's requests for each session that starts, as the API server counts them."""

import asyncio

from dev.bench.report import await_quiet, show
from dev.simulation.api import until
from dev.simulation.cluster import new_namespace
from dev.simulation.environment import SESSIONS, WITH_FORGE, Simulation, status_field
from dev.simulation.requests import counting

# A start that takes longer than `probeEvery` costs an extra status write, and here all pods wait for the
# last.
_RARE_PROBES = {"timing": {"probeEvery": "5m"}}


async def measure(simulation: Simulation, scale: float) -> None:
    namespace, size = new_namespace(simulation.kubectl, "budget").namespace, round(200 * scale)
    simulation.replica("budget", simulation.settings([namespace]))
    await simulation.add_project(namespace, "app", WITH_FORGE, _RARE_PROBES)
    with counting(simulation.kubectl, namespace) as count:
        async with simulation.informers(namespace, SESSIONS, "pods", "events") as (sessions, pods, events):
            await simulation.add_sessions(
                namespace, map("s{}".format, range(size)), {"project": "app", "prompt": "hang"}
            )
            await until(lambda: len(pods.objects) == size, "every pod")
            await asyncio.to_thread(await_quiet)
            show("writes until the pod exists", [count()["writes"] / size], at_most=3)
            await simulation.run_pods(namespace)

            def all_working() -> bool:
                states = [status_field(each, "session")["state"] for each in sessions.objects.values()]
                announced = sum(each["reason"] == "Working" for each in events.objects.values())
                return states.count("working") == announced == size

            await until(all_working, "every agent")
            await asyncio.to_thread(await_quiet)
        counted = count()
    show("writes until `working`, with Events", [counted["writes"] / size], at_most=6)
    show("reads", [counted["reads"] / size], at_most=0)
