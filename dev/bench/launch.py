"""Measures the launch rate, from the first `create` until the last pod exists.

No pod runs, and 16 clients create sessions concurrently.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from agentsession.domain.base import Json
from dev.bench.report import await_quiet, in_turns, ratios, show
from dev.bench.session_template import SessionTemplate
from dev.simulation.api import for_each, until
from dev.simulation.cluster import new_namespace
from dev.simulation.environment import Simulation
from dev.simulation.requests import counting

# Each contender goes first twice, since a rate varies by a third from round to round.
_ROUNDS = 6
_SPEC = {"project": "app", "prompt": "Fix the rounding of totals, and cover refunds with a test."}


@dataclass
class _Launchers:
    simulation: Simulation
    names: list[str]
    template: SessionTemplate = field(init=False)
    cpu: list[float] = field(default_factory=list)
    writes: list[float] = field(default_factory=list)

    async def operator(self, namespace: str) -> float:
        simulation = self.simulation
        replica = simulation.replica("launch", simulation.settings([namespace]))
        await simulation.add_project(namespace, "app")
        self.template = await SessionTemplate.record(
            simulation, namespace, _SPEC, lambda session, pod: pod is not None
        )
        with counting(simulation.kubectl, namespace) as count:
            cpu = replica.cpu_seconds
            rate = await self._time(namespace, lambda name: simulation.add_session(namespace, name, _SPEC))
            self.cpu.append(1000 * (replica.cpu_seconds - cpu) / len(self.names))
            await replica.stop()
            self.writes.append(count()["writes"] / len(self.names))
        return rate

    async def bare_client(self, namespace: str) -> float:
        return await self._time(
            namespace, lambda name: self.template.write(self.simulation.client, namespace, name)
        )

    async def stateful_sets(self, namespace: str) -> float:
        path = f"/apis/apps/v1/namespaces/{namespace}/statefulsets"
        return await self._time(
            namespace, lambda name: self.simulation.client.call("POST", path, self._stateful_set(name))
        )

    def _stateful_set(self, name: str) -> Json:
        _, claim, pod = self.template.named(name)
        metadata = {key: pod["metadata"][key] for key in ("labels", "annotations")}
        volumes = [volume for volume in pod["spec"]["volumes"] if volume["name"] != "workspace"]
        spec = {
            "selector": {"matchLabels": metadata["labels"]},
            "template": {
                "metadata": metadata,
                "spec": pod["spec"] | {"volumes": volumes, "restartPolicy": "Always"},
            },
            "volumeClaimTemplates": [
                {"metadata": claim["metadata"] | {"name": "workspace"}, "spec": claim["spec"]}
            ],
        }
        return {"metadata": {"name": name}, "spec": spec}

    async def _time(self, namespace: str, create: Callable[[str], Awaitable[object]]) -> float:
        async with self.simulation.informers(namespace, "pods") as (pods,):
            wanted = len(pods.objects) + len(self.names)
            await asyncio.to_thread(await_quiet, 60)
            began = time.monotonic()
            await for_each(self.names, create)
            await until(lambda: len(pods.objects) == wanted, "every pod", 300)
            return len(self.names) / (time.monotonic() - began)


async def measure(simulation: Simulation, scale: float) -> None:
    launchers = _Launchers(simulation, [f"s{number}" for number in range(round(1000 * scale))])
    contenders = {
        "the operator": launchers.operator,
        "a bare client": launchers.bare_client,
        "the StatefulSet controller": launchers.stateful_sets,
    }
    rates = defaultdict(list)
    for who in in_turns(list(contenders), _ROUNDS):
        rates[who].append(await contenders[who](new_namespace(simulation.kubectl, "launch").namespace))
    for who, values in rates.items():
        show(f"{len(launchers.names)} launched by {who}", values, "/s")
    ours, bare, sets = rates.values()
    show("operator / bare client", ratios(ours, bare), "x", at_least=0.85)
    show("operator / StatefulSet controller", ratios(ours, sets), "x", at_least=1.5)
    show("operator's CPU time for a session", launchers.cpu, "ms")
    show("operator's writes for a session, meanwhile", launchers.writes)
