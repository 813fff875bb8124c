"""Decides which labelled issues become sessions, which of those to kill, and what each issue's comment says.

A *labelling* is one act of putting the label on an issue, and it starts one session. A hidden marker in the
operator's comment on the issue names the labelling that was served, so deleting that session starts no other.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pydantic import ValidationError

from agentsession.domain.base import Model
from agentsession.domain.forge import LabelledIssue
from agentsession.domain.names import GROUP, Key
from agentsession.domain.read_model.display import display_word
from agentsession.domain.resources.session import AgentSession
from agentsession.domain.states import SessionState
from agentsession.domain.text import digest, paragraphs

ORIGIN = f"{GROUP}/intake"
ISSUE_LABEL = f"{GROUP}/issue"

_SERVED = re.compile(r"<!-- served:(\w+) -->")
_AGAIN = "remove the label and put it on again"
_DELETED = f"The session has since been deleted. For a new one, {_AGAIN}."
_NOT_A_WRITER = f"No agent was started. Someone with write access must {_AGAIN}."
_MAYBE_EDITED = f"No agent was started: the text may have changed since it was labelled. Read it, {_AGAIN}."


@dataclass(frozen=True, slots=True)
class IssueSource:
    """The repository and the label from which a project takes issues."""

    project: Key
    repository: str
    label: str


class IssueOrigin(Model):
    """The issue that a session was made from. It is stored in the session's annotation."""

    repository: str
    label: str
    issue: int
    title: str
    url: str
    labelling: str
    released: bool = False
    """Intake has acted on the issue being closed or losing its label, and won't kill the session again."""

    def session_name(self, project: str) -> str:
        return f"{project[:30].rstrip('-.')}-{self.issue}-{self.labelling[:6]}"


@dataclass(frozen=True, slots=True)
class IssueState:
    """One issue, and the sessions that were made from it."""

    issue: LabelledIssue | None = None
    """None unless the issue is open and has the label."""
    sessions: dict[str, tuple[AgentSession, IssueOrigin]] = field(default_factory=dict)
    """By the labelling that started each."""


@dataclass(frozen=True, slots=True)
class CreateSession:
    issue: LabelledIssue
    origin: IssueOrigin


@dataclass(frozen=True, slots=True)
class UpdateComment:
    text: str
    unless_exists: str | None = None
    """Skip the update if this session exists. The text says that it is deleted, but the cache can lag."""


def origin_of(session: AgentSession) -> IssueOrigin | None:
    try:
        origin = IssueOrigin.model_validate_json(session.metadata.annotations.get(ORIGIN, ""))
    except ValidationError:
        return None
    # A manifest that was copied from another session has that session's annotation, which doesn't count.
    return origin if origin.session_name(session.spec.project) == session.key.name else None


def issue_states(
    source: IssueSource, listed: Iterable[LabelledIssue], sessions: Iterable[AgentSession]
) -> Mapping[int, IssueState]:
    found = {issue.number: IssueState(issue) for issue in listed}
    for session in sessions:
        origin = origin_of(session) if session.project_key == source.project else None
        if origin and origin.repository == source.repository:
            found.setdefault(origin.issue, IssueState()).sessions[origin.labelling] = session, origin
    return found


def withdrawn(source: IssueSource, state: IssueState) -> list[tuple[AgentSession, IssueOrigin]]:
    """The sessions whose label was taken off, or whose issue was closed."""

    def still_labelled(origin: IssueOrigin) -> bool:
        if state.issue is None:  # If the project now uses another label, the old one may still be on.
            return origin.label.casefold() != source.label.casefold()
        return not state.issue.event_id or origin.labelling == _labelling(source, state.issue)

    return [each for each in state.sessions.values() if not (each[1].released or still_labelled(each[1]))]


def lacks_session(source: IssueSource, state: IssueState) -> bool:
    """Whether no session exists for the current labelling. One may have existed: only the comment tells."""
    return state.issue is not None and _labelling(source, state.issue) not in state.sessions


def next_step(source: IssueSource, state: IssueState, comment: str) -> CreateSession | UpdateComment | None:
    """What to do next about an issue. `comment` is the text of the operator's comment on it, if any."""
    step = _wanted(source, state, comment)
    return None if isinstance(step, UpdateComment) and step.text == comment else step


def comment_text(labelling: str, *parts: str | None) -> str:
    """The comment with these paragraphs, after the hidden marker of the labelling that was served."""
    return paragraphs(labelling and f"<!-- served:{labelling} -->", *parts)


def _wanted(source: IssueSource, state: IssueState, comment: str) -> CreateSession | UpdateComment | None:
    issue, served = state.issue, found[1] if (found := _SERVED.match(comment)) else ""
    if issue is None or not issue.event_id:
        labelling = served or next(iter(state.sessions), "")
    else:
        labelling = _labelling(source, issue)
    if labelling in state.sessions:
        return UpdateComment(comment_text(labelling, *_describe(state.sessions[labelling][0])))
    if issue is None:
        return None
    origin = IssueOrigin(
        repository=source.repository,
        label=source.label,
        issue=issue.number,
        title=issue.title,
        url=issue.url,
        labelling=labelling,
    )
    if served and served == labelling:
        text = comment if comment.endswith(_DELETED) else f"{comment}\n\n{_DELETED}"
        return UpdateComment(text, unless_exists=origin.session_name(source.project.name))
    if not (issue.event_id and issue.labeller_can_write):
        return UpdateComment(comment_text(served, _NOT_A_WRITER))
    return (
        CreateSession(issue, origin)
        if issue.text_trusted
        else UpdateComment(comment_text(served, _MAYBE_EDITED))
    )


def _labelling(source: IssueSource, issue: LabelledIssue) -> str:
    return digest(source.project.name, source.repository, issue.number, issue.event_id)


def _describe(session: AgentSession) -> tuple[str | None, ...]:
    """Says where the session stands. It leaves out the status's message, because an issue may be public."""
    key, axis, pr = session.key, session.status.session, session.status.pr
    word = "waiting to start"
    if axis and (axis.state != SessionState.NOT_STARTED or pr.number):
        word = display_word(axis.state, axis.reason, pr.state, pr.reason)
    return (
        f"Agent session `{key.name}`: **{word}**",
        pr.url and f"Pull request ({pr.state}): {pr.url}",
        f"`kubectl agent show -n {key.namespace} {key.name}`",
    )
