"""Injects the plan's faults one after another, and restarts the operator as a kubelet would."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass, field
from itertools import cycle
from random import Random
from typing import assert_never

from agentsession.adapters.kubernetes.api import path_of
from dev.chaos.api_proxy import ApiProxy
from dev.chaos.api_server import ApiServer
from dev.chaos.plan import Fault, Plan
from dev.process import say
from dev.simulation.api import Informer
from dev.simulation.environment import Simulation
from dev.simulation.kubelet import is_agent, is_simulated, is_stopping
from dev.simulation.replicas import Replica, leader
from dev.simulation.serving import FailureMode, FaultyService

_BETWEEN_FAULTS = 1.5
_OUTAGE = 5


@dataclass
class FaultInjector:
    plan: Plan
    simulation: Simulation
    replicas: tuple[Replica, ...]
    proxy: ApiProxy
    api_server: ApiServer
    pods: Informer
    deleted_pods: set[str]
    """The UIDs of the pods that it has deleted."""
    progress: float = 0
    """The number of faults injected so far. It is half a fault ahead during the pause before the next one."""
    done: Counter[Fault] = field(default_factory=Counter)
    _kept_down: Replica | None = None

    def __post_init__(self) -> None:
        self._random, self._failures = Random(self.plan.seed), cycle(FailureMode)
        self._outages: dict[FaultyService, asyncio.TimerHandle] = {}

    async def inject_all(self) -> None:
        began = time.monotonic()
        for number, fault in enumerate(self.plan.faults):
            current_leader = await leader(*self.replicas)
            # Users act now and during the fault, so that the fault hits the operator while it is busy.
            self.progress = number + 0.5
            await asyncio.sleep(self._random.uniform(0, 2 * _BETWEEN_FAULTS))
            say(f"{time.monotonic() - began:5.0f} s  {fault}")
            self.progress = number + 1
            await asyncio.sleep(self._random.uniform(0, 0.1))
            await self._inject(fault, current_leader)
            self.done[fault] += 1

    async def supervise(self) -> None:
        while True:
            for replica in self.replicas:
                if not replica.is_running and replica is not self._kept_down:
                    replica.start()
            await asyncio.sleep(0.2)

    async def _inject(self, fault: Fault, current_leader: Replica) -> None:
        match fault:
            case Fault.KILL_LEADER:
                current_leader.kill()
            case Fault.LOSE_LEADER:
                self._kept_down = current_leader
                current_leader.kill()
                await leader(*self.replicas)
                self._kept_down = None
            case Fault.PAUSE_API:
                await self.api_server.pause(3)
            case Fault.PAUSE_API_PAST_THE_LEASE:
                await self.api_server.pause(17)
            case Fault.RESTART_API:
                await self.api_server.restart()
            case Fault.EXPIRE_WATCHES:
                await self._expire_watches()
            case Fault.DELETE_PODS:
                await self._delete_pods()
            case Fault.FAIL_FORGE:
                self._fail(self.simulation.forge)
            case Fault.FAIL_RECEIVER:
                self._fail(self.simulation.receiver)
            case _ as unreachable:
                assert_never(unreachable)

    async def _expire_watches(self) -> None:
        """Expires the watches and deletes pods meanwhile, so that no watch reports those deletions."""
        await self.proxy.wait_for_watches()
        await asyncio.gather(self.proxy.expire_watches(2), self._delete_pods())
        await self.proxy.wait_for_watches()

    async def _delete_pods(self) -> None:
        """Deletes a third of the simulated agents' pods, and one real one."""
        pods = [pod for pod in self.pods.objects.values() if is_agent(pod) and not is_stopping(pod)]
        Random(self._random.random()).shuffle(pods)
        real = [pod for pod in pods if not is_simulated(pod)]
        for pod in [*[pod for pod in pods if is_simulated(pod)][::3], *real[:1]]:
            metadata = pod["metadata"]
            self.deleted_pods.add(metadata["uid"])
            path = path_of("pods", metadata["namespace"], metadata["name"])
            await self.simulation.client.call_with_retry(
                "DELETE", path, {"preconditions": {"uid": metadata["uid"]}}
            )

    def _fail(self, service: FaultyService) -> None:
        """Makes the service fail for `_OUTAGE` seconds. It returns at once, so the next faults overlap."""
        service.failure = next(self._failures)
        if earlier := self._outages.get(service):
            earlier.cancel()
        self._outages[service] = asyncio.get_running_loop().call_later(
            _OUTAGE, setattr, service, "failure", None
        )
