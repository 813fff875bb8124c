"""What a claim's annotations hold, so that cleanup works when its session and project are gone."""

from datetime import datetime
from typing import Self

from agentsession.domain.base import Duration, Json, Model
from agentsession.domain.resources.project import ProjectSpec
from agentsession.domain.states import WorkspaceState

_PLACING = (
    "affinity",
    "imagePullSecrets",
    "nodeSelector",
    "priorityClassName",
    "runtimeClassName",
    "securityContext",
    "tolerations",
)


class Placement(Model):
    """What a pod needs to mount the claim."""

    retain_for: Duration
    pod_spec: Json = {}
    """Scheduling, pull secrets and security context, as the agent's pod had them."""
    storage_class_name: str | None = None
    """As the project asked for it."""

    @classmethod
    def of(cls, project: ProjectSpec) -> Self:
        spec, workspace = (project.pod_template or {}).get("spec"), project.workspace
        return cls(
            retain_for=workspace.retain_for,
            pod_spec={key: spec[key] for key in _PLACING if key in spec} if isinstance(spec, dict) else {},
            storage_class_name=workspace.storage_class_name,
        )


class Retention(Model):
    """Present on a claim that no live session uses. A record for people: it never justifies a deletion."""

    state: WorkspaceState = WorkspaceState.RETAINED
    released_at: datetime
    orphaned_at: datetime | None = None
    inspected_at: datetime | None = None
    inspected_for: str | None = None
    """The occasion of the latest inspection."""
    inspection_failed: bool = False
    unsaved: tuple[str, ...] = ()
    cleanup_request: str | None = None
    """The latest request for cleanup that was served."""
