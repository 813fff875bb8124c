"""Simulates a kubelet for pods that select a node which doesn't exist.

It starts their simulated runners, and writes their status.
"""

import asyncio

from agentsession.adapters.kubernetes.api import path_of
from agentsession.adapters.kubernetes.claims import CLAIMS
from agentsession.domain.base import Json
from agentsession.domain.facts import Role
from agentsession.domain.names import CONFIG_VARIABLE, GROUP, ROLE_LABEL
from agentsession.domain.protocol.launch import Inspection, RunnerConfig
from dev.simulation.api import Client
from dev.simulation.runners import Runners
from dev.simulation.serving import LOOPBACK

SIMULATED = f"{GROUP}/simulated"
POD_TEMPLATE = {
    # A pod without a node would vanish as soon as it is deleted. The finalizer keeps it while its runner
    # stops.
    "metadata": {"finalizers": [SIMULATED]},
    "spec": {"schedulerName": "simulated", "nodeSelector": {SIMULATED: "true"}},
}
_BOUND = "pv.kubernetes.io/bind-completed"
_STOP_SECONDS = 0.3


def is_simulated(pod: Json) -> bool:
    return SIMULATED in pod["spec"].get("nodeSelector", {})


def is_agent(pod: Json) -> bool:
    return bool(pod["metadata"]["labels"][ROLE_LABEL] == Role.AGENT)


def is_stopping(body: Json) -> bool:
    return "deletionTimestamp" in body["metadata"]


class Kubelet:
    def __init__(self, client: Client, runners: Runners, tasks: asyncio.TaskGroup) -> None:
        self._client, self._runners, self._tasks = client, runners, tasks
        self._deleted: dict[str, asyncio.Event] = {}

    def saw(self, pod: Json, gone: bool) -> None:
        uid = pod["metadata"]["uid"]
        if not is_simulated(pod):
            return
        if uid not in self._deleted:
            self._deleted[uid] = asyncio.Event()
            self._tasks.create_task(self._run(pod, self._deleted[uid]))
        if gone or is_stopping(pod):
            self._deleted[uid].set()

    async def _run(self, pod: Json, deleted: asyncio.Event) -> None:
        [name] = (
            volume["persistentVolumeClaim"]["claimName"]
            for volume in pod["spec"]["volumes"]
            if "persistentVolumeClaim" in volume
        )
        claim = await self._client.call_with_retry("GET", path_of(CLAIMS, pod["metadata"]["namespace"], name))
        if claim and claim["status"]["phase"] == "Pending":
            claim = await self._bind(claim)
        if claim and not is_stopping(claim) and not deleted.is_set():
            if is_agent(pod):
                await self._run_agent(pod, claim["metadata"]["uid"], deleted)
            else:
                found = Inspection(unsaved=self._runners.inspect(claim["metadata"]["uid"]))
                await self._end(pod, found.model_dump_json())
        await deleted.wait()
        await self._patch(pod, metadata={"finalizers": None})

    async def _bind(self, claim: Json) -> Json | None:
        """Marks the claim as bound, because the operator treats a pending claim as empty.

        The annotation keeps the volume controller from making it pending again.
        """
        metadata = claim["metadata"]
        path, precondition = (
            path_of(CLAIMS, metadata["namespace"], metadata["name"]),
            {"uid": metadata["uid"]},
        )
        await self._client.call_with_retry(
            "PATCH", path, {"metadata": precondition | {"annotations": {_BOUND: "yes"}}}
        )
        bound = {"metadata": precondition, "status": {"phase": "Bound"}}
        return await self._client.call_with_retry("PATCH", f"{path}/status", bound)

    async def _run_agent(self, pod: Json, claim_uid: str, deleted: asyncio.Event) -> None:
        variables = {each["name"]: each.get("value", "") for each in pod["spec"]["containers"][0]["env"]}
        config = RunnerConfig.model_validate_json(variables[CONFIG_VARIABLE].replace("$$", "$"))
        self._runners.start(pod["metadata"]["uid"], claim_uid, config)
        await self._write_status(pod, "Running", {"running": {}})
        await deleted.wait()
        await asyncio.sleep(_STOP_SECONDS)
        await self._runners.stop(pod["metadata"]["uid"], config)
        await self._end(pod)

    async def _end(self, pod: Json, message: str = "") -> None:
        ended = {"exitCode": 0, "reason": "Completed", "message": message}
        await self._write_status(pod, "Succeeded", {"terminated": ended})

    async def _write_status(self, pod: Json, phase: str, state: Json) -> None:
        ready, main = phase == "Running", pod["spec"]["containers"][0]
        status = {
            "phase": phase,
            "podIP": LOOPBACK,
            "podIPs": [{"ip": LOOPBACK}],
            "conditions": [{"type": kind, "status": str(ready)} for kind in ("ContainersReady", "Ready")],
            "containerStatuses": [
                {"name": main["name"], "image": main["image"], "ready": ready, "state": state}
            ],
        }
        await self._patch(pod, "status", status=status)

    async def _patch(self, pod: Json, *subresource: str, **changes: Json) -> None:
        metadata = pod["metadata"]
        changes["metadata"] = changes.get("metadata", {}) | {"uid": metadata["uid"]}
        await self._client.call_with_retry(
            "PATCH", path_of("pods", metadata["namespace"], metadata["name"], *subresource), changes
        )
