"""Which labelled issues become sessions, which of those are withdrawn, and what each issue is told.

A labelling is served once. The issue's one comment remembers which was, so that outlives the session.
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
from agentsession.domain.text import digest

ORIGIN = f"{GROUP}/intake"
ISSUE_LABEL = f"{GROUP}/issue"

_SERVED = re.compile(r"<!-- served:(\w+) -->")
_AGAIN = "remove the label and put it on again"
_DELETED = f"The session has since been deleted. For a new one, {_AGAIN}."
_NOT_A_WRITER = f"No agent was started. Someone with write access must {_AGAIN}."
_MAYBE_EDITED = f"No agent was started: the text may have changed since it was labelled. Read it, {_AGAIN}."


@dataclass(frozen=True, slots=True)
class Source:
    """Where a project's work comes from."""

    project: Key
    repository: str
    label: str


class Origin(Model):
    """The annotation of a session that intake made."""

    repository: str
    label: str
    issue: int
    title: str
    url: str
    labelling: str
    released: bool = False
    """Its issue was withdrawn, and that was acted on. From then on only people decide its fate."""

    def session_name(self, project: str) -> str:
        return f"{project[:30].rstrip('-.')}-{self.issue}-{self.labelling[:6]}"


@dataclass(frozen=True, slots=True)
class Case:
    """One issue."""

    issue: LabelledIssue | None = None
    """None unless it is open and has the label."""
    sessions: dict[str, tuple[AgentSession, Origin]] = field(default_factory=dict)
    """By their labellings."""


@dataclass(frozen=True, slots=True)
class Start:
    issue: LabelledIssue
    origin: Origin


@dataclass(frozen=True, slots=True)
class Say:
    text: str
    unless_exists: str | None = None
    """A session that must really be gone for the text to be true."""


def origin_of(session: AgentSession) -> Origin | None:
    try:
        origin = Origin.model_validate_json(session.metadata.annotations.get(ORIGIN, ""))
    except ValidationError:
        return None
    # A manifest copied from another session brings that one's annotation along.
    return origin if origin.session_name(session.spec.project) == session.key.name else None


def cases(
    source: Source, listed: Iterable[LabelledIssue], sessions: Iterable[AgentSession]
) -> Mapping[int, Case]:
    found = {issue.number: Case(issue) for issue in listed}
    for session in sessions:
        origin = origin_of(session) if session.project_key == source.project else None
        if origin and origin.repository == source.repository:
            found.setdefault(origin.issue, Case()).sessions[origin.labelling] = session, origin
    return found


def withdrawn(source: Source, case: Case) -> list[tuple[AgentSession, Origin]]:
    """The sessions whose label was taken off, or whose issue was closed."""

    def stands(origin: Origin) -> bool:
        if case.issue is None:  # Nothing is known of a label that the project no longer asks about.
            return origin.label.casefold() != source.label.casefold()
        return not case.issue.event_id or origin.labelling == _labelling(source, case.issue)

    return [each for each in case.sessions.values() if not (each[1].released or stands(each[1]))]


def is_unserved(source: Source, case: Case) -> bool:
    """As far as the cluster shows. Only the comment can tell for sure."""
    return case.issue is not None and _labelling(source, case.issue) not in case.sessions


def next_step(source: Source, case: Case, comment: str) -> Start | Say | None:
    """`comment` is the text of the issue's comment, or empty if it has none."""
    step = _wanted(source, case, comment)
    return None if isinstance(step, Say) and step.text == comment else step


def remembering(labelling: str, *paragraphs: str | None) -> str:
    return "\n\n".join(filter(None, (labelling and f"<!-- served:{labelling} -->", *paragraphs)))


def _wanted(source: Source, case: Case, comment: str) -> Start | Say | None:
    issue, served = case.issue, found[1] if (found := _SERVED.match(comment)) else ""
    if issue is None or not issue.event_id:
        labelling = served or next(iter(case.sessions), "")
    else:
        labelling = _labelling(source, issue)
    if labelling in case.sessions:
        return Say(remembering(labelling, *_standing(case.sessions[labelling][0])))
    if issue is None:
        return None
    origin = Origin(
        repository=source.repository,
        label=source.label,
        issue=issue.number,
        title=issue.title,
        url=issue.url,
        labelling=labelling,
    )
    if served and served == labelling:
        text = comment if comment.endswith(_DELETED) else f"{comment}\n\n{_DELETED}"
        return Say(text, unless_exists=origin.session_name(source.project.name))
    if not (issue.event_id and issue.labeller_can_write):
        return Say(remembering(served, _NOT_A_WRITER))
    return Start(issue, origin) if issue.text_trusted else Say(remembering(served, _MAYBE_EDITED))


def _labelling(source: Source, issue: LabelledIssue) -> str:
    return digest(source.project.name, source.repository, issue.number, issue.event_id)


def _standing(session: AgentSession) -> tuple[str | None, ...]:
    """Without the status's message: an issue may be public."""
    key, axis, pr = session.key, session.status.session, session.status.pr
    word = "waiting to start"
    if axis and (axis.state != SessionState.NOT_STARTED or pr.number):
        word = display_word(axis.state, axis.reason, pr.state, pr.reason)
    return (
        f"Agent session `{key.name}`: **{word}**",
        pr.url and f"Pull request ({pr.state}): {pr.url}",
        f"`kubectl agent show -n {key.namespace} {key.name}`",
    )
