"""The link protocol: the messages that the operator and a runner exchange.

The operator connects to `ws://POD:LINK_PORT/link` with `Authorization: Bearer TOKEN`, and both ends send JSON
text frames. The operator sends commands (`Delivery` and `Guidance`). The runner sends a `Report` with its
whole state, on connecting and after every change, so a lost frame or a dropped connection loses nothing.

Unknown fields are ignored. Raise PROTOCOL only when the meaning of a field changes.
"""

import hashlib
from typing import Annotated, Literal

from pydantic import Field

from agentsession.domain.base import Model
from agentsession.domain.protocol.conversation import MAX_SUMMARY, Ledger, Note, PermissionRequest, Work
from agentsession.domain.states import ActivityState, Reason

PROTOCOL = 1
PATH = "/link"
MAX_REPORT_BYTES = 128 * 1024
MAX_COMMAND_BYTES = 4 * 1024 * 1024
MAX_MODEL = 200

StartStage = Literal[
    Reason.CLONING,
    Reason.CLONE_FAILED,
    Reason.REPOSITORY_CHANGED,
    Reason.SETUP,
    Reason.SETUP_FAILED,
    Reason.AGENT_STARTING,
    Reason.START_FAILED,
    Reason.DISK_FULL,
]
Blocker = Literal[
    Reason.LIMIT_REACHED,
    Reason.AUTH_REJECTED,
    Reason.ACCESS_DENIED,
    Reason.CREDIT_EXHAUSTED,
    Reason.REQUEST_TOO_LARGE,
    Reason.PROVIDER_LIMIT,
    Reason.DISK_FULL,
    Reason.TURN_CUT_OFF,
    Reason.AGENT_ERROR,
]
Awaited = Literal["subagent", "process"]
"""The background work that a turn waits for. A subagent or a workflow is a `subagent`, and is awaited for as
long as it works. Anything else is a `process`, and the wait for it has a timeout."""
Amount = Annotated[float, Field(ge=0, le=1e9)]


def token_hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


class Turn(Model):
    """The runner's latest turn."""

    number: Annotated[int, Field(ge=0, lt=2**31)]
    """The `Ledger.count` of the delivery that started the turn."""
    finished: bool = False
    """Whether the agent and its background work have stopped, and the runner has tried to push. It becomes
    false again if the agent resumes by itself."""
    waiting: Awaited | None = None
    """Set if the agent has stopped and the runner has tried to push, but background work is still running."""
    own_cycles: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """How often the agent resumed by itself in this turn. It lets the operator tell one stop from the
    next."""
    summary: Annotated[str, Field(max_length=MAX_SUMMARY)] = ""
    """The agent's final message. Empty until the agent has stopped."""


class Totals(Model):
    """The session's usage over all of its pods.

    A report's totals are updated only when the activity or the turn changes, not while the agent works.
    """

    turns: Annotated[int, Field(ge=0, lt=2**31)] = 0
    working_seconds: Amount = 0
    cost_usd: Amount | None = None
    """None if the agent reports no cost."""
    model: Annotated[str, Field(max_length=MAX_MODEL)] | None = None
    """The model that answered last."""


class Guidance(Model):
    """The desired state of the runner. The operator sends it whenever `Report.guidance` differs from it."""

    kind: Literal["guidance"] = "guidance"
    paused: Annotated[bool, Field(alias="rest")] = False
    """While true, the runner pauses the current turn and accepts no delivery. Afterwards the turn
    continues."""
    merged_head: str = ""
    """The commit at which the pull request was merged, if it was. The runner moves any later commits onto the
    base branch, between turns and before any push. It then reports this commit in `Work.merged_head`."""
    base_branch: str | None = None
    """The pull request's current base on the forge. If None, the runner keeps the base that it has."""
    background_grace: float | None = None
    """How many seconds a turn waits for a background process."""


class Report(Model):
    """The runner's whole state."""

    protocol: int = PROTOCOL
    starting: StartStage | None = None
    """The startup stage, or None once the agent has started in this pod. A failed stage is retried."""
    activity: ActivityState = ActivityState.READY
    """It is `active` from when a delivery is accepted until the runner has tried to push the result, and
    `exited` if the agent has died."""
    blocker: Blocker | None = None
    """Why the activity is `blocked`. Any delivery clears it, and `provider_limit` also clears by itself."""
    message: Note = ""
    """Explains a failed startup stage, a blocker or an exit, and says what to do about it."""
    request: PermissionRequest | None = None
    """The permission request, while the activity is `waiting_input`. It is still reported by a later pod."""
    quiet_seconds: Amount = 0
    """Seconds since the last sign of progress. Progress alone causes a report at most every few seconds."""
    briefed: bool = False
    """Whether the conversation has been given the task. It is false again in a new conversation."""
    renewed_at: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    """The `Ledger.count` at which a new conversation last replaced an earlier one on this volume."""
    ledger: Ledger = Ledger()
    turn: Turn | None = None
    work: Work = Work()
    totals: Totals = Totals()
    guidance: Guidance = Guidance()
    """The guidance that the runner has applied."""


class Delivery(Model):
    """Text for the agent, or the answer to its permission request.

    The runner accepts a delivery while the agent is `ready` or `blocked`. At other times it accepts only an
    interrupt or an answer.
    """

    kind: Literal["delivery"] = "delivery"
    ledger: Ledger
    """The ledger as it will be once this delivery is accepted."""
    text: str = ""
    brief: str = ""
    """The project's instructions and the task. The runner puts them before `text`, unless the conversation
    already has them."""
    interrupt: bool = False
    """Whether to cancel the current turn first."""
    request: str | None = None
    """The id of the permission request that `answer` is for."""
    answer: Literal["allow", "deny"] | None = None


Command = Annotated[Delivery | Guidance, Field(discriminator="kind")]


def acknowledges(report: Report, command: Delivery | Guidance) -> bool:
    """Returns whether the report shows that the runner has applied the command."""
    if isinstance(command, Guidance):
        # A runner from an older release doesn't know these two fields, so it can't report them back.
        if report.guidance.background_grace is None:
            command = command.replace(background_grace=None, base_branch=None)
        return report.guidance == command
    return report.ledger.count >= command.ledger.count
