"""AgentSession: one task for one agent, and the identity from which its pod, claim and branch are named."""

from enum import StrEnum
from functools import cached_property
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, WithJsonSchema

from agentsession.domain.base import Duration, Model
from agentsession.domain.limits import MAX_MESSAGE, MAX_MESSAGES, MAX_PROMPT
from agentsession.domain.names import Key
from agentsession.domain.resources.meta import Metadata
from agentsession.domain.resources.schema import BranchName, ObjectName, keyed_by, rules
from agentsession.domain.resources.status import SessionStatus
from agentsession.domain.text import digest


class DoneWhen(StrEnum):
    MERGED = "Merged"
    MERGEABLE = "Mergeable"
    TURN_ENDS = "TurnEnds"


class DesiredState(StrEnum):
    RUNNING = "Running"
    SUSPENDED = "Suspended"
    HELD = "Held"
    KILLED = "Killed"


class Message(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            ("has(self.request) == has(self.answer)", "request and answer go together"),
            ("has(self.text) != has(self.answer)", "give either a text, or a request and its answer"),
        )
    )

    id: Annotated[str, Field(min_length=1, max_length=63)]
    """A name for the message, unique within the session. Each id is delivered only once."""
    text: Annotated[str, Field(min_length=1, max_length=MAX_MESSAGE)] | None = None
    """The text to send to the agent. Set either `text`, or `request` and `answer`."""
    interrupt: bool = False
    """Whether to cancel the agent's current turn and deliver the message now, instead of waiting for the
    agent to stop."""
    request: Annotated[str, Field(max_length=63)] | None = None
    """The id of the permission request that this message answers, from `status.activity.request.id`."""
    answer: Literal["allow", "deny"] | None = None
    """Whether to allow or deny the permission request that `request` names."""


def _immutable(field: str) -> tuple[str, str]:
    """Returns the CEL rule, with its message, that forbids changing, adding or removing `field`."""
    unchanged = f"has(self.{field}) ? has(oldSelf.{field}) && self.{field} == oldSelf.{field}"
    return f"{unchanged} : !has(oldSelf.{field})", f"{field} is immutable: make a new session"


IssueReference = Annotated[
    int | str,
    WithJsonSchema(
        {"x-kubernetes-int-or-string": True}
        | rules(
            (
                "type(self) == int ? self > 0 : size(self) > 0 && size(self) <= 2000",
                "must be a positive number, or a text of at most 2000 characters",
            )
        )
    ),
]


class SessionSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            ("has(self.prompt) || has(self.issue)", "give a prompt, an issue or both"),
            *map(_immutable, ("project", "prompt", "issue", "branch", "baseBranch")),
        )
    )

    project: ObjectName
    """The name of the session's AgentProject, which must be in the same namespace. Immutable."""
    prompt: Annotated[str, Field(max_length=MAX_PROMPT, pattern=r"[^ \t\r\n]")] | None = None
    """The task for the agent. Set `prompt`, `issue` or both. Immutable."""
    issue: IssueReference | None = None
    """The issue to work on. For an issue number, the issue's title and text are added to the task, and the
    pull request closes it. Any other reference, such as a URL, is passed to the agent as text. Immutable."""
    branch: BranchName | None = None
    """The branch that the agent's commits are pushed to. It must match the project's
    `repository.allowedBranches`. By default `agent/<name>-<task hash>`. Immutable."""
    base_branch: BranchName | None = None
    """The branch that the work starts from and that the pull request targets. By default, the project's base
    branch. Immutable."""
    done_when: DoneWhen | None = None
    """When the session is complete: once its pull request is merged (`Merged`), once it is ready to merge
    (`Mergeable`), or once a turn has ended with all work pushed (`TurnEnds`). By default `Merged`, or
    `TurnEnds` if the project has no forge."""
    allow_empty: bool = False
    """Whether the session is complete if the agent finishes without changing anything. If false, such a
    session waits for a person."""
    state: DesiredState = DesiredState.RUNNING
    """The desired state of the session. `Suspended` stops the pod. `Held` pauses the agent but keeps the pod,
    so that a person can work in it. `Killed` ends the session. Set `Running` again to continue from any of
    them."""
    restores: Annotated[int, Field(ge=0)] = 0
    """A counter: raise it to reopen an ended session. Raising it on a live session does nothing."""
    messages: Annotated[
        tuple[Message, ...], Field(max_length=MAX_MESSAGES, json_schema_extra=keyed_by("id"))
    ] = ()
    """Messages for the agent. Each is delivered once, in order. You may remove those that
    `status.delivered.messages` lists."""
    requested_by: Annotated[str, Field(max_length=100, pattern=r"^@?[-A-Za-z0-9_.]+$")] | None = None
    """The forge login of the person who asked for the task. The pull request is assigned to them, and
    notifications name them."""
    depends_on: Annotated[tuple[ObjectName, ...], Field(max_length=20)] = ()
    """The names of sessions in this namespace that must be complete, with any pull request merged, before
    this session starts."""
    ttl_after_end: Duration | None = None
    """How long after the session ends it is deleted. By default it is never deleted. Leave this out if a
    GitOps tool would apply the session again."""

    @property
    def issue_number(self) -> int | None:
        digits = str(self.issue).strip().removeprefix("#")
        return int(digits) if digits.isdecimal() else None

    @property
    def requester(self) -> str | None:
        return self.requested_by and self.requested_by.removeprefix("@")


class AgentSession(Model):
    """One task for one coding agent, from prompt to merged pull request."""

    model_config = ConfigDict(
        json_schema_extra=rules(("size(self.metadata.name) <= 63", "metadata.name has at most 63 characters"))
    )

    metadata: Metadata
    spec: SessionSpec
    """The task, and the messages and requests that steer the session."""
    status: SessionStatus = SessionStatus()
    """The state of the session, and of its pull request, pod, agent and volume."""

    @property
    def key(self) -> Key:
        return self.metadata.key

    @property
    def project_key(self) -> Key:
        return Key(self.metadata.namespace, self.spec.project)

    @cached_property
    def identity(self) -> str:
        """The name of the session's claim and pod: the session's name plus a hash of its task.

        The hash leaves out the UID, so a manifest that is applied again finds its earlier work.
        """
        spec = self.spec
        prompt = spec.prompt and spec.prompt.replace("\r\n", "\n").strip()
        task = digest(spec.project, prompt, spec.issue_number or spec.issue, spec.branch, spec.base_branch)
        return f"{self.metadata.name}-{task[:8]}"

    @property
    def branch(self) -> str:
        return self.spec.branch or f"agent/{self.identity}"
