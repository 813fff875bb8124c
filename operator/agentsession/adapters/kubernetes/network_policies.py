"""Pods behind a NetworkPolicy. A policy is namespaced, and the chart can't know where sessions will run."""

import asyncio
import logging

from cachetools import TTLCache

from agentsession.adapters.kubernetes.api import APPLY_PATCH, Api, path_of
from agentsession.adapters.kubernetes.pod_parts import Install
from agentsession.adapters.kubernetes.pods import Pods
from agentsession.adapters.link.key import LinkKey
from agentsession.domain.base import Json
from agentsession.domain.facts import Cause, Pod, Refusal
from agentsession.domain.names import MANAGED_BY, MANAGER, Key
from agentsession.domain.states import Reason
from agentsession.ports import CreateRefusedError, PortError

log = logging.getLogger(__name__)

# A policy that someone has deleted or edited is put back before the first pod that starts this much later.
_TRUST_FOR = 600


class NetworkPolicies:
    """Keeps one policy in each namespace. Any number of pods that start together share one check."""

    def __init__(self, api: Api, spec: Json | None) -> None:
        """With no `spec`, it does nothing."""
        self._api, self._spec = api, spec
        self._applied = TTLCache[str, asyncio.Task[str | None]](
            maxsize=100_000, ttl=_TRUST_FOR, timer=asyncio.get_running_loop().time
        )

    def renew(self, namespace: str) -> asyncio.Task[str | None]:
        """For a project that is new to us: its namespace may be new too, under a name that we know."""
        task = self._applied.get(namespace)
        if task is None or task.done():
            task = self._applied[namespace] = asyncio.create_task(self._apply(namespace))
        return task

    async def ensure(self, namespace: str) -> None:
        task = self._applied.get(namespace)
        if task is None or (task.done() and task.result()):
            task = self.renew(namespace)
        if problem := await asyncio.shield(task):
            raise CreateRefusedError(Refusal(Cause(Reason.POD_REFUSED, problem)))

    async def _apply(self, namespace: str) -> str | None:
        """Gives what went wrong, if anything."""
        if self._spec is None:
            return None
        policy = {
            "apiVersion": "networking.k8s.io/v1",
            "kind": "NetworkPolicy",
            "metadata": {"name": MANAGER, "labels": {MANAGED_BY: MANAGER}},
            "spec": self._spec,
        }
        path = path_of("networkpolicies", namespace, MANAGER)
        try:
            # Read first, so that a restart writes nothing.
            if (await self._api.get(path) or {}).get("spec") != self._spec:
                await self._api.call(
                    "PATCH", f"{path}?fieldManager={MANAGER}&force=true", policy, APPLY_PATCH
                )
        except PortError as error:
            problem = (
                f"NetworkPolicy {namespace}/{MANAGER} can't be applied (chart value networkPolicy): {error}"
            )
            log.warning("%s", problem)
            return problem
        return None


class IsolatedPods(Pods):
    def __init__(self, api: Api, install: Install, link_key: LinkKey, policies: NetworkPolicies) -> None:
        super().__init__(api, install, link_key)
        self._policies = policies

    async def _create(self, key: Key, manifest: Json) -> Pod:
        await self._policies.ensure(key.namespace)
        return await super()._create(key, manifest)
