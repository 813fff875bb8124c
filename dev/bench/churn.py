"""The benchmark `night`: measures whether the operator's memory stays flat as sessions come and go.

In each wave, sessions open a pull request, see it merged and are deleted.
"""

import time

from agentsession.adapters.kubernetes.api import path_of
from agentsession.adapters.kubernetes.claims import CLAIMS
from dev.bench.report import show
from dev.simulation.api import for_each, until
from dev.simulation.cluster import new_namespace
from dev.simulation.environment import SESSIONS, WITH_FORGE, Simulation, has_condition, status_field

_WAVES = 12
_WARM_UP_WAVES = 3
_SHORT_TIMINGS = {"workspace": {"retainFor": "0s"}, "timing": {"pollEvery": "2s"}}


async def measure(simulation: Simulation, scale: float) -> None:
    namespace, size = new_namespace(simulation.kubectl, "night").namespace, round(250 * scale)
    replica = simulation.replica("night", simulation.settings([namespace]))
    await simulation.add_project(namespace, "app", WITH_FORGE, _SHORT_TIMINGS)
    await simulation.run_pods(namespace)
    memory, seconds = [], []
    for wave in range(_WAVES):
        began = time.monotonic()
        await _wave(simulation, namespace, [f"w{wave}-{number}" for number in range(size)])
        seconds.append(time.monotonic() - began)
        memory.append(replica.mebibytes())
    warm = memory[_WARM_UP_WAVES - 1]
    show(f"memory after {_WARM_UP_WAVES * size} sessions", [warm], "MiB")
    show(f"memory after {_WAVES * size}", memory[-1:], "MiB")
    show("the later / the earlier", [memory[-1] / warm], "x", at_most=1.1)
    show(f"a wave of {size}, from `create` until no volume is left", seconds, "s")


async def _wave(simulation: Simulation, namespace: str, names: list[str]) -> None:
    async with simulation.informers(namespace, SESSIONS, CLAIMS, "pods") as (sessions, claims, pods):
        await simulation.add_sessions(namespace, names, {"project": "app", "prompt": "commit"})
        found = sessions.objects.get
        await until(
            lambda: all("number" in status_field(found(name), "pr") for name in names), "pull requests"
        )
        for pull in simulation.forge.pulls[-len(names) :]:
            simulation.forge.merge(pull)
        await until(lambda: all(has_condition(found(name), "Complete") for name in names), "the merges")
        await for_each(
            names, lambda name: simulation.client.call("DELETE", path_of(SESSIONS, namespace, name))
        )
        await until(lambda: not (claims.objects or pods.objects), "the volumes to go")
