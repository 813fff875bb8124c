"""The records that the operator keeps in a claim's annotations.

They are on the claim so that it can still be inspected and deleted when its session and project are gone.
"""

from datetime import datetime
from typing import Self

from agentsession.domain.base import Duration, Json, Model
from agentsession.domain.resources.project import ProjectSpec
from agentsession.domain.states import WorkspaceState

_PLACEMENT_FIELDS = (
    "affinity",
    "imagePullSecrets",
    "nodeSelector",
    "priorityClassName",
    "runtimeClassName",
    "securityContext",
    "tolerations",
)


class Placement(Model):
    """The project's settings for a claim: how long to retain it, and how to run a pod that mounts it."""

    retain_for: Duration
    """The project's `workspace.retainFor`."""
    pod_spec: Json = {}
    """The scheduling fields, pull secrets and security context from the project's `podTemplate`."""
    storage_class_name: str | None = None
    """The class that the project asked for. None means the cluster's default."""

    @classmethod
    def of(cls, project: ProjectSpec) -> Self:
        spec, workspace = (project.pod_template or {}).get("spec"), project.workspace
        return cls(
            retain_for=workspace.retain_for,
            pod_spec={key: spec[key] for key in _PLACEMENT_FIELDS if key in spec}
            if isinstance(spec, dict)
            else {},
            storage_class_name=workspace.storage_class_name,
        )


class Retention(Model):
    """Tracks a claim that no live session uses: when it was released, and what the last inspection found.

    This record never justifies a deletion. Only a fresh inspection does.
    """

    state: WorkspaceState = WorkspaceState.RETAINED
    released_at: datetime
    """When the session ended, or when the claim was first seen without its session."""
    orphaned_at: datetime | None = None
    """When the operator first saw that the session had been deleted."""
    inspected_at: datetime | None = None
    inspected_for: str | None = None
    """A digest of what prompted the latest inspection. When the digest changes, another one is due."""
    inspection_failed: bool = False
    unsaved: tuple[str, ...] = ()
    """The unsaved work that the latest inspection found, or why that inspection failed."""
    cleanup_request: str | None = None
    """The last value of the claim's cleanup annotation that was handled."""
