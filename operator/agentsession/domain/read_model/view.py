"""The one read model: what the CLI, the board and the metrics say about a session.

It reads a session as plain JSON, because importing the models takes longer than listing a fleet.
"""

from enum import StrEnum, auto
from typing import Any, NamedTuple

from agentsession.domain.read_model.display import display_word
from agentsession.domain.states import (
    ENDED,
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
    """In the order in which they deserve a person's attention."""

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
    """What someone who waits for the session is told."""

    PENDING = auto()
    COMPLETE = auto()
    FAILED = auto()
    NEEDS_PERSON = auto()


class View(NamedTuple):
    word: str
    reason: str
    lane: Lane
    need: Need | None
    outcome: WaitResult
    ended: bool


_UNSEEN = {"state": SessionState.NOT_STARTED, "reason": Reason.SPAWN_REQUESTED}
_DEATHS = {Reason.RUNTIME_LOST, Reason.AGENT_PROCESS_EXITED, Reason.ERROR_IN_PROCESS}
_IDLE_NEEDS: dict[str, Need] = {
    Reason.NO_CHANGES: Need.NO_CHANGES,
    Reason.PR_CLOSED: Need.PR_CLOSED,
    Reason.PUSH_FAILED: Need.PUSH_FAILED,
}
_ABOUT_THE_PULL_REQUEST = {
    Reaction.CI_FAILED,
    Reaction.CHANGES_REQUESTED,
    Reaction.BOT_COMMENTS,
    Reaction.MERGE_CONFLICTS,
}
_WITH_THE_AGENT = {PrReason.CI_FAILING, PrReason.CHANGES_REQUESTED, PrReason.MERGE_CONFLICTS}


def part(session: Json, name: str) -> Json:
    """A part of the status. One that has not been written yet is empty."""
    return session.get("status", {}).get(name) or {}


def view(session: Json) -> View:
    axis, pr = part(session, "session") or _UNSEEN, part(session, "pr")
    state, reason = axis["state"], axis["reason"]
    in_hand = not is_current(session) or _is_about_to_hear(session, state)
    need = _need(session, state, reason)
    return View(
        word=display_word(state, reason, pr.get("state", ""), pr.get("reason", "")),
        reason=reason,
        lane=Lane.NEEDS_YOU if need else _lane(state, pr),
        need=need,
        outcome=WaitResult.PENDING if in_hand else _outcome(session, state, need),
        ended=state in ENDED,
    )


def is_current(session: Json) -> bool:
    """Whether the status describes the latest spec."""
    observed: int = session.get("status", {}).get("observedGeneration", -1)
    return observed >= int(session["metadata"].get("generation", 1))


def has_ended(session: Json) -> bool:
    """Counts a kill or a restore that the operator has yet to see."""
    spec, handled = session["spec"], part(session, "handled")
    if spec.get("state") == "Killed":
        return True
    restoring = handled.get("killed") or spec.get("restores", 0) > handled.get("restores", 0)
    return view(session).ended and (is_current(session) or not restoring)


def undelivered(session: Json) -> list[Json]:
    delivered = part(session, "delivered").get("messages", ())
    return [message for message in session["spec"].get("messages", ()) if message["id"] not in delivered]


def escalated(session: Json) -> list[str]:
    """The reactions that gave up on the agent and told a person."""
    pr_is_open = part(session, "pr").get("state") == PrState.OPEN
    return [
        name
        for name, record in part(session, "reactions").items()
        if record.get("escalated")
        and (name == Reaction.AGENT_IDLE or (pr_is_open and name in _ABOUT_THE_PULL_REQUEST))
    ]


def _is_about_to_hear(session: Json, state: str) -> bool:
    """Whether a message is on its way that the agent can take as things stand."""
    waiting = undelivered(session)
    if not waiting or state in ENDED:
        return False
    if state not in (SessionState.NEEDS_INPUT, SessionState.STUCK):
        return True
    if session["spec"].get("state", "Running") != "Running":
        return False
    if state == SessionState.NEEDS_INPUT or part(session, "session")["reason"] == Reason.NO_PROGRESS:
        return any(message.get("interrupt") or "answer" in message for message in waiting)
    blocked = part(session, "activity").get("state") == ActivityState.BLOCKED
    return bool(blocked or part(session, "session")["reason"] in (Reason.LIMIT_REACHED, Reason.PR_STALLED))


def _need(session: Json, state: str, reason: str) -> Need | None:
    if state in ENDED:
        # Killing a session that died is how a person says that they have seen it.
        if reason in _DEATHS and session["spec"].get("state") != "Killed":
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
    if is_open and state == SessionState.IDLE and pr.get("reason") not in _WITH_THE_AGENT:
        return Lane.IN_REVIEW
    return Lane.WORKING


def _outcome(session: Json, state: str, need: Need | None) -> WaitResult:
    conditions = session["status"].get("conditions", ())
    complete = any(each["type"] == "Complete" and each["status"] == "True" for each in conditions)
    if state in ENDED:
        return WaitResult.COMPLETE if complete else WaitResult.FAILED
    if complete and state == SessionState.IDLE:
        return WaitResult.COMPLETE
    return WaitResult.NEEDS_PERSON if need else WaitResult.PENDING


class Advice(NamedTuple):
    text: str
    commands: tuple[str, ...] = ()
    """Arguments for `kubectl agent`, in which `{}` stands for the session's name."""


_SEND = 'send {} "..."'
_FOR_A_NEED = {
    Need.PERMISSION: Advice("Allow or deny what the agent asks.", ("answer {} allow", "answer {} deny")),
    Need.STUCK: Advice("Read how it got here, then tell the agent how to go on.", ("logs {}", _SEND)),
    Need.ESCALATED: Advice(
        "The agent could not mend this alone. Give it a hint, or step in.", (_SEND, "shell {}")
    ),
    Need.NO_CHANGES: Advice(
        "The agent changed nothing. Answer its last words, or end it.", (_SEND, "kill {}")
    ),
    Need.PR_CLOSED: Advice("Its pull request was closed. Say what to change, or end it.", (_SEND, "kill {}")),
    Need.PUSH_FAILED: Advice(
        "Its commits are not pushed. Check the project's credential.", ("doctor", "logs {}")
    ),
    Need.DIED: Advice("Mend the cause and restore it, or kill it to dismiss it.", ("restore {}", "kill {}")),
    Need.UNSAVED_WORK: Advice(
        "Its workspace may hold unsaved work. Restore it to save that, or discard it.",
        ("diff {}", "restore {}", "cleanup --discard {}"),
    ),
}
_NOT_STARTING = Advice("Mend the cause. The operator keeps trying.", ("doctor",))
_START_AGAIN = Advice("This session cannot start as it is. Mend the project, or run a new one.", ("kill {}",))
_FOR_A_REASON: dict[str, Advice] = {
    Reason.SUSPENDED: Advice("It rests until it is resumed.", ("resume {}",)),
    Reason.HELD: Advice(
        "A person is working in its workspace. If they have left, resume it.", ("resume {}",)
    ),
    Reason.PROJECT_MISSING: Advice("It starts once its project exists.", ("init",)),
    Reason.AWAITING_DEPENDENCY: Advice("It starts once the sessions that it depends on are complete."),
    Reason.DEPENDENCY_FAILED: Advice(
        "Restore the session that it depends on, or end this one.", ("kill {}",)
    ),
    Reason.BRANCH_REFUSED: _START_AGAIN,
    Reason.FORGE_REQUIRED: _START_AGAIN,
    Reason.NO_PROGRESS: Advice(
        "Cancel the turn and redirect the agent.", ("logs {}", f"{_SEND} --interrupt")
    ),
    Reason.LIMIT_REACHED: Advice("Nothing is lost. A message arms the limits again.", (_SEND,)),
    Reason.AUTH_REJECTED: Advice("Mend the agent's Secret. The turn then goes on.", ("doctor",)),
    Reason.ACCESS_DENIED: Advice(
        "Have the proxy or the provider allow the request, then send a message.", (_SEND,)
    ),
    Reason.CREDIT_EXHAUSTED: Advice("Add credit at the model's provider, then send a message.", (_SEND,)),
    Reason.REQUEST_TOO_LARGE: Advice("A message starts a new conversation, on the same files.", (_SEND,)),
    Reason.PROVIDER_LIMIT: Advice("Nothing is needed from you. The turn is tried again.", ("logs {} -f",)),
    Reason.PUSH_FAILED: _FOR_A_NEED[Need.PUSH_FAILED],
    Reason.PR_STALLED: Advice("Its checks have not finished. Look at them on the forge."),
    Reason.PROBE_FAILURE: Advice("The operator cannot reach the pod. It recovers by itself once it can."),
    Reason.NODE_UNREACHABLE: Advice("Bring the node back, or delete it. The session then goes on."),
}
_RECLAIMED = Advice(
    "It has ended, and its workspace is reclaimed. Restoring it starts a new conversation from the task and "
    "the pushed branch.",
    ("restore {}",),
)
_FOR_A_LANE = {
    Lane.WORKING: Advice("Nothing is needed from you.", ("logs {} -f",)),
    Lane.IN_REVIEW: Advice("Review the pull request. Comments go to the agent.", ("diff {}",)),
    Lane.READY_TO_MERGE: Advice("Merge the pull request.", ("diff {}",)),
    Lane.ENDED: Advice("It has ended. Restoring it reopens the conversation.", ("restore {}",)),
}


def advice(session: Json) -> Advice:
    """What a person can do next."""
    seen = view(session)
    if "session" not in session.get("status", {}):
        return Advice("The operator has not seen it yet. If that lasts, check the install.", ("doctor",))
    if session["spec"].get("state") == "Suspended" and not seen.ended:
        return _FOR_A_REASON[Reason.SUSPENDED]
    if seen.need in (None, Need.STUCK) and seen.reason in _FOR_A_REASON:
        return _FOR_A_REASON[seen.reason]
    if seen.need == Need.STUCK and part(session, "activity").get("state") != ActivityState.BLOCKED:
        return _NOT_STARTING
    if seen.need:
        return _FOR_A_NEED[seen.need]
    if seen.lane == Lane.ENDED and not seen.ended:
        return Advice("It is merged, and ends by itself. A message asks for more.", (_SEND,))
    if seen.ended and part(session, "workspace").get("state") == WorkspaceState.RECLAIMED:
        return _RECLAIMED
    return _FOR_A_LANE[seen.lane]
