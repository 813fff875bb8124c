"""What the operator and a runner say to each other.

The operator dials `ws://POD:LINK_PORT/link` with `Authorization: Bearer TOKEN`, and both ends send JSON text
frames. The runner sends its whole state, at once and after every change, so a lost frame or a dropped
connection loses nothing. Unknown fields are ignored: only a change of meaning raises the version.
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
"""A subagent or a workflow is waited for as long as it works. The wait for anything else has a deadline."""
Amount = Annotated[float, Field(ge=0, le=1e9)]


def token_hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


class Turn(Model):
    number: Annotated[int, Field(ge=0, lt=2**31)]
    """The ledger's count when the turn was asked for."""
    finished: bool = False
    """The agent and all that it started have stopped, and the push was tried. The agent may yet reopen it."""
    waiting: Awaited | None = None
    """The agent has stopped and the push was tried, but this background work is outstanding."""
    own_cycles: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """How often the agent went on by itself, so that each of its stops is known as a new one."""
    summary: Annotated[str, Field(max_length=MAX_SUMMARY)] = ""
    """The agent's last words, once it has stopped."""


class Totals(Model):
    """Since the session began, across pods. Updated when the activity changes, not during a turn."""

    turns: Annotated[int, Field(ge=0, lt=2**31)] = 0
    working_seconds: Amount = 0
    cost_usd: Amount | None = None
    model: Annotated[str, Field(max_length=MAX_MODEL)] | None = None
    """The one that answered last."""


class Guidance(Model):
    """What should hold in the pod. The operator sends it whenever the report shows something else."""

    kind: Literal["guidance"] = "guidance"
    rest: bool = False
    """Pause the turn under way and take no delivery. Once lifted, that turn is continued."""
    merged_head: str = ""
    """A pull request was merged at this commit. Between turns, and before any push, the runner moves the
    commits made after it onto the base branch, and reports it in `Work.merged_head`."""
    base_branch: str | None = None
    """The pull request's base as the forge has it now. Until there is one, the runner keeps its base."""
    background_grace: float | None = None
    """How many seconds a turn waits for a background process."""


class Report(Model):
    protocol: int = PROTOCOL
    starting: StartStage | None = None
    """Set until the agent is up for the first time in this pod. A failed stage is tried again."""
    activity: ActivityState = ActivityState.READY
    """`active` from the moment a delivery is taken until its push was tried; `exited` if the agent died."""
    blocker: Blocker | None = None
    """Why the activity is `blocked`. Any delivery lifts it. `provider_limit` lifts by itself."""
    message: Note = ""
    """The cause of a failed stage, a blocker or an exit, and what to do about it."""
    request: PermissionRequest | None = None
    """Set while `waiting_input`, in later pods too."""
    quiet_seconds: Amount = 0
    """Since the last sign of progress. Progress alone is reported at most every few seconds."""
    briefed: bool = False
    """The conversation has been given the task. False again if it could not be resumed."""
    renewed_at: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    """The ledger's count when a new conversation last took the place of another, on this volume."""
    ledger: Ledger = Ledger()
    turn: Turn | None = None
    work: Work = Work()
    totals: Totals = Totals()
    guidance: Guidance = Guidance()
    """The guidance in force."""


class Delivery(Model):
    """Taken when the agent is `ready` or `blocked`; at other times only an interrupt or an answer is."""

    kind: Literal["delivery"] = "delivery"
    ledger: Ledger
    text: str = ""
    brief: str = ""
    """The instructions and the task. They go before the text, unless the conversation has them already."""
    interrupt: bool = False
    request: str | None = None
    answer: Literal["allow", "deny"] | None = None


Command = Annotated[Delivery | Guidance, Field(discriminator="kind")]


def acknowledges(report: Report, command: Delivery | Guidance) -> bool:
    if isinstance(command, Guidance):
        if report.guidance.background_grace is None:  # A pod from before an upgrade knows neither field.
            command = command.replace(background_grace=None, base_branch=None)
        return report.guidance == command
    return report.ledger.count >= command.ledger.count
