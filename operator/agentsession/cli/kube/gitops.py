"""Detects that a GitOps tool owns a field of a session's spec, and so would undo a change to it."""

import json

from agentsession.domain.read_model.view import Json

_TOOLS = {
    "argocd": "Argo CD",
    "kustomize-controller": "Flux",
    "helm-controller": "Flux",
    "fleet": "Fleet",
    "configsync": "Config Sync",
    "helm": "Helm",
    "terraform": "Terraform",
    "pulumi": "Pulumi",
}
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def owner(session: Json, field: str) -> str | None:
    """Returns the name of the tool whose manifest sets `spec.FIELD`, if there is one."""
    metadata = session["metadata"]
    for entry in metadata.get("managedFields", ()):
        if f"f:{field}" not in entry.get("fieldsV1", {}).get("f:spec", {}):
            continue
        # With client-side apply, a manager also owns defaulted fields that its manifest does not set.
        applied = metadata.get("annotations", {}).get(_LAST_APPLIED)
        if applied and entry.get("operation") == "Update" and field not in _spec_of(applied):
            continue
        for prefix, tool in _TOOLS.items():
            if entry.get("manager", "").lower().startswith(prefix):
                return tool
    return None


def _spec_of(manifest: str) -> Json:
    try:
        return dict(json.loads(manifest)["spec"])
    except (ValueError, KeyError, TypeError):
        return {}
