"""What the lifecycle needs from the world, and what the world may tell it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from agentsession.domain.effects import Event
from agentsession.domain.facts import Claim, ForgeRead, Link, Pod, Policy, Refusal
from agentsession.domain.forge import Check, Issue, LabelledIssue, Lookup, NewPullRequest, PullRequest, Quota
from agentsession.domain.names import Key
from agentsession.domain.protocol.link import Delivery, Guidance
from agentsession.domain.resources.claim import Retention
from agentsession.domain.resources.project import AgentProject, ProjectSpec, ProjectStatus
from agentsession.domain.resources.session import AgentSession, DesiredState, SessionSpec
from agentsession.domain.resources.status import SessionStatus


class PortError(Exception):
    """A call failed. The message names the cause and the next step, and holds no secret."""


class ConflictError(PortError):
    """The object has changed, or gone, since it was read."""


class CreateRefusedError(PortError):
    def __init__(self, refusal: Refusal) -> None:
        super().__init__(refusal.cause.message)
        self.refusal = refusal


class ForgeError(PortError):
    def __init__(self, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """Seconds, when the forge is limiting us."""


def explain(error: Exception) -> str:
    """For a status. The words of any other error than a port's may hold a secret."""
    return str(error) if isinstance(error, PortError) else "an internal error: see the operator's log"


class Forge(Protocol):
    """One project's repository on its forge. Every call has a time limit and fails only with ForgeError."""

    @property
    def quota(self) -> Quota | None:
        """What is left of the credential's rate limit, if the forge has said."""

    async def default_branch(self) -> str:
        """Also proves that the credential can reach the repository."""

    async def read(
        self, lookups: Sequence[Lookup], *, fresh: bool = False
    ) -> Mapping[Lookup, PullRequest | None]:
        """Reads in batches, and fetches detail only for what changed, or for all if `fresh`.

        By branch it finds the open pull request from this very repository, or else the newest ended one.
        None means that there is none. A lookup that failed alone is left out.
        """

    async def open(self, new: NewPullRequest) -> int:
        """The number of the branch's open pull request, which is made unless it exists."""

    async def merge(self, number: int, head_sha: str, method: str) -> None:
        """Merges only that head."""

    async def comment(self, number: int, key: str, text: str) -> None:
        """Posts on an issue or a pull request, or updates the comment that was posted under that key."""

    async def comment_text(self, number: int, key: str) -> str | None:
        """What was last posted under that key, if anything. A stranger's imitation doesn't count."""

    async def labelled(self, label: str) -> Sequence[LabelledIssue]:
        """Every open issue that carries the label, oldest first. It fails rather than leave one out."""

    async def log_excerpt(self, check: Check) -> str:
        """The telling part of a failed check's log, or "" if there is none. Bounded in time and memory."""

    async def issue(self, number: int) -> Issue: ...

    async def git_token(self) -> str | None:
        """An App's token for git, with at least 20 minutes to live. None if the Secret has its own."""


class Notifier(Protocol):
    async def notify(self, urls: Sequence[str], notice_id: str, title: str, text: str) -> None:
        """Fails with PortError unless every receiver has it. A retry skips those that do."""


class Observer(Protocol):
    """Takes facts, in any order and any number of times. A pod or a claim goes under its session's key."""

    def saw_session(self, session: AgentSession) -> None: ...

    def saw_pod(self, key: Key, pod: Pod) -> None: ...

    def saw_claim(self, key: Key, claim: Claim) -> None: ...

    def saw_deletion(self, key: Key, uid: str) -> None:
        """Of a session, a pod or a claim."""

    def read_pod(self, key: Key, name: str, *, failed: bool) -> None:
        """A direct read gave no pod."""

    def saw_refusal(self, key: Key, name: str, refusal: Refusal | None) -> None: ...

    def saw_link(self, key: Key, link: Link) -> None: ...

    def saw_forge(self, key: Key, read: ForgeRead, *, awaited: bool) -> None:
        """`awaited` means that the session is waiting for this read, even if it shows nothing new."""

    def saw_arrival(self, key: Key, notice_id: str) -> None: ...


class Store(Protocol):
    """The two resources, and the Secrets that projects name."""

    @property
    def reachable(self) -> bool: ...

    async def read(self, key: Key) -> AgentSession | None: ...

    async def write_status(self, session: AgentSession, status: SessionStatus) -> AgentSession:
        """Fails with ConflictError unless the session is still as it was read."""

    async def annotate(self, session: AgentSession, name: str, value: str | None) -> AgentSession: ...

    async def create(
        self, key: Key, spec: SessionSpec, labels: Mapping[str, str], annotations: Mapping[str, str]
    ) -> AgentSession:
        """For intake. If the name is taken, gives the session that has it."""

    async def amend(
        self, session: AgentSession, annotations: Mapping[str, str], state: DesiredState | None
    ) -> AgentSession:
        """For intake. Sets annotations of that very session and, in the same write, its `spec.state`."""

    async def delete(self, session: AgentSession) -> None:
        """Fails with ConflictError unless the session is still as it was read."""

    async def write_project_status(self, project: AgentProject, status: ProjectStatus) -> AgentProject: ...

    async def secret(self, key: Key) -> Mapping[str, str] | None: ...

    async def share_token(self, project: AgentProject, token: str) -> str:
        """Puts a short-lived token where gates can mount it, and gives that Secret's name."""


@dataclass(frozen=True, slots=True)
class Launch:
    session: AgentSession
    policy: Policy
    guidance: Guidance


class Runtime(Protocol):
    """Pods. Starting one whose name is taken gives the pod that has it. A refusal is a CreateRefusedError."""

    @property
    def install(self) -> str:
        """A digest of the operator's own settings that go into a pod."""

    async def start_agent(self, launch: Launch, claim: Claim) -> Pod: ...

    async def start_inspection(self, key: Key, claim: Claim, occasion: str) -> Pod: ...

    async def start_reader(self, key: Key, claim: Claim, request: str, node: str | None) -> Pod: ...

    async def read(self, key: Key, name: str) -> Pod | None: ...

    async def stop(self, key: Key, pod: Pod) -> Pod | None:
        """Deletes that very pod, never by force. Gives it as it then is, or None if it is gone."""


class Workspace(Protocol):
    """Claims. Each change is to that very claim, not to a later one of its name."""

    async def ensure(self, launch: Launch) -> tuple[Claim, bool]:
        """The session's claim, with its placement brought up to date, and whether this call made it."""

    async def set_retention(self, key: Key, claim: Claim, retention: Retention | None) -> Claim: ...

    async def mark_used(self, key: Key, claim: Claim) -> Claim: ...

    async def grow(self, key: Key, claim: Claim, size: str) -> Claim: ...

    async def delete(self, key: Key, claim: Claim, *, if_unchanged: bool = True) -> Claim | None:
        """Returns the claim as it is afterwards, or None if it is gone.

        With `if_unchanged`, raises ConflictError if the claim has changed since it was read. So a request that
        arrives late can't delete a claim that a restored session has taken back.
        """


class Messenger(Protocol):
    def follow(self, key: Key, pod: Pod | None, probe_every: timedelta) -> None:
        """Keeps a link to this pod, and to no other of the session's. Reports go to the Observer."""

    async def send(self, key: Key, command: Delivery | Guidance) -> None:
        """Returns once a report has acknowledged it."""


class Subject(NamedTuple):
    kind: str
    key: Key
    uid: str
    version: int


class Events(Protocol):
    def record(self, subject: Subject, event: Event) -> None:
        """Never waits and never fails: Events are a record, not the memory."""


@dataclass(frozen=True, slots=True)
class Ports:
    store: Store
    runtime: Runtime
    workspace: Workspace
    messenger: Messenger
    notifier: Notifier
    events: Events
    connect: Callable[[ProjectSpec, Mapping[str, str]], Forge]
    now: Callable[[], datetime]
