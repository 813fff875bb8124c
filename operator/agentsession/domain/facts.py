"""Facts: what the operator last observed, for `decide`. None means unknown or absent, never a guess."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from enum import StrEnum, auto
from typing import NamedTuple

from agentsession.domain.forge import PullRequest
from agentsession.domain.protocol.link import Report
from agentsession.domain.resources.claim import Placement, Retention
from agentsession.domain.resources.project import ProjectSpec
from agentsession.domain.states import Reason, RuntimeReason


class Cause(NamedTuple):
    """Why a session is in a state: the reason for programs, and the message for people."""

    reason: Reason
    message: str | None = None


class Role(StrEnum):
    """What a pod is for."""

    AGENT = auto()
    INSPECTION = auto()
    READER = auto()


@dataclass(frozen=True, slots=True)
class Death:
    """Why a pod's containers have ended, according to the kubelet."""

    reason: RuntimeReason
    message: str = ""


STOPPED_FROM_OUTSIDE = Death(RuntimeReason.DISRUPTED, "The pod was stopped from outside")


@dataclass(frozen=True, slots=True)
class Pod:
    name: str
    uid: str
    role: Role
    created_at: datetime
    version: int = 0
    serves: str = ""
    """The UID of the session that an agent works for, or of the claim that is inspected or read."""
    revision: str = ""
    """A digest of the project's settings that the pod was made from."""
    install: str = ""
    """A digest of the operator's settings that the pod was made from."""
    request: str = ""
    """Names the request that a reader or an inspection was started for."""
    address: str | None = None
    nonce: str = ""
    """The random value from which the token for this pod's link is derived."""
    node: str | None = None
    node_lost: bool = False
    stopping: bool = False
    obstacle: Cause | None = None
    """Why its containers are not running yet."""
    death: Death | None = None
    unsaved: tuple[str, ...] | None = None
    """The unsaved work that an inspection found. None unless the inspection has finished."""


@dataclass(frozen=True, slots=True)
class Claim:
    """A session's PersistentVolumeClaim."""

    name: str
    uid: str
    version: int = 0
    size: int = 0
    """The requested size, in bytes."""
    blank: bool = False
    """The claim has never had a volume, so it can hold no work."""
    pristine: bool = False
    """No agent has been given a message on this volume, so `setup.once` may be trusted with its Secret."""
    terminating: bool = False
    placement: Placement | None = None
    retention: Retention | None = None
    cleanup_request: str | None = None

    @property
    def asked_class(self) -> str | None:
        """The storage class that the project asked for when the claim was made."""
        return self.placement.storage_class_name if self.placement else None


@dataclass(frozen=True, slots=True)
class Link:
    """The state of the link to one pod's runner."""

    pod_uid: str
    report: Report | None = None
    """The runner's latest report, even if the link has since gone down."""
    progress_at: datetime | None = None
    """When the runner last saw a sign of progress."""
    error: str | None = None
    """Why the link is down."""


class PodRead(StrEnum):
    """Why a direct read of a pod returned none."""

    GONE = auto()
    FAILED = auto()


@dataclass(frozen=True, slots=True)
class ForgeRead:
    """One read of a session's pull request."""

    pull_request: PullRequest | None
    began_at: datetime
    ended_at: datetime
    asked_for: int | None = None
    """The number that was looked up. None if the lookup was by branch."""
    may_be_cached: bool = False
    """Details that showed no sign of change, such as who has write access, may have come from a cache."""


@dataclass(frozen=True, slots=True)
class Refusal:
    """Why the API server would not create a claim or a pod."""

    cause: Cause
    permanent: bool = False
    """The manifest is invalid, so a retry can't succeed."""


@dataclass(frozen=True, slots=True)
class Dependency:
    """A session, as those that name it in `dependsOn` see it."""

    complete: bool = False
    """The session is complete, and its pull request, if it has one, is merged."""
    failed: bool = False
    summary: str = ""


@dataclass(frozen=True, slots=True)
class GitSecret:
    """The Secret that holds the gate's credential."""

    name: str
    keys: Mapping[str, str]
    """For each file that the gate reads, the Secret's key that holds it."""


@dataclass(frozen=True, slots=True)
class Policy:
    """A project, as its sessions see it."""

    spec: ProjectSpec
    revision: str = ""
    """A digest of the project's settings and Secrets that go into a pod."""
    install: str = ""
    """A digest of the operator's settings that go into a pod."""
    git_secret: GitSecret | None = None
    problem: str | None = None
    """Why no pod can start."""
    forge_problem: str | None = None
    """Why the forge can't be read."""
    default_branch: str | None = None
    budget_spent: bool = False
    loading: bool = False
    """The Secrets have not been read since the project was created or edited, or the operator started."""


@dataclass(frozen=True, slots=True)
class Facts:
    """All that `decide` knows about one session, besides the session itself and its policy."""

    pod: Pod | None = None
    """The pod that has the session's name: its agent's, an inspection's, or an earlier session's."""
    pod_read: PodRead | None = None
    link: Link | None = None
    reports_withheld: bool = False
    """`link` is left out, because the secrets that must be redacted from its reports are not known."""
    claim: Claim | None = None
    reader: Pod | None = None
    refusal: Refusal | None = None
    tick: datetime | None = None
    """The time of the reaper's latest tick."""
    outage: bool = False
    """The operator has just started or is cut off, so a runner's silence says nothing about its agent."""
    forge: ForgeRead | None = None
    slot_free: bool = True
    """The session holds one of the project's `limits.running` slots, or is next in line for a free one."""
    branch_rival: str | None = None
    """Describes the other session that has this one's branch, or will get it first."""
    others_unfinished: bool = False
    """The project has other live sessions that are not complete."""
    dependencies: Mapping[str, Dependency] = field(default_factory=dict)
    """The sessions in `dependsOn` that exist, by name."""
    has_dependents: bool = False
    """Other sessions still wait for this one."""
    dependency_cycle: tuple[str, ...] = ()
    sent_notices: frozenset[str] = frozenset()
    """The ids of the notices in the outbox that have been sent."""
    failures: Mapping[type, str] = field(default_factory=dict)
    """Why each effect that is still wanted last failed, by the effect's type."""


class Service(StrEnum):
    """Something outside the cluster that a project names, and that its sessions' effects call."""

    FORGE = auto()
    NOTIFY = auto()


@dataclass(frozen=True, slots=True)
class ProjectFacts:
    """All that is known about one project, besides the project itself."""

    secrets_read: bool = True
    """A read of the Secrets has ended for the project's current generation, even if it failed."""
    secrets_problem: str | None = None
    git_secret: GitSecret | None = None
    revision: str = ""
    install: str = ""
    default_branch: str | None = None
    forge_problem: str | None = None
    """Why the forge can't be read."""
    forge_request_problem: str | None = None
    """Why the forge refuses single requests, such as a merge or the list of labelled issues."""
    notify_problem: str | None = None
    spent_today: Decimal = Decimal(0)
