"""A session's status: its canonical state, and everything else that `decide` must remember."""

from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import Field

from agentsession.domain.base import Model
from agentsession.domain.protocol.conversation import LastDeath, Ledger, PermissionRequest, Short, Work
from agentsession.domain.protocol.link import MAX_MODEL
from agentsession.domain.resources.meta import Condition
from agentsession.domain.resources.schema import keyed_by
from agentsession.domain.states import (
    ENDED,
    STOPPED,
    ActivityState,
    PrReason,
    PrState,
    Reaction,
    Reason,
    RuntimeReason,
    RuntimeState,
    SessionState,
    WorkspaceState,
)

FORMAT = 1


class SessionAxis(Model):
    state: SessionState
    """The canonical state."""
    reason: Reason
    """Why."""
    since: datetime
    """When the state was entered."""
    message: str | None = None
    """The cause in words, and what a person can do."""


class CheckLine(Model):
    name: str
    """The check's name."""
    state: str
    """`passed`, `pending` or `failed`."""
    url: str | None = None
    """Its page."""


class PrAxis(Model):
    state: PrState = PrState.NONE
    """The state on the forge."""
    reason: PrReason = PrReason.NOT_CREATED
    """For an open one, what most stands between it and a merge."""
    number: int | None = None
    """Its number."""
    url: str | None = None
    """Its page."""
    head_sha: str | None = None
    """Its head commit."""
    base: str | None = None
    """Its base branch. A later pull request of the session is opened on it too."""
    since: datetime | None = None
    """When the head commit or the reason last changed."""
    head_since: datetime | None = None
    """When the head commit was first seen."""
    draft: bool | None = None
    """Whether it is a draft."""
    checks: tuple[CheckLine, ...] | None = None
    """The head commit's checks, failed ones first, at most 20."""
    inherited: bool | None = None
    """It was opened for another task on the same branch, so it doesn't show that this one was done."""
    had_checks: bool | None = None
    """Whether any head so far had checks."""
    carries: str | None = None
    """The agent's latest commit that was seen as the head."""
    ended_at_delivery: int | None = None
    """How many deliveries there had been when it was merged or closed."""


class RuntimeAxis(Model):
    state: RuntimeState = RuntimeState.UNKNOWN
    """The state of the pod and the agent's process."""
    reason: RuntimeReason = RuntimeReason.NO_POD
    """Why."""
    since: datetime | None = None
    """When the reason last changed."""
    pod_name: str | None = None
    """The pod's fixed name."""
    pod_uid: str | None = None
    """The latest pod in which the agent was seen alive, or that died."""
    crashes: int = 0
    """Crashes since the last finished turn."""
    revision: str | None = None
    """A digest of the settings that this pod was made from."""
    last_death: LastDeath | None = None
    """How the latest pod died, until the next one has started. Its agent is told."""

    @property
    def stopped(self) -> bool:
        """The operator wants no pod, so the lack of one alarms nobody."""
        return self.reason in STOPPED


class ActivityAxis(Model):
    state: ActivityState
    """What the agent is doing."""
    since: datetime
    """Since when."""
    source: Literal["agent", "operator"] = "agent"
    """Who said so. The operator says only that the agent has exited."""
    blocker: Reason | None = None
    """Why it is blocked."""
    message: str | None = None
    """The blocker in words."""
    request: PermissionRequest | None = None
    """The permission request that waits for an answer."""


class Episode(Model):
    attempts: int = 0
    """Probes in a row with the same evidence."""
    started_at: datetime
    """When the doubt began."""
    last_tick_at: datetime | None = None
    """The latest probe that was counted."""
    evidence_hash: str
    """A digest of the evidence."""


class WorkspaceAxis(Model):
    claim_name: str
    """The PersistentVolumeClaim."""
    branch: str
    """The branch that is pushed."""
    state: WorkspaceState = WorkspaceState.IN_USE
    """`kept` means that it may hold unsaved work, so it is not deleted."""
    unsaved: tuple[str, ...] | None = None
    """What the latest inspection found unsaved."""
    read_request: str | None = None
    """The latest request for a reader pod that was served."""


class ReactionRecord(Model):
    occasion: str | None = None
    """The latest occasion that was acted on."""
    owed: bool = False
    """A message waits for the agent to be ready."""
    attempts: int = 0
    """Messages sent since the budget was armed."""
    with_agent: bool = False
    """The agent has been told, and has not dealt with it yet."""
    since: datetime | None = None
    """Since when the escalation clock has been running."""
    seconds: int = 0
    """What that clock showed when it was last stopped."""
    escalated: bool = False
    """A person was told, and nothing more is sent."""
    head: str | None = None
    """The agent's commit when the latest message was taken."""


class TurnRecord(Model):
    number: int
    """The delivery that began the latest turn."""
    ended_at: datetime | None = None
    """When it was seen finished."""
    stopped_at: datetime | None = None
    """When the agent was seen to stop, while the turn waits for its background work."""
    own_cycles: int | None = None
    """How often the agent went on by itself."""
    answers: Annotated[tuple[Short, ...], Field(max_length=2)] | None = None
    """Digests of the agent's words that went to the pull request."""


class Usage(Model):
    turns: int = 0
    """Turns so far."""
    working_seconds: int = 0
    """Time spent in them."""
    cost_usd: Annotated[str | None, Field(alias="costUSD")] = None
    """Their cost. Absent if the agent reports none."""
    day: date | None = None
    """The latest day (UTC) with a cost."""
    day_cost_usd: Annotated[str | None, Field(alias="dayCostUSD")] = None
    """The cost on that day."""
    model: Annotated[str, Field(max_length=MAX_MODEL)] | None = None
    """The model that answered last, as the agent names it."""


class Result(Model):
    summary: str
    """The agent's last words, truncated."""


class MetDependency(Model):
    name: str
    """The session."""
    summary: str = ""
    """Its agent's last words."""


class Notice(Model):
    id: str
    """Names the notice, so that a retry is known as one."""
    to: Literal["people", "pull-request"]
    """Where it goes."""
    title: str = ""
    """What happened."""
    text: str
    """The rest."""
    since: datetime
    """When it became owed."""


class Handled(Model):
    restores: int = 0
    """The latest `spec.restores` seen."""
    killed: bool = False
    """Whether `spec.state` was last seen as Killed."""
    epoch: int = 0
    """Restores carried out."""
    done_at_turn: int | None = None
    """The turn with which the session was last done. Once restored, it takes a later one to be done again."""


class SessionStatus(Model):
    version: int = FORMAT
    """The format of this status."""
    observed_generation: int = -1
    """The generation that this status describes."""
    session: SessionAxis | None = None
    """The session as a whole."""
    pr: PrAxis = PrAxis()
    """The pull request."""
    runtime: RuntimeAxis = RuntimeAxis()
    """The pod and the agent's process."""
    activity: ActivityAxis | None = None
    """What the agent last reported."""
    detecting: Episode | None = None
    """Present while it is in doubt whether the agent lives."""
    workspace: WorkspaceAxis | None = None
    """The volume and the branch."""
    work: Work | None = None
    """The clone after the latest turn."""
    turn: TurnRecord | None = None
    """The latest turn."""
    delivered: Ledger = Ledger()
    """What has reached the agent."""
    reactions: dict[Reaction, ReactionRecord] = {}
    """What each reaction has done, and what is left of its budget."""
    outbox: tuple[Notice, ...] = ()
    """Notifications and answers that have not been acknowledged yet."""
    usage: Usage | None = None
    """Turns, time and money spent."""
    result: Result | None = None
    """What the agent had to say."""
    dependencies: tuple[MetDependency, ...] = ()
    """The dependencies that have been met."""
    renewed_at_delivery: int | None = None
    """How many deliveries there had been when the conversation was found lost, and a new one begun."""
    renewed_on_same_volume: bool | None = None
    """Whether that conversation still has the files of the earlier one."""
    holds_branch: bool = False
    """No other live session may use the branch."""
    resting_since: datetime | None = None
    """Since when the agent has had nothing to do, while clocks run."""
    handled: Handled = Handled()
    """The requests in `spec` that have been carried out."""
    conditions: Annotated[tuple[Condition, ...], Field(json_schema_extra=keyed_by("type"))] = ()
    """Ready, Reconciling, Stalled and Complete. Pipelines gate on Complete."""

    @property
    def ended(self) -> bool:
        return self.session is not None and self.session.state in ENDED

    @property
    def mid_turn(self) -> bool:
        return self.turn is not None and self.turn.ended_at is None

    @property
    def waits_for_background(self) -> bool:
        """The turn is not over, but the agent has stopped and can take a delivery."""
        return self.turn is not None and self.turn.stopped_at is not None

    @property
    def mid_cycle(self) -> bool:
        """The agent itself is at work, or was cut off."""
        return self.mid_turn and not self.waits_for_background

    @property
    def complete(self) -> bool:
        """For those who read a status. `decide` works it out afresh."""
        return any(each.type == "Complete" and each.status == "True" for each in self.conditions)


class Outcome(Model):
    """How a session ended, kept in an annotation because backups drop `.status`."""

    identity: str
    session: SessionAxis
    pr: PrAxis
    handled: Handled
