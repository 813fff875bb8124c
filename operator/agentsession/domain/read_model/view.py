"""The read model: what the CLI, the board and the metrics say about a session.

It reads a session as plain JSON, because importing the pydantic models takes longer than listing sessions.
"""

from enum import StrEnum, auto
from typing import Any, NamedTuple

from agentsession.domain.read_model.display import display_word
from agentsession.domain.session_rules import (
    PendingMessage,
    asks_for_restore,
    deliverable_slice,
    has_complete_condition,
)
from agentsession.domain.states import (
    ENDED,
    FAILED_ENDS,
    ActivityState,
    PrReason,
    PrState,
    Reaction,
    Reason,
    SessionState,
    WorkspaceState,
)

Json = dict[str, Any]


class Lane(StrEnum):
    """The groups in which sessions are listed, with the most urgent first."""

    NEEDS_YOU = auto()
    READY_TO_MERGE = auto()
    IN_REVIEW = auto()
    WORKING = auto()
    ENDED = auto()


class Need(StrEnum):
    """Why a session needs a person."""

    PERMISSION = auto()
    STUCK = auto()
    ESCALATED = auto()
    NO_CHANGES = auto()
    PR_CLOSED = auto()
    PUSH_FAILED = auto()
    DIED = auto()
    UNSAVED_WORK = auto()


class WaitResult(StrEnum):
    """The answer for someone who waits for the session, as `kubectl agent wait` does."""

    PENDING = auto()
    COMPLETE = auto()
    FAILED = auto()
    NEEDS_PERSON = auto()


class View(NamedTuple):
    """The summary of one session."""

    word: str
    """The display word."""
    reason: str
    lane: Lane
    need: Need | None
    outcome: WaitResult
    ended: bool


_BEFORE_THE_FIRST_STATUS = {"state": SessionState.NOT_STARTED, "reason": Reason.SPAWN_REQUESTED}
_IDLE_NEEDS: dict[str, Need] = {
    Reason.NO_CHANGES: Need.NO_CHANGES,
    Reason.PR_CLOSED: Need.PR_CLOSED,
    Reason.PUSH_FAILED: Need.PUSH_FAILED,
}
_PULL_REQUEST_REACTIONS = {
    Reaction.CI_FAILED,
    Reaction.CHANGES_REQUESTED,
    Reaction.BOT_COMMENTS,
    Reaction.MERGE_CONFLICTS,
}
# In a session that is stuck for another reason, and not blocked, the agent has not started or is in doubt.
_AGENT_IS_REACHABLE = {
    Reason.PERMISSION_REQUESTED,
    Reason.NO_PROGRESS,
    Reason.LIMIT_REACHED,
    Reason.PR_STALLED,
    Reason.PUSH_FAILED,
    Reason.PR_NOT_OPENED,
}
_FOR_THE_AGENT_TO_FIX = {PrReason.CI_FAILING, PrReason.CHANGES_REQUESTED, PrReason.MERGE_CONFLICTS}


def part(session: Json, name: str) -> Json:
    """Returns one field of the status, or an empty dict if it has not been written yet."""
    return session.get("status", {}).get(name) or {}


def view(session: Json) -> View:
    axis, pr = part(session, "session") or _BEFORE_THE_FIRST_STATUS, part(session, "pr")
    state, reason = axis["state"], axis["reason"]
    about_to_change = not is_current(session) or _will_take_a_message(session, state, reason)
    need = _need(session, state, reason)
    return View(
        word=display_word(state, reason, pr.get("state", ""), pr.get("reason", "")),
        reason=reason,
        lane=Lane.NEEDS_YOU if need else _lane(state, pr),
        need=need,
        outcome=WaitResult.PENDING if about_to_change else _outcome(session, state, need),
        ended=state in ENDED,
    )


def desired_state(session: Json) -> str:
    return str(session["spec"].get("state", "Running"))


def is_current(session: Json) -> bool:
    """Whether the status describes the latest spec."""
    observed: int = session.get("status", {}).get("observedGeneration", -1)
    return observed >= int(session["metadata"].get("generation", 1))


def has_ended(session: Json) -> bool:
    """Whether the session has ended, counting a kill or a restore that the operator has not seen yet."""
    spec, handled = session["spec"], part(session, "handled")
    killed = spec.get("state") == "Killed"
    restoring = not is_current(session) and asks_for_restore(
        killed=killed,
        was_killed=handled.get("killed", False),
        restores=spec.get("restores", 0),
        handled_restores=handled.get("restores", 0),
    )
    return killed or (view(session).ended and not restoring)


def undelivered(session: Json) -> list[Json]:
    delivered = part(session, "delivered").get("messages", ())
    return [message for message in session["spec"].get("messages", ()) if message["id"] not in delivered]


def escalated(session: Json) -> list[str]:
    """Returns the reactions that have stopped sending to the agent, and still need a person."""
    pr_is_open = part(session, "pr").get("state") == PrState.OPEN
    return [
        name
        for name, record in part(session, "reactions").items()
        if record.get("escalated")
        and (name == Reaction.AGENT_IDLE or (pr_is_open and name in _PULL_REQUEST_REACTIONS))
    ]


def _will_take_a_message(session: Json, state: str, reason: str) -> bool:
    """Whether a message is pending that will reach the agent without a person's help."""
    pending = [
        PendingMessage("answer" in each, each.get("interrupt", False)) for each in undelivered(session)
    ]
    if not pending or state in ENDED:
        return False
    if state not in (SessionState.NEEDS_INPUT, SessionState.STUCK):
        return True  # It is delivered after the present turn at the latest.
    activity = part(session, "activity").get("state")
    is_reachable = activity == ActivityState.BLOCKED or reason in _AGENT_IS_REACHABLE
    is_running = desired_state(session) == "Running"
    return is_running and is_reachable and bool(pending[deliverable_slice(pending, activity)])


def _need(session: Json, state: str, reason: str) -> Need | None:
    if state in ENDED:
        # Killing a session that died is how a person says that they have seen it.
        if reason in FAILED_ENDS and session["spec"].get("state") != "Killed":
            return Need.DIED
        return Need.UNSAVED_WORK if part(session, "workspace").get("state") == WorkspaceState.KEPT else None
    if state == SessionState.NEEDS_INPUT:
        return Need.PERMISSION
    if state == SessionState.STUCK:
        return Need.STUCK
    if escalated(session):
        return Need.ESCALATED
    agent_tries_first = any(record.get("owed") for record in part(session, "reactions").values())
    return _IDLE_NEEDS.get(reason) if state == SessionState.IDLE and not agent_tries_first else None


def _lane(state: str, pr: Json) -> Lane:
    is_open = pr.get("state") == PrState.OPEN
    if (
        is_open
        and pr.get("reason") == PrReason.MERGE_READY
        and state in (SessionState.IDLE, SessionState.DONE)
    ):
        return Lane.READY_TO_MERGE
    if state in ENDED or (state == SessionState.IDLE and pr.get("state") == PrState.MERGED):
        return Lane.ENDED
    if is_open and state == SessionState.IDLE and pr.get("reason") not in _FOR_THE_AGENT_TO_FIX:
        return Lane.IN_REVIEW
    return Lane.WORKING


def _outcome(session: Json, state: str, need: Need | None) -> WaitResult:
    conditions = session["status"].get("conditions", ())
    complete = has_complete_condition((each["type"], each["status"]) for each in conditions)
    if state in ENDED:
        return WaitResult.COMPLETE if complete else WaitResult.FAILED
    if complete and state == SessionState.IDLE:
        return WaitResult.COMPLETE
    return WaitResult.NEEDS_PERSON if need else WaitResult.PENDING
