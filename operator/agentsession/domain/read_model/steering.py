"""Reads from a session what steering it depends on: what it asks for, and what a message would wait for."""

from enum import StrEnum, auto

from agentsession.domain.read_model.view import Json, desired_state, part, undelivered
from agentsession.domain.states import WorkspaceState


class DeliveryDelay(StrEnum):
    """What must happen before the agent reads a new message."""

    UNTIL_ANSWERED = auto()
    UNTIL_RESUMED = auto()


def permission_request(session: Json) -> Json | None:
    """Returns the permission request that the agent is waiting on, if there is one."""
    return part(session, "activity").get("request")


def queued_answer(session: Json, request_id: str) -> str | None:
    """Returns the answer to this request that is in the spec and has not been delivered yet."""
    return next((each["answer"] for each in undelivered(session) if each.get("request") == request_id), None)


def delivery_delay(session: Json, message: Json) -> DeliveryDelay | None:
    """Returns what the message would have to wait for, if it were added to the spec now."""
    is_answered = any("answer" in each for each in (*undelivered(session), message))
    if permission_request(session) and not is_answered and not message.get("interrupt"):
        return DeliveryDelay.UNTIL_ANSWERED
    return None if desired_state(session) == "Running" else DeliveryDelay.UNTIL_RESUMED


def is_workspace_reclaimed(session: Json) -> bool:
    return part(session, "workspace").get("state") == WorkspaceState.RECLAIMED
