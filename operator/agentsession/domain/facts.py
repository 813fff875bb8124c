"""What the observers last saw. `None` always means unknown or absent, never a guess."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto
from typing import NamedTuple

from agentsession.domain.forge import PullRequest
from agentsession.domain.protocol.link import Report
from agentsession.domain.resources.claim import Placement, Retention
from agentsession.domain.resources.project import ProjectSpec
from agentsession.domain.states import Reason, RuntimeReason


class Cause(NamedTuple):
    reason: Reason
    message: str | None = None


class Role(StrEnum):
    AGENT = auto()
    INSPECTION = auto()
    READER = auto()


@dataclass(frozen=True, slots=True)
class Death:
    """The kubelet's word that a pod's containers have ended."""

    reason: RuntimeReason
    message: str = ""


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
    """The project's settings that it was made from."""
    install: str = ""
    """The operator's settings that it was made from."""
    request: str = ""
    """The request that a reader or an inspection serves."""
    address: str | None = None
    nonce: str = ""
    node: str | None = None
    node_lost: bool = False
    stopping: bool = False
    obstacle: Cause | None = None
    """Why its containers are not running yet."""
    death: Death | None = None
    unsaved: tuple[str, ...] | None = None
    """The answer of an inspection that ran to its end."""


@dataclass(frozen=True, slots=True)
class Claim:
    name: str
    uid: str
    version: int = 0
    size: int = 0
    """Requested, in bytes."""
    blank: bool = False
    """It has never had a volume, so it can hold no work."""
    pristine: bool = False
    terminating: bool = False
    placement: Placement | None = None
    retention: Retention | None = None
    cleanup_request: str | None = None

    @property
    def asked_class(self) -> str | None:
        return self.placement.storage_class_name if self.placement else None


@dataclass(frozen=True, slots=True)
class Link:
    """The outcome of dialling one pod's runner."""

    pod_uid: str
    report: Report | None = None
    """The latest, even if the link has since gone down."""
    progress_at: datetime | None = None
    error: str | None = None
    """Why the link is down."""


class PodRead(StrEnum):
    """A direct read that gave no pod."""

    GONE = auto()
    FAILED = auto()


@dataclass(frozen=True, slots=True)
class ForgeRead:
    pull_request: PullRequest | None
    began_at: datetime
    ended_at: datetime
    asked_for: int | None = None
    """The number that was looked up, unless it was a branch."""
    routine: bool = False
    """Detail that showed no sign of change, such as who has write access, may be from a cache."""


@dataclass(frozen=True, slots=True)
class Refusal:
    """The API server would not make the claim or the pod."""

    cause: Cause
    permanent: bool = False


@dataclass(frozen=True, slots=True)
class Dependency:
    complete: bool = False
    """And merged, if it has a pull request."""
    failed: bool = False
    summary: str = ""


@dataclass(frozen=True, slots=True)
class GitSecret:
    """Where the gate's credential is: the key that holds each file which it reads."""

    name: str
    keys: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Policy:
    """A project, as its sessions see it."""

    spec: ProjectSpec
    revision: str = ""
    install: str = ""
    git_secret: GitSecret | None = None
    problem: str | None = None
    """Why no pod can start."""
    forge_problem: str | None = None
    default_branch: str | None = None
    budget_spent: bool = False


@dataclass(frozen=True, slots=True)
class Facts:
    pod: Pod | None = None
    pod_read: PodRead | None = None
    link: Link | None = None
    claim: Claim | None = None
    reader: Pod | None = None
    refusal: Refusal | None = None
    tick: datetime | None = None
    """The time of the reaper's latest tick."""
    outage: bool = False
    forge: ForgeRead | None = None
    slot_free: bool = True
    branch_rival: str | None = None
    """The session that has, or will get, this one's branch."""
    others_unfinished: bool = False
    """The project has other live sessions that are not complete."""
    dependencies: Mapping[str, Dependency] = field(default_factory=dict)
    has_dependents: bool = False
    """Other sessions still wait for this one."""
    dependency_cycle: tuple[str, ...] = ()
    acknowledged: frozenset[str] = frozenset()
    """The notices that have arrived."""
    failures: Mapping[type, str] = field(default_factory=dict)
    """Why each effect that is still wanted last failed, by the effect's type."""
