"""AgentSession: one task for one agent, and the identity that lets it find its own work again."""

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
    """Names the message. Each id is delivered once."""
    text: Annotated[str, Field(min_length=1, max_length=MAX_MESSAGE)] | None = None
    """What to tell the agent."""
    interrupt: bool = False
    """Cancel the turn under way first."""
    request: Annotated[str, Field(max_length=63)] | None = None
    """The id of the permission request to answer, from `status.activity.request`."""
    answer: Literal["allow", "deny"] | None = None
    """The answer to that request."""


def _immutable(field: str) -> tuple[str, str]:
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
    """The AgentProject, in this namespace. Immutable."""
    prompt: Annotated[str, Field(max_length=MAX_PROMPT, pattern=r"[^ \t\r\n]")] | None = None
    """The task. Immutable."""
    issue: IssueReference | None = None
    """An issue's number, whose title and text join the task, or any other reference as text. Immutable."""
    branch: BranchName | None = None
    """The branch to push. By default `agent/<name>-<task hash>`. Immutable."""
    base_branch: BranchName | None = None
    """Where work starts and the pull request goes. By default, the project's. Immutable."""
    done_when: DoneWhen | None = None
    """What makes the session complete. By default `Merged`, or `TurnEnds` where there is no forge."""
    allow_empty: bool = False
    """A turn that changes nothing completes the session."""
    state: DesiredState = DesiredState.RUNNING
    """`Suspended` stops the pod, `Held` keeps it while the agent rests, and `Killed` ends the session."""
    restores: Annotated[int, Field(ge=0)] = 0
    """Raise it to reopen an ended session."""
    messages: Annotated[
        tuple[Message, ...], Field(max_length=MAX_MESSAGES, json_schema_extra=keyed_by("id"))
    ] = ()
    """For the agent: each is delivered once, in order. Delivered ones may be removed."""
    requested_by: Annotated[str, Field(max_length=100, pattern=r"^@?[-A-Za-z0-9_.]+$")] | None = None
    """A forge login, assigned to the pull request and named in notifications."""
    depends_on: Annotated[tuple[ObjectName, ...], Field(max_length=20)] = ()
    """Sessions in this namespace that must be complete, and merged, before this one starts."""
    ttl_after_end: Duration | None = None
    """Delete the session this long after it ends. Leave it out where a GitOps tool would apply it again."""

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
    """What is wanted."""
    status: SessionStatus = SessionStatus()
    """Where the session stands."""

    @property
    def key(self) -> Key:
        return self.metadata.key

    @property
    def project_key(self) -> Key:
        return Key(self.metadata.namespace, self.spec.project)

    @cached_property
    def identity(self) -> str:
        """Names the claim and the pod. It leaves out the UID, so the same manifest finds the same work."""
        spec = self.spec
        prompt = spec.prompt and spec.prompt.replace("\r\n", "\n").strip()
        task = digest(spec.project, prompt, spec.issue_number or spec.issue, spec.branch, spec.base_branch)
        return f"{self.metadata.name}-{task[:8]}"

    @property
    def branch(self) -> str:
        return self.spec.branch or f"agent/{self.identity}"
