"""The records that appear both in the runner's reports and in a session's status."""

from typing import Annotated, Literal

from pydantic import Field

from agentsession.domain.base import Model
from agentsession.domain.states import Reaction, RuntimeReason

MAX_NOTE = 1000
MAX_SUMMARY = 4000

Note = Annotated[str, Field(max_length=MAX_NOTE)]
Short = Annotated[str, Field(max_length=64)]


class Ledger(Model):
    """The record of what has been delivered to the agent.

    Each delivery carries the ledger as it will be once that delivery is accepted. The runner stores the
    delivery and the ledger in one write, and then reports the ledger back. That report is the
    acknowledgement, and it survives a crash of the operator or the runner.
    """

    count: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """How many deliveries the agent has received. A delivery is the task, messages from people, or a message
    from reactions. The runner accepts a delivery only if its count is higher than this."""
    messages: Annotated[tuple[Short, ...], Field(max_length=300)] = ()
    """The ids of the most recent entries of `spec.messages` that have been delivered."""
    feedback: Annotated[tuple[Short, ...], Field(max_length=1000)] = ()
    """Digests of the ids of the reviews and comments that have been delivered."""
    automatic: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """How many turns reactions have started since a person's last message or restore. The project's
    `limits.automaticTurns` caps it."""
    reactions: dict[Reaction, Short] = {}
    """The reactions in the latest delivery, each with an id of the event that triggered it."""
    by_person: bool = False
    """Whether the latest delivery was the task, a message or an answer, and not reactions. Such a delivery
    resets the session's limits."""


class LastDeath(Model):
    reason: RuntimeReason
    """What ended the pod, such as `crashed` or `out_of_memory`."""
    message: Note = ""
    """The details of the pod's death, usually from the kubelet or the runner."""


class PermissionRequest(Model):
    id: Annotated[str, Field(max_length=63)]
    """The id of the permission request. To answer it, add an entry to `spec.messages` with this id as its
    `request`."""
    title: Note
    """What the agent asks permission to do."""


class Work(Model):
    """The state of the clone after the latest turn."""

    head: Short = ""
    """The SHA of the head of the session's branch, in the agent's clone."""
    commits: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """How many commits the session's branch is ahead of the base branch. It is 0 if those commits together
    change nothing."""
    subject: Note = ""
    """The subject of the first commit ahead of the base branch. It is the default title of the pull
    request."""
    uncommitted: Note = ""
    """A list of the work that is not on the session's branch: changed files, stashes, and commits on other
    branches."""
    push: Literal["ok", "retrying", "rejected"] = "ok"
    """The result of the latest push. With `ok`, the remote has every commit. With `retrying`, the push failed
    and the runner will try again. With `rejected`, the agent must fix its commits first."""
    push_error: Note = ""
    """Why the latest push failed."""
    merged_head: Short = ""
    """The head commit of a merged pull request, once the runner has moved the session's branch onto the base
    branch without the merged commits."""
