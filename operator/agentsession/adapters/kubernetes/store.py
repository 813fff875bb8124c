"""Implements the Store port: both resources, written by compare-and-swap, and projects' Secrets."""

from base64 import b64decode
from collections.abc import Mapping

from agentsession.adapters.kubernetes.api import APPLY_PATCH, Api, merge_patch, path_of
from agentsession.domain.base import Json
from agentsession.domain.names import API_VERSION, MANAGED_BY, MANAGER, Key
from agentsession.domain.resources.meta import Metadata
from agentsession.domain.resources.project import AgentProject, ProjectStatus
from agentsession.domain.resources.session import AgentSession, DesiredState, SessionSpec
from agentsession.domain.resources.status import SessionStatus


def owner(kind: str, name: str, uid: str, api_version: str = API_VERSION) -> list[Json]:
    return [{"apiVersion": api_version, "kind": kind, "name": name, "uid": uid, "controller": True}]


class KubernetesStore:
    def __init__(self, api: Api) -> None:
        self._api = api

    @property
    def reachable(self) -> bool:
        return self._api.reachable

    async def read(self, key: Key) -> AgentSession | None:
        body = await self._api.get(path_of("agentsessions", *key))
        return AgentSession.model_validate(body) if body else None

    async def write_status(self, session: AgentSession, status: SessionStatus) -> AgentSession:
        # Before the first write nothing is stored, although the model shows its defaults.
        before = session.status.to_json() if session.status.session else {}
        metadata = await self._patch_status("agentsessions", session.metadata, before, status.to_json())
        return session.replace(metadata=metadata, status=status)

    async def create(
        self, key: Key, spec: SessionSpec, labels: Mapping[str, str], annotations: Mapping[str, str]
    ) -> AgentSession:
        metadata = {"name": key.name, "labels": dict(labels), "annotations": dict(annotations)}
        body = {
            "apiVersion": API_VERSION,
            "kind": "AgentSession",
            "metadata": metadata,
            "spec": spec.to_json(),
        }
        found, _ = await self._api.create(path_of("agentsessions", key.namespace), body)
        return AgentSession.model_validate(found)

    async def amend(
        self, session: AgentSession, annotations: Mapping[str, str | None], state: DesiredState | None
    ) -> AgentSession:
        patch: Json = {"metadata": {"uid": session.metadata.uid, "annotations": dict(annotations)}}
        if state:
            patch["spec"] = {"state": state.value}
        return AgentSession.model_validate(
            await self._api.patch(path_of("agentsessions", *session.key), patch)
        )

    async def delete(self, session: AgentSession) -> None:
        path = path_of("agentsessions", *session.key)
        await self._api.delete(path, resourceVersion=session.metadata.resource_version)

    async def write_project_status(self, project: AgentProject, status: ProjectStatus) -> AgentProject:
        before = project.status.to_json()
        metadata = await self._patch_status("agentprojects", project.metadata, before, status.to_json())
        return project.replace(metadata=metadata, status=status)

    async def secret(self, key: Key) -> Mapping[str, str] | None:
        body = await self._api.get(path_of("secrets", *key))
        if body is None:
            return None
        return {name: b64decode(data).decode(errors="replace") for name, data in body.get("data", {}).items()}

    async def share_token(self, project: AgentProject, token: str) -> str:
        metadata = project.metadata
        name = f"agentsession-token-{metadata.uid}"
        owners = owner("AgentProject", metadata.name, metadata.uid)
        secret = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": name, "labels": {MANAGED_BY: MANAGER}, "ownerReferences": owners},
            "stringData": {"token": token},
        }
        path = path_of("secrets", metadata.namespace, name) + f"?fieldManager={MANAGER}&force=true"
        await self._api.call("PATCH", path, secret, APPLY_PATCH)
        return name

    async def _patch_status(self, plural: str, metadata: Metadata, before: Json, after: Json) -> Metadata:
        patch = {
            "metadata": {"resourceVersion": metadata.resource_version},
            "status": merge_patch(before, after),
        }
        body = await self._api.patch(path_of(plural, *metadata.key, "status"), patch)
        return Metadata.model_validate(body["metadata"])
