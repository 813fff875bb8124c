"""Effects: the changes that `decide` wants made to the cluster, the agent and the forge.

Effects are desired state. Each decision lists all the effects that should be under way. The executor starts
those that are missing, and cancels those that are no longer listed. Every effect is safe to repeat.
"""

from collections.abc import Hashable
from dataclasses import dataclass

from agentsession.domain.facts import Claim, Pod
from agentsession.domain.forge import Feedback, PullRequest
from agentsession.domain.protocol.conversation import Ledger
from agentsession.domain.protocol.link import Guidance
from agentsession.domain.resources.claim import Retention
from agentsession.domain.resources.session import Message
from agentsession.domain.resources.status import Notice, Outcome
from agentsession.domain.states import Reaction


@dataclass(frozen=True, slots=True)
class Event:
    """A Kubernetes Event."""

    reason: str
    note: str
    warning: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class _Effect:
    may_start: bool = True
    """False while the effect is still wanted but has to wait, usually for a fresh read of the forge.
    Earlier failures are remembered. An attempt that is under way goes on, but if it is still preparing, it
    does not act until this is true again."""
    event: Event | None = None
    """Recorded once the effect has succeeded."""

    @property
    def target(self) -> Hashable:
        """Tells effects of one type apart. Two with the same type and target are the same effect."""
        return None


@dataclass(frozen=True, slots=True)
class StartAgentPod(_Effect):
    """Creates the session's claim if it has none, and then the agent's pod."""

    guidance: Guidance


@dataclass(frozen=True, slots=True)
class StartInspection(_Effect):
    """Creates the pod that looks for unsaved work on a claim."""

    claim: Claim
    occasion: str

    @property
    def target(self) -> Hashable:
        return self.claim.uid, self.occasion


@dataclass(frozen=True, slots=True)
class StartReader(_Effect):
    """Creates the pod that prints a claim's transcript and diff for the CLI."""

    claim: Claim
    request: str
    node: str | None

    @property
    def target(self) -> Hashable:
        return self.claim.uid, self.request


@dataclass(frozen=True, slots=True)
class StopPod(_Effect):
    pod: Pod

    @property
    def target(self) -> Hashable:
        return self.pod.uid


@dataclass(frozen=True, slots=True)
class ReadPod(_Effect):
    """Asks the API server for the pod directly, because a watch can lag or miss a deletion."""

    name: str


@dataclass(frozen=True, slots=True)
class MarkUsed(_Effect):
    """Records on the claim that an agent is about to write to it."""

    claim: Claim

    @property
    def target(self) -> Hashable:
        return self.claim.uid


@dataclass(frozen=True, slots=True)
class SetRetention(_Effect):
    """Writes the claim's retention annotation, or removes it."""

    claim: Claim
    retention: Retention | None

    @property
    def target(self) -> Hashable:
        return self.claim.uid, self.retention is None


@dataclass(frozen=True, slots=True)
class DeleteClaim(_Effect):
    claim: Claim

    @property
    def target(self) -> Hashable:
        return self.claim.uid


@dataclass(frozen=True, slots=True)
class RecordOutcome(_Effect):
    """Writes the session's outcome annotation, or removes it."""

    outcome: Outcome | None

    @property
    def target(self) -> Hashable:
        return self.outcome


@dataclass(frozen=True, slots=True)
class DeleteSession(_Effect):
    pass


@dataclass(frozen=True, slots=True)
class GrowClaim(_Effect):
    claim: Claim
    size: str

    @property
    def target(self) -> Hashable:
        return self.claim.uid, self.size


@dataclass(frozen=True, slots=True)
class Deliver(_Effect):
    """Sends the agent one delivery: the task, people's messages, or the reactions that the ledger names.

    Logs are fetched first, which can take long. It is sent only if a later decision still allows it.
    """

    ledger: Ledger
    with_brief: bool = False
    messages: tuple[Message, ...] = ()
    pull_request: PullRequest | None = None
    feedback: tuple[Feedback, ...] = ()

    @property
    def target(self) -> Hashable:
        # New comments or a conflict join the delivery as it is sent, and don't restart the fetching of logs.
        return (
            self.ledger.count,
            self.with_brief,
            self.messages,
            self.ledger.reactions.get(Reaction.CI_FAILED),
        )


@dataclass(frozen=True, slots=True)
class SendGuidance(_Effect):
    guidance: Guidance

    @property
    def target(self) -> Hashable:
        return self.guidance


@dataclass(frozen=True, slots=True)
class OpenPullRequest(_Effect):
    base_branch: str

    @property
    def target(self) -> Hashable:
        return self.base_branch


@dataclass(frozen=True, slots=True)
class MergePullRequest(_Effect):
    number: int
    head_sha: str

    @property
    def target(self) -> Hashable:
        return self.number, self.head_sha


@dataclass(frozen=True, slots=True)
class PostNotice(_Effect):
    """Sends a notice from the session's outbox to people or to the pull request."""

    notice: Notice

    @property
    def target(self) -> Hashable:
        return self.notice.id


ClaimEffect = StartInspection | StartReader | StopPod | MarkUsed | SetRetention | DeleteClaim | GrowClaim
"""Needs no session, so it also serves a claim whose session is gone."""

ClusterEffect = ClaimEffect | StartAgentPod | ReadPod | RecordOutcome | DeleteSession
"""A request to the Kubernetes API."""

Effect = ClusterEffect | Deliver | SendGuidance | OpenPullRequest | MergePullRequest | PostNotice
