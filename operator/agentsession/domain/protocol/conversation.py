"""What the runner reports and the status stores alike."""

from typing import Annotated, Literal

from pydantic import Field

from agentsession.domain.base import Model
from agentsession.domain.states import Reaction, RuntimeReason

MAX_NOTE = 1000
MAX_SUMMARY = 4000

Note = Annotated[str, Field(max_length=MAX_NOTE)]
Short = Annotated[str, Field(max_length=64)]


class Ledger(Model):
    """What has reached the agent.

    Each delivery carries the ledger as it stands once that delivery is taken. The runner writes both to
    disk at once and reports the ledger back: that is the acknowledgement, and it survives either's crash.
    """

    count: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """Deliveries so far. The runner takes only a higher count than it has."""
    messages: Annotated[tuple[Short, ...], Field(max_length=300)] = ()
    """The ids of people's latest messages."""
    feedback: Annotated[tuple[Short, ...], Field(max_length=1000)] = ()
    """Digests of the reviews and comments."""
    automatic: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """Turns that reactions started since a person's last message."""
    reactions: dict[Reaction, Short] = {}
    """The reactions in the latest delivery, with their occasions."""
    by_person: bool = False
    """Whether the latest delivery was a person's."""


class LastDeath(Model):
    reason: RuntimeReason
    """What ended the pod."""
    message: Note = ""
    """The kubelet's or the runner's words."""


class PermissionRequest(Model):
    id: Annotated[str, Field(max_length=63)]
    """Name it in a message's `request`."""
    title: Note
    """What the agent wants to do."""


class Work(Model):
    """The state of the clone after the latest turn."""

    head: Short = ""
    """The head of the session's branch."""
    commits: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """How many commits it is ahead of the base branch. Zero if together they change nothing."""
    subject: Note = ""
    """The subject of the first of them."""
    uncommitted: Note = ""
    """The work that is not on that branch: changed files, stashes and commits elsewhere."""
    push: Literal["ok", "retrying", "rejected"] = "ok"
    """`ok`: the remote has it all. `retrying`: the runner tries again. `rejected`: the agent must act."""
    push_error: Note = ""
    """Why the push failed."""
    merged_head: Short = ""
    """The merged head whose commits the branch has left behind."""
