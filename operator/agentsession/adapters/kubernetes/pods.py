"""Implements the Runtime port: the agent's pod, and the short-lived pods that inspect or read its volume."""

import secrets

from agentsession.adapters.kubernetes import pod_parts as parts
from agentsession.adapters.kubernetes.agent_pod import agent_pod
from agentsession.adapters.kubernetes.api import Api, path_of
from agentsession.adapters.kubernetes.pod_facts import pod_fact
from agentsession.adapters.kubernetes.refusals import refusals
from agentsession.adapters.kubernetes.store import owner
from agentsession.adapters.link.key import LinkKey
from agentsession.domain.base import Json
from agentsession.domain.facts import Cause, Claim, Pod, Refusal, Role
from agentsession.domain.names import (
    DIFF_CONTAINER,
    INSPECT_CONTAINER,
    READ_REQUEST,
    SESSION_LABEL,
    TRANSCRIPT_CONTAINER,
    Key,
    reader_pod_name,
)
from agentsession.domain.protocol.link import token_hash
from agentsession.domain.states import Reason
from agentsession.ports import ConflictError, CreateRefusedError, Launch


class Pods:
    def __init__(self, api: Api, install: parts.Install, link_key: LinkKey) -> None:
        self._api, self._install, self._link_key = api, install, link_key

    @property
    def install(self) -> str:
        return self._install.digest

    async def start_agent(self, launch: Launch, claim: Claim) -> Pod:
        key, nonce = launch.session.key, secrets.token_hex(16)
        hashed = token_hash(self._link_key.token(key, nonce))
        return await self._create(key, agent_pod(launch, claim, self._install, nonce, hashed))

    async def start_inspection(self, key: Key, claim: Claim, occasion: str) -> Pod:
        pod = self._workspace_pod(key, claim, Role.INSPECTION, {parts.OCCASION: occasion}, INSPECT_CONTAINER)
        return await self._create(key, pod)

    async def start_reader(self, key: Key, claim: Claim, request: str, node: str | None) -> Pod:
        pod = self._workspace_pod(
            key, claim, Role.READER, {READ_REQUEST: request}, TRANSCRIPT_CONTAINER, DIFF_CONTAINER
        )
        pod["spec"]["nodeName"] = node  # A volume in use can be mounted only on the same node.
        return await self._create(key, pod)

    async def read(self, key: Key, name: str) -> Pod | None:
        body = await self._api.get(path_of("pods", key.namespace, name))
        return _session_pod_fact(key, body) if body else None

    async def stop(self, key: Key, pod: Pod) -> Pod | None:
        try:
            body = await self._api.delete(path_of("pods", key.namespace, pod.name), uid=pod.uid)
        except ConflictError:
            return None
        return pod_fact(body) if body else None

    def _workspace_pod(self, key: Key, claim: Claim, role: Role, annotations: Json, *commands: str) -> Json:
        """Builds a pod that mounts the workspace and no Secret, with a container for each runner command."""
        reading = role == Role.READER
        mounts = parts.workspace_mounts(read_only=reading)
        spec = parts.pod_spec(self._install, claim.name) | {
            "terminationGracePeriodSeconds": 1,
            "containers": [
                parts.container(self._install, command, parts.program("runner", command), *mounts)
                for command in commands
            ],
        }
        return {
            "metadata": {
                "name": reader_pod_name(claim.name) if reading else claim.name,
                "labels": parts.labels(key, role),
                "annotations": {parts.SERVES: claim.uid, **annotations},
                "ownerReferences": owner("PersistentVolumeClaim", claim.name, claim.uid, "v1"),
            },
            "spec": parts.overlay(spec, claim.placement.pod_spec if claim.placement else {}),
        }

    async def _create(self, key: Key, manifest: Json) -> Pod:
        with refusals():
            body, _ = await self._api.create(path_of("pods", key.namespace), manifest)
        return _session_pod_fact(key, body)


def _session_pod_fact(key: Key, body: Json) -> Pod:
    """Returns the pod's fact, or raises if a pod that isn't this session's has taken the name."""
    metadata = body["metadata"]
    if metadata.get("labels", {}).get(SESSION_LABEL) != key.name:
        message = f"Pod {metadata['name']} exists and is not this session's. Delete it"
        raise CreateRefusedError(Refusal(Cause(Reason.POD_REFUSED, message)))
    return pod_fact(body)
