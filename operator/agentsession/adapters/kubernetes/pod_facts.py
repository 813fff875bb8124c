"""Turns a pod's status into a fact: what keeps it from starting, whether it is dead, and why."""

import re
from contextlib import suppress
from datetime import datetime

from pydantic import ValidationError

from agentsession.adapters.kubernetes import pod_parts as parts
from agentsession.domain.base import Json
from agentsession.domain.facts import STOPPED_FROM_OUTSIDE, Cause, Death, Pod, Role
from agentsession.domain.names import (
    AGENT_CONTAINER,
    INSPECT_CONTAINER,
    READ_REQUEST,
    ROLE_LABEL,
    TOOLS,
    TRANSCRIPT_CONTAINER,
)
from agentsession.domain.protocol.launch import Inspection
from agentsession.domain.states import Reason, RuntimeReason

_IMAGE_ERRORS = (
    "ErrImage",
    "ImagePullBackOff",
    "InvalidImageName",
    "ImageInspectError",
    "RegistryUnavailable",
)
# The main container is found by name, because a service mesh may put its proxy first.
_MAIN_CONTAINER = {
    Role.AGENT: AGENT_CONTAINER,
    Role.INSPECTION: INSPECT_CONTAINER,
    Role.READER: TRANSCRIPT_CONTAINER,
}
# The reasons that the kubelet, and containerd after a reboot, give for a container that they have lost.
_STATUS_UNKNOWN = ("ContainerStatusUnknown", "Unknown")
_OWN_LIMIT_EXCEEDED = (
    "exceeds the total limit",
    "exceeds the limit",
    "exceeded its local ephemeral storage limit",
)
# Matches the errors for a missing loader, for musl's loader, and for a glibc that is too old.
_NO_GLIBC = re.compile(
    rf"{TOOLS}/bin/(dumb-init|python)\W+no such file|Error relocating {TOOLS}/|GLIBC_.*{TOOLS}/",
    re.IGNORECASE,
)


def pod_fact(body: Json) -> Pod:
    metadata, status = body["metadata"], body.get("status", {})
    annotations = metadata.get("annotations", {})
    conditions = {each["type"]: each for each in status.get("conditions", ())}
    true_conditions = {name for name, each in conditions.items() if each["status"] == "True"}
    role = Role(metadata["labels"][ROLE_LABEL])
    main = _MAIN_CONTAINER[role]
    states = {each["name"]: each.get("state", {}) for each in status.get("containerStatuses", ())}
    ended = states.get(main, {}).get("terminated")
    dead = ended is not None or status.get("phase") in ("Failed", "Succeeded")
    stopping = "deletionTimestamp" in metadata
    return Pod(
        name=metadata["name"],
        uid=metadata["uid"],
        role=role,
        created_at=datetime.fromisoformat(metadata["creationTimestamp"]),
        version=int(metadata["resourceVersion"]),
        serves=annotations.get(parts.SERVES, ""),
        revision=annotations.get(parts.REVISION, ""),
        install=annotations.get(parts.INSTALL, ""),
        request=annotations.get(parts.OCCASION) or annotations.get(READ_REQUEST, ""),
        address=status.get("podIP"),
        nonce=annotations.get(parts.NONCE, ""),
        node=body["spec"].get("nodeName"),
        # When a node is lost, the node controller sets Ready to False and leaves ContainersReady as it was. A
        # readiness gate can produce the same combination.
        node_lost="ContainersReady" in true_conditions
        and "Ready" not in true_conditions
        and not body["spec"].get("readinessGates"),
        stopping=stopping,
        obstacle=None if dead or "running" in states.get(main, {}) else _obstacle(status, conditions),
        death=_death(status, ended, stopping or "DisruptionTarget" in true_conditions) if dead else None,
        unsaved=_unsaved_work(ended) if role == Role.INSPECTION and ended else None,
    )


def _obstacle(status: Json, conditions: Json) -> Cause:
    scheduled = conditions.get("PodScheduled", {})
    if scheduled.get("status") == "False":
        return Cause(Reason.UNSCHEDULABLE, scheduled.get("message"))
    for each in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
        waiting = each.get("state", {}).get("waiting", {})
        reason, message = waiting.get("reason", ""), waiting.get("message")
        if reason.startswith(_IMAGE_ERRORS):
            return Cause(
                Reason.IMAGE_UNAVAILABLE, f"Image {each['image']} can't be pulled: {message or reason}"
            )
        if message:
            return Cause(Reason.START_FAILED, f"Container {each['name']}: {reason}: {message}")
    return Cause(Reason.POD_STARTING, "The pod is being set up: see `kubectl describe pod`")


def _death(status: Json, ended: Json | None, disrupted: bool) -> Death:
    reason, message = status.get("reason"), status.get("message", "")
    if reason == "Evicted" and any(text in message for text in _OWN_LIMIT_EXCEEDED):
        return Death(RuntimeReason.CRASHED, f"The pod was evicted: {message}")
    init_states = (
        each.get("state", {}).get("terminated") for each in reversed(status.get("initContainerStatuses", ()))
    )
    ended = ended or next((state for state in init_states if state and state["exitCode"]), None) or {}
    if ended.get("reason") == "OOMKilled":
        return Death(
            RuntimeReason.OUT_OF_MEMORY, "The agent ran out of memory. Raise resources.limits.memory"
        )
    # The kubelet sets a pod's reason only when it has evicted or rejected the pod.
    if disrupted or reason or ended.get("reason") in _STATUS_UNKNOWN:
        return Death(RuntimeReason.DISRUPTED, message) if message else STOPPED_FROM_OUTSIDE
    text = ended.get("message", "").strip()[-600:]
    if _NO_GLIBC.search(text):
        message = (
            "The project's agent.image must have glibc 2.28 or later, as Debian, Ubuntu and UBI do. "
            "A musl image, such as Alpine, or one with no C library can't run the agent"
        )
        return Death(RuntimeReason.CRASHED, message)
    how = f"Exit code {ended['exitCode']}" if ended else "The pod failed, and the kubelet gave no cause"
    return Death(RuntimeReason.CRASHED, f"{how}: {text}".rstrip(": "))


def _unsaved_work(ended: Json) -> tuple[str, ...] | None:
    """Returns the unsaved work that an inspection found, or None if it gave no valid result."""
    if ended["exitCode"] == 0:
        with suppress(ValidationError):
            return Inspection.model_validate_json(ended.get("message", "")).unsaved
    return None
