"""Lists the workspaces' volume claims, and reads what the operator has recorded on them."""

import json
from collections.abc import Iterator
from functools import cached_property

from agentsession.cli.kube.cluster import CLAIMS, Cluster
from agentsession.domain import names
from agentsession.domain.read_model.view import Json
from agentsession.domain.states import WorkspaceState

MANAGED = {"labelSelector": f"{names.MANAGED_BY}={names.MANAGER}"}


class WorkspaceClaim:
    """The PersistentVolumeClaim of a session's workspace."""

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
        """The operator's retention annotation. It is empty while a live session uses the claim."""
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


def list_workspaces(
    cluster: Cluster, namespace: str | None, query: Json = MANAGED
) -> Iterator[WorkspaceClaim]:
    found = map(WorkspaceClaim, cluster.items(CLAIMS.path(namespace), **query))
    return (each for each in found if not each.is_deleted)


def by_session(name: str) -> Json:
    """Returns the query for one session's claims."""
    return {"labelSelector": f"{MANAGED['labelSelector']},{names.SESSION_LABEL}={name}"}
