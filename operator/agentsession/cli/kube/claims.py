"""The claims that no live session uses, as the operator has described them."""

import json
from collections.abc import Iterator
from functools import cached_property

from agentsession.cli.kube.cluster import CLAIMS, Cluster
from agentsession.domain import names
from agentsession.domain.read_model.view import Json
from agentsession.domain.states import WorkspaceState

OURS = {"labelSelector": f"{names.MANAGED_BY}={names.MANAGER}"}


class Workspace:
    def __init__(self, claim: Json) -> None:
        self.claim = claim

    @property
    def name(self) -> str:
        return str(self.claim["metadata"]["name"])

    @property
    def namespace(self) -> str:
        return str(self.claim["metadata"]["namespace"])

    @property
    def session(self) -> str:
        return str(self.claim["metadata"].get("labels", {}).get(names.SESSION_LABEL, "<none>"))

    @cached_property
    def retention(self) -> Json:
        """Empty while a live session uses the claim."""
        try:
            return dict(json.loads(self.claim["metadata"].get("annotations", {}).get(names.RETENTION, "{}")))
        except (ValueError, TypeError):
            return {}

    @property
    def state(self) -> str:
        return str(
            self.retention.get("state", WorkspaceState.RETAINED) if self.retention else WorkspaceState.IN_USE
        )

    @property
    def is_deleted(self) -> bool:
        return "deletionTimestamp" in self.claim["metadata"]

    @property
    def unsaved(self) -> str:
        if found := self.retention.get("unsaved"):
            return "; ".join(found)
        if self.retention.get("inspectionFailed"):
            return "<inspection failed>"
        return "<nothing>" if self.retention.get("inspectedAt") else "<not inspected>"


def workspaces(cluster: Cluster, namespace: str | None, query: Json = OURS) -> Iterator[Workspace]:
    found = map(Workspace, cluster.items(CLAIMS.path(namespace), **query))
    return (each for each in found if not each.is_deleted)


def of_session(name: str) -> Json:
    return {"labelSelector": f"{OURS['labelSelector']},{names.SESSION_LABEL}={name}"}
