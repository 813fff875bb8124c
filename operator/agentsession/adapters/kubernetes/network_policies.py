"""Applies a NetworkPolicy to each namespace before a pod starts there.

The chart can't do that: a policy is namespaced, and the chart doesn't know where sessions will run.
"""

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

# A pod that starts this long after the last check causes a new one, which restores a deleted or edited
# policy.
_RECHECK_SECONDS = 600


class NetworkPolicies:
    """Keeps one policy in each namespace. Pods that start at the same time share one check."""

    def __init__(self, api: Api, spec: Json | None) -> None:
        """With no `spec`, it does nothing."""
        self._api, self._spec = api, spec
        self._checks = TTLCache[str, asyncio.Task[str | None]](
            maxsize=100_000, ttl=_RECHECK_SECONDS, timer=asyncio.get_running_loop().time
        )

    def renew(self, namespace: str) -> asyncio.Future[str | None]:
        """Starts a check in the background, unless one is running.

        Call it for each new project, because its namespace may have been recreated under the same name.
        """
        task = self._checks.get(namespace)
        if task is None or task.done():
            task = self._checks[namespace] = asyncio.create_task(self._apply(namespace))
        return asyncio.shield(task)  # Cancelling one caller must not cancel the check that others share.

    async def ensure(self, namespace: str) -> None:
        """Returns once the namespace has the policy, or raises CreateRefusedError."""
        if (task := self._checks.get(namespace)) and _has_succeeded(task):
            return
        if problem := await self.renew(namespace):
            raise CreateRefusedError(Refusal(Cause(Reason.POD_REFUSED, problem)))

    async def _apply(self, namespace: str) -> str | None:
        """Applies the policy if it differs. Returns the problem, if any."""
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


def _has_succeeded(check: asyncio.Task[str | None]) -> bool:
    return check.done() and not (check.cancelled() or check.exception() or check.result())


class IsolatedPods(Pods):
    """Starts a pod only once its namespace has the NetworkPolicy."""

    def __init__(self, api: Api, install: Install, link_key: LinkKey, policies: NetworkPolicies) -> None:
        super().__init__(api, install, link_key)
        self._policies = policies

    async def _create(self, key: Key, manifest: Json) -> Pod:
        await self._policies.ensure(key.namespace)
        return await super()._create(key, manifest)
