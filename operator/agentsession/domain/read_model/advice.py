"""Tells a person what they can do next about a session, and with which commands."""

from typing import NamedTuple

from agentsession.domain.read_model.steering import is_workspace_reclaimed
from agentsession.domain.read_model.view import Json, Lane, Need, part, view
from agentsession.domain.states import ActivityState, Reason


class Advice(NamedTuple):
    text: str
    commands: tuple[str, ...] = ()
    """Arguments for `kubectl agent`, in which `{}` stands for the session's name."""


_SEND = 'send {} "..."'
_FOR_A_NEED = {
    Need.PERMISSION: Advice("Allow or deny what the agent asks.", ("answer {} allow", "answer {} deny")),
    Need.STUCK: Advice("Read its log, then tell the agent how to continue.", ("logs {}", _SEND)),
    Need.ESCALATED: Advice(
        "The agent could not fix this alone. Send it a hint, or fix it yourself.", (_SEND, "shell {}")
    ),
    Need.NO_CHANGES: Advice(
        "The agent changed nothing. Reply to its last message, or kill the session.", (_SEND, "kill {}")
    ),
    Need.PR_CLOSED: Advice(
        "Its pull request was closed. Say what to change, or kill the session.", (_SEND, "kill {}")
    ),
    Need.PUSH_FAILED: Advice(
        "Its commits are not pushed. Check the project's credential.", ("doctor", "logs {}")
    ),
    Need.DIED: Advice(
        "Fix the cause and restore the session, or kill it to dismiss this.", ("restore {}", "kill {}")
    ),
    Need.UNSAVED_WORK: Advice(
        "Its workspace may hold unsaved work. Restore the session to save the work, or discard it.",
        ("diff {}", "restore {}", "cleanup --discard {}"),
    ),
}
_NOT_STARTING = Advice("Fix the cause. The operator keeps trying.", ("doctor",))
_START_AGAIN = Advice(
    "This session cannot start as it is. Fix the project, or run a new session.", ("kill {}",)
)
_FOR_A_REASON: dict[str, Advice] = {
    Reason.SUSPENDED: Advice("It is suspended until you resume it.", ("resume {}",)),
    Reason.HELD: Advice(
        "A person is working in its workspace. If they have left, resume it.", ("resume {}",)
    ),
    Reason.PROJECT_MISSING: Advice("It starts once its project exists.", ("init",)),
    Reason.AWAITING_DEPENDENCY: Advice("It starts once the sessions that it depends on are complete."),
    Reason.DEPENDENCY_FAILED: Advice(
        "Restore the session that it depends on, or kill this one.", ("kill {}",)
    ),
    Reason.BRANCH_REFUSED: _START_AGAIN,
    Reason.FORGE_REQUIRED: _START_AGAIN,
    Reason.NO_PROGRESS: Advice(
        "Cancel the turn and redirect the agent.", ("logs {}", f"{_SEND} --interrupt")
    ),
    Reason.LIMIT_REACHED: Advice("Nothing is lost. A message resets the limits.", (_SEND,)),
    Reason.AUTH_REJECTED: Advice("Fix the agent's Secret. The turn then continues.", ("doctor",)),
    Reason.ACCESS_DENIED: Advice(
        "Have the proxy or the provider allow the request, then send a message.", (_SEND,)
    ),
    Reason.CREDIT_EXHAUSTED: Advice("Add credit at the model's provider, then send a message.", (_SEND,)),
    Reason.REQUEST_TOO_LARGE: Advice("A message starts a new conversation, on the same files.", (_SEND,)),
    Reason.PROVIDER_LIMIT: Advice("Nothing is needed from you. The turn is tried again.", ("logs {} -f",)),
    Reason.PUSH_FAILED: _FOR_A_NEED[Need.PUSH_FAILED],
    Reason.PR_STALLED: Advice("Its checks have not finished. Look at them on the forge."),
    Reason.PROBE_FAILURE: Advice("The operator cannot reach the pod. It recovers by itself once it can."),
    Reason.NODE_UNREACHABLE: Advice("Bring the node back, or delete it. The session then continues."),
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
    """Returns the advice that fits the session best."""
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
    if seen.ended and is_workspace_reclaimed(session):
        return _RECLAIMED
    return _FOR_A_LANE[seen.lane]
