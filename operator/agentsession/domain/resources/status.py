"""A session's status: its canonical state, and everything else that `decide` must remember."""

from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import Field

from agentsession.domain.base import Model
from agentsession.domain.protocol.conversation import LastDeath, Ledger, PermissionRequest, Short, Work
from agentsession.domain.protocol.link import MAX_MODEL
from agentsession.domain.resources.meta import Condition
from agentsession.domain.resources.schema import keyed_by
from agentsession.domain.session_rules import has_complete_condition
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
    """The state of the session. `done` and `terminated` mean that it has ended. `needs_input` and `stuck`
    usually need a person. `detecting` means that the operator is checking whether the agent is alive."""
    reason: Reason
    """Why the session is in its state. docs/lifecycle.md explains each reason and what to do about it."""
    since: datetime
    """When the session entered its current state."""
    message: str | None = None
    """An explanation of the session's reason, and what a person can do about it."""


class CheckLine(Model):
    name: str
    """The name of the check."""
    state: str
    """The state of the check's newest run: `passed`, `pending` or `failed`."""
    url: str | None = None
    """The URL of the check's web page."""


class PrAxis(Model):
    state: PrState = PrState.NONE
    """The state of the pull request on the forge, or `none` if the session has no pull request."""
    reason: PrReason = PrReason.NOT_CREATED
    """The detail of the pull request's state. For an open one it is the main obstacle to a merge, or
    `merge_ready` if there is none."""
    number: int | None = None
    """The number of the pull request."""
    url: str | None = None
    """The URL of the pull request's web page."""
    head_sha: str | None = None
    """The SHA of the pull request's head commit."""
    base: str | None = None
    """The pull request's base branch, as the forge last reported it. If the session opens another pull
    request, that one targets this branch too."""
    since: datetime | None = None
    """When the pull request's head commit, reason or checks last changed."""
    head_since: datetime | None = None
    """When the operator first saw the pull request's current head commit."""
    draft: bool | None = None
    """Whether the pull request is a draft."""
    checks: tuple[CheckLine, ...] | None = None
    """Up to 20 checks of the pull request's head commit, failed ones first."""
    inherited: bool | None = None
    """True if the pull request was opened for another task on the same branch. Its existence then does not
    mean that this session's task was done."""
    had_checks: bool | None = None
    """Whether any head commit of the pull request has had checks. If so, a head commit without checks counts
    as pending."""
    carries: str | None = None
    """The SHA of the agent's latest commit that was seen as the pull request's head. If it differs from
    `work.head`, the pull request has not shown the agent's newest work yet."""
    ended_at_delivery: int | None = None
    """The value of `delivered.count` when the pull request was merged or closed. A higher count means that
    the agent has been asked for more since then."""


class RuntimeAxis(Model):
    state: RuntimeState = RuntimeState.UNKNOWN
    """Whether the session's pod and the agent's process in it are alive."""
    reason: RuntimeReason = RuntimeReason.NO_POD
    """Why the pod and the agent's process are in this state, such as `hibernated` or `out_of_memory`."""
    since: datetime | None = None
    """When `runtime.reason` last changed."""
    pod_name: str | None = None
    """The name of the session's pod. Every pod of the session has this same name."""
    pod_uid: str | None = None
    """The UID of the latest pod in which the agent was seen alive, or which was seen to die."""
    crashes: int = 0
    """How often the agent has crashed since its last finished turn. Above the project's `limits.relaunches`,
    the session is terminated."""
    revision: str | None = None
    """A digest of the project's settings and Secrets that the latest pod was made from. If they have changed,
    the pod is replaced before the next turn."""
    last_death: LastDeath | None = None
    """How the previous pod died. It is kept until the next pod has started, so that the agent can be told."""

    @property
    def stopped(self) -> bool:
        """Whether the operator wants no pod, in which case a missing pod is not a failure."""
        return self.reason in STOPPED


class ActivityAxis(Model):
    state: ActivityState
    """What the agent is doing. `active` is working, and `ready` is waiting for a message. `idle` has been
    ready for the project's `timing.idleAfter`. `waiting_input` needs a permission, `blocked` cannot continue,
    and `exited` is not running."""
    since: datetime
    """When the agent entered its current activity state."""
    source: Literal["agent", "operator"] = "agent"
    """Who reported the activity: the agent's pod, or the operator when it marks the agent as `exited`."""
    blocker: Reason | None = None
    """The reason why the agent is `blocked`, such as `auth_rejected`."""
    message: str | None = None
    """An explanation of why the agent is `blocked`, and what to do about it."""
    request: PermissionRequest | None = None
    """The permission request that the agent is waiting on, while it is `waiting_input`."""


class Episode(Model):
    attempts: int = 0
    """How many probes in a row, one every `probeEvery`, have failed in the same way. At 3,
    the session becomes `stuck`."""
    started_at: datetime
    """When the operator began to doubt that the agent is alive. After 5 minutes of doubt, the session becomes
    `stuck`."""
    last_tick_at: datetime | None = None
    """The time of the latest probe that was counted in `attempts`."""
    evidence_hash: str
    """A digest of how the latest probe failed. When it changes, `attempts` starts again from 0."""


class WorkspaceAxis(Model):
    claim_name: str
    """The name of the session's PersistentVolumeClaim."""
    branch: str
    """The branch that the agent's commits are pushed to."""
    state: WorkspaceState = WorkspaceState.IN_USE
    """The state of the volume. It is `in_use` while the session is live, `retained` for the project's
    `workspace.retainFor` after that, and `reclaimed` once deleted. `kept` means that it may hold unsaved
    work, so it is not deleted."""
    unsaved: tuple[str, ...] | None = None
    """The unsaved work that the latest inspection found on the volume, or why that inspection failed."""
    read_request: str | None = None
    """The last value of the annotation `agentsession.dev/read` for which a reader pod was started. The CLI
    uses such a pod to read the transcript and the diff."""


class ReactionRecord(Model):
    occasion: str | None = None
    """Identifies the last event that the reaction acted on, such as one set of failed checks, so that the
    same event is not taken for a new one."""
    owed: bool = False
    """Whether the reaction has a message to send as soon as the agent can take one."""
    attempts: int = 0
    """How many messages the reaction has sent to the agent. It is reset when the problem is fixed, and by a
    person's message or a restore."""
    with_agent: bool = False
    """Whether the agent has been told and the problem still shows, so that `escalateAfter` runs."""
    since: datetime | None = None
    """When the reaction's `escalateAfter` timer was last started. Absent while the timer is paused."""
    seconds: int = 0
    """How many seconds the reaction's `escalateAfter` timer had counted when it was last paused."""
    escalated: bool = False
    """Whether the reaction has run out of attempts or time. If so, people were notified and it sends the
    agent nothing more."""
    head: str | None = None
    """The head of the agent's branch when it received the reaction's latest message. It shows whether the
    agent has committed since."""


class TurnRecord(Model):
    number: int
    """Identifies the turn: it is the value of `delivered.count` for the delivery that started it."""
    ended_at: datetime | None = None
    """When the operator saw the turn finish. Absent while the turn is in progress."""
    stopped_at: datetime | None = None
    """When the operator saw the agent stop. Present only while the turn waits for the agent's background
    work."""
    own_cycles: int | None = None
    """How often the agent resumed by itself during the turn, as it does when its background work ends."""
    answers: Annotated[tuple[Short, ...], Field(max_length=2)] | None = None
    """Digests of the agent's replies in this turn that were posted on the pull request, so that none is
    posted twice."""


class Usage(Model):
    turns: int = 0
    """How many turns the session has started."""
    working_seconds: int = 0
    """How many seconds the agent has worked, over all of the session's turns."""
    cost_usd: Annotated[str | None, Field(alias="costUSD")] = None
    """The session's total cost in US dollars, as the agent estimates it. Absent if the agent reports no
    cost."""
    day: date | None = None
    """The latest day (UTC) on which the session's cost rose."""
    day_cost_usd: Annotated[str | None, Field(alias="dayCostUSD")] = None
    """The session's cost in US dollars on `day`. It counts towards the project's `limits.dailyCostUSD`."""
    model: Annotated[str, Field(max_length=MAX_MODEL)] | None = None
    """The model that answered last, by the name that the agent reports."""


class Result(Model):
    summary: str
    """The agent's final message from the last time that it stopped, truncated if it is long."""


class MetDependency(Model):
    name: str
    """The name of the session that this one depended on."""
    summary: str = ""
    """The final message of that dependency's agent. It is passed to this session's agent with the task."""


class Notice(Model):
    id: str
    """Identifies the notice, so that a retry is not taken for a new notice."""
    to: Literal["people", "pull-request"]
    """Where the notice goes: to the project's notification URLs (`people`), or into a comment on the pull
    request (`pull-request`)."""
    title: str = ""
    """The title of a notification, which says what happened. A pull request comment has none."""
    text: str
    """The body of the notification or pull request comment."""
    since: datetime
    """When the notice was added to the outbox."""


class Handled(Model):
    restores: int = 0
    """The value of `spec.restores` that the operator last saw. A higher value reopens an ended session."""
    killed: bool = False
    """Whether `spec.state` was `Killed` when the operator last saw it. Changing it from `Killed` reopens the
    session."""
    epoch: int = 0
    """How many times the session has been restored. Each restore resets its limits."""
    done_at_turn: int | None = None
    """The `turn.number` at which the session last became `done`. After a restore, only a later turn can make
    it `done` again."""


class SessionStatus(Model):
    version: int = FORMAT
    """The version of this status's format. An operator does not change a session whose status has a newer
    format than it knows."""
    observed_generation: int = -1
    """The `metadata.generation` that this status was computed from, or -1 if there is no status yet."""
    session: SessionAxis | None = None
    """The overall state of the session, and the reason for it."""
    pr: PrAxis = PrAxis()
    """The session's pull request, as the forge last reported it."""
    runtime: RuntimeAxis = RuntimeAxis()
    """The state of the session's pod and of the agent's process."""
    activity: ActivityAxis | None = None
    """What the agent is doing, as it last reported."""
    detecting: Episode | None = None
    """The record of failed probes. Present while the agent may be dead, or awaits its relaunch."""
    workspace: WorkspaceAxis | None = None
    """The session's volume and branch."""
    work: Work | None = None
    """The state of the agent's git clone after the latest turn: its commits, and whether they are pushed."""
    turn: TurnRecord | None = None
    """The latest turn. A turn is the agent's work on the task, on a message, or on a reaction such as a
    failed check."""
    delivered: Ledger = Ledger()
    """The record of what has been delivered to the agent, so that nothing is delivered twice."""
    reactions: dict[Reaction, ReactionRecord] = {}
    """The state of each reaction, such as `ci-failed`: what it last acted on, and the attempts and time that
    it has used."""
    outbox: tuple[Notice, ...] = ()
    """The notifications and pull request comments that have not been delivered yet. The newest 20 are
    kept."""
    usage: Usage | None = None
    """The turns, working time and cost of the session, over all of its pods."""
    result: Result | None = None
    """What the agent said when it last stopped."""
    dependencies: tuple[MetDependency, ...] = ()
    """The sessions in `spec.dependsOn` that have completed. They stay here even if they are deleted."""
    renewed_at_delivery: int | None = None
    """The value of `delivered.count` when the agent's conversation was last found to be lost, and a new one
    was started."""
    renewed_on_same_volume: bool | None = None
    """Whether the conversation that replaced a lost one has the same files. If false, it started from the
    pushed branch."""
    holds_branch: bool = False
    """Whether this session has reserved its branch. Other sessions that name the same branch wait until this
    one ends."""
    resting_since: datetime | None = None
    """When the agent last ran out of things to do. The project's `timing.hibernateAfter` and
    `timing.endAfter` count from this time. Absent while the session is working, paused or ended."""
    handled: Handled = Handled()
    """The kill and restore requests in `spec` that the operator has seen, so that it acts on each only
    once."""
    conditions: Annotated[tuple[Condition, ...], Field(json_schema_extra=keyed_by("type"))] = ()
    """The conditions `Ready`, `Reconciling`, `Stalled` and `Complete`. A pipeline should wait for
    `Complete`."""

    @property
    def ended(self) -> bool:
        return self.session is not None and self.session.state in ENDED

    @property
    def mid_turn(self) -> bool:
        return self.turn is not None and self.turn.ended_at is None

    @property
    def waits_for_background(self) -> bool:
        """Whether the turn is only waiting for background work. The agent can then take a delivery."""
        return self.turn is not None and self.turn.stopped_at is not None

    @property
    def mid_cycle(self) -> bool:
        """Whether the agent itself is working on the turn, or was interrupted while it was."""
        return self.mid_turn and not self.waits_for_background

    @property
    def complete(self) -> bool:
        """Whether the stored `Complete` condition is true. `decide` recomputes it for its own session."""
        return has_complete_condition((each.type, each.status) for each in self.conditions)


class Outcome(Model):
    """How a session ended. It is kept in an annotation, because backups drop `.status`."""

    identity: str
    """The identity of the session that ended. An annotation that was copied to another session is ignored."""
    session: SessionAxis
    pr: PrAxis
    handled: Handled
