"""Ports: the interfaces through which the operator reaches the outside. Each has an adapter and a fake."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from agentsession.domain.effects import Event
from agentsession.domain.facts import Claim, ForgeRead, Link, Pod, PodRead, Policy, Refusal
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
    """The object has changed, or has been deleted, since it was read."""


class CreateRefusedError(PortError):
    """The API server would not create a pod or a claim."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(refusal.cause.message)
        self.refusal = refusal


class ForgeError(PortError):
    def __init__(self, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """Seconds to wait, if the forge has rate-limited the request."""


def explain(error: Exception) -> str:
    """Describes an error for a status. Only a PortError's own message is known to hold no secret."""
    return str(error) if isinstance(error, PortError) else "an internal error: see the operator's log"


class Forge(Protocol):
    """One project's repository on its forge. Every call has a time limit and raises only ForgeError."""

    @property
    def quota(self) -> Quota | None:
        """What is left of the credential's rate limit, if the forge has said."""

    async def default_branch(self) -> str:
        """Returns the default branch's name, which also proves that the credential reaches the repository."""

    async def read(
        self, lookups: Sequence[Lookup], *, fresh: bool = False
    ) -> Mapping[Lookup, PullRequest | None]:
        """Reads pull requests in batches. It fetches details only for those that changed, unless `fresh`.

        A lookup by branch finds the open pull request from this repository, or else the newest ended one.
        None means that there is none. If a single lookup fails, it is left out of the result.
        """

    async def open(self, new: NewPullRequest) -> int:
        """Opens the pull request, unless the branch has an open one already. Returns its number."""

    async def merge(self, number: int, head_sha: str, method: str) -> None:
        """Merges the pull request, but only if its head is still that commit."""

    async def comment(self, number: int, key: str, text: str) -> None:
        """Posts on an issue or a pull request, or updates the comment that was posted under that key."""

    async def comment_text(self, number: int, key: str) -> str | None:
        """Returns what the operator last posted under that key. A copy by someone else doesn't count."""

    async def labelled(self, label: str) -> Sequence[LabelledIssue]:
        """Returns every open issue with the label, oldest first. It raises rather than leave one out."""

    async def log_excerpt(self, check: Check) -> str:
        """Returns the part of a check's log that explains its failure, or "". Time and memory are bounded."""

    async def issue(self, number: int) -> Issue: ...

    async def git_token(self) -> str | None:
        """Returns a GitHub App's token for git, valid for 20 minutes or more. None for other credentials."""


class Notifier(Protocol):
    async def notify(self, urls: Sequence[str], notice_id: str, title: str, text: str) -> None:
        """Sends a notice to every receiver, or raises PortError. A retry skips the receivers that have it."""


class Observer(Protocol):
    """Takes observations, in any order and any number of times. `key` is always the session's."""

    def saw_session(self, session: AgentSession) -> None: ...

    def saw_pod(self, key: Key, pod: Pod) -> None: ...

    def saw_claim(self, key: Key, claim: Claim) -> None: ...

    def saw_deletion(self, key: Key, uid: str) -> None:
        """The session, pod or claim with this UID is gone."""

    def saw_pod_read(self, key: Key, expected: Pod | None, result: PodRead) -> None:
        """A direct read of the session's pod found none, or failed. `expected` was known when it began."""

    def saw_link(self, key: Key, link: Link) -> None: ...

    def saw_forge(self, key: Key, read: ForgeRead, *, awaited: bool) -> None:
        """`awaited` means that the session is waiting for this read, even if it shows nothing new."""

    def saw_notice_sent(self, key: Key, notice_id: str) -> None: ...


class Store(Protocol):
    """The two resources, and the Secrets that projects name."""

    @property
    def reachable(self) -> bool:
        """Whether the API server answered the latest request."""

    async def read(self, key: Key) -> AgentSession | None: ...

    async def write_status(self, session: AgentSession, status: SessionStatus) -> AgentSession:
        """Raises ConflictError if the session has changed since it was read."""

    async def create(
        self, key: Key, spec: SessionSpec, labels: Mapping[str, str], annotations: Mapping[str, str]
    ) -> AgentSession:
        """Creates a session. If the name is taken, returns the session that has it."""

    async def amend(
        self, session: AgentSession, annotations: Mapping[str, str | None], state: DesiredState | None
    ) -> AgentSession:
        """Sets or removes annotations, and sets `spec.state`, in one write to the session with that UID."""

    async def delete(self, session: AgentSession) -> None:
        """Raises ConflictError if the session has changed since it was read."""

    async def write_project_status(self, project: AgentProject, status: ProjectStatus) -> AgentProject: ...

    async def secret(self, key: Key) -> Mapping[str, str] | None: ...

    async def share_token(self, project: AgentProject, token: str) -> str:
        """Stores a short-lived token in a Secret that gates can mount, and returns that Secret's name."""


@dataclass(frozen=True, slots=True)
class Launch:
    """What an agent's pod and its claim are made from."""

    session: AgentSession
    policy: Policy
    guidance: Guidance


class Runtime(Protocol):
    """Pods. Starting one returns the existing pod if its name is taken, or may raise CreateRefusedError."""

    @property
    def install(self) -> str:
        """A digest of the operator's own settings that go into a pod."""

    async def start_agent(self, launch: Launch, claim: Claim) -> Pod: ...

    async def start_inspection(self, key: Key, claim: Claim, occasion: str) -> Pod: ...

    async def start_reader(self, key: Key, claim: Claim, request: str, node: str | None) -> Pod: ...

    async def read(self, key: Key, name: str) -> Pod | None: ...

    async def stop(self, key: Key, pod: Pod) -> Pod | None:
        """Deletes the pod with that UID, never by force. Returns it while it terminates, or else None."""


class Workspace(Protocol):
    """Claims. Each change applies to the claim with that UID, never to a later one of the same name."""

    async def ensure(self, launch: Launch) -> tuple[Claim, bool]:
        """Creates the session's claim, or updates its placement. Also returns whether it was created."""

    async def set_retention(self, key: Key, claim: Claim, retention: Retention | None) -> Claim: ...

    async def mark_used(self, key: Key, claim: Claim) -> Claim: ...

    async def grow(self, key: Key, claim: Claim, size: str) -> Claim: ...

    async def delete(self, key: Key, claim: Claim, *, if_unchanged: bool = True) -> Claim | None:
        """Deletes the claim. Returns it while it terminates, or else None.

        With `if_unchanged`, it raises ConflictError if the claim has changed since it was read. So a request
        that arrives late can't delete a claim that a restored session has taken back.
        """


class Messenger(Protocol):
    """The links to runners. What a runner reports goes to the Observer."""

    def follow(self, key: Key, pod: Pod | None, probe_every: timedelta) -> None:
        """Keeps a link to this pod, and closes the session's link to any other."""

    async def send(self, key: Key, command: Delivery | Guidance) -> None:
        """Sends a command, and returns once a report from the runner has acknowledged it."""


class Subject(NamedTuple):
    """The object that an Event is about."""

    kind: str
    key: Key
    uid: str
    version: int


class Events(Protocol):
    def record(self, subject: Subject, event: Event) -> None:
        """Posts an Event in the background. It never waits or raises, because nothing depends on Events."""


@dataclass(frozen=True, slots=True)
class Ports:
    store: Store
    runtime: Runtime
    workspace: Workspace
    messenger: Messenger
    notifier: Notifier
    events: Events
    connect: Callable[[ProjectSpec, Mapping[str, str]], Forge]
    """Makes a project's Forge from its spec and its repository's Secret."""
    now: Callable[[], datetime]
