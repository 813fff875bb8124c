"""Conditions and Events: two records of the decision, for tools and for people. Neither is ever an input."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from agentsession.decide.ending import is_complete
from agentsession.decide.situation import Situation
from agentsession.domain.effects import Event
from agentsession.domain.resources.meta import Condition
from agentsession.domain.states import PrState, Reason, RuntimeReason, SessionState
from agentsession.domain.text import camel

_TROUBLE = frozenset({SessionState.STUCK, SessionState.DETECTING})
_PEACEFUL_ENDS = frozenset({Reason.MANUALLY_KILLED, Reason.AUTO_CLEANUP, Reason.PR_MERGED})


class Truth(NamedTuple):
    type: str
    holds: bool
    reason: str
    message: str = ""


def conditions_from(
    truths: Iterable[Truth], before: Sequence[Condition], generation: int, now: datetime
) -> tuple[Condition, ...]:
    since = {(each.type, each.status == "True"): each.last_transition_time for each in before}
    return tuple(
        Condition(
            type=truth.type,
            status="True" if truth.holds else "False",
            reason=truth.reason,
            message=truth.message,
            last_transition_time=since.get((truth.type, truth.holds), now.replace(microsecond=0)),
            observed_generation=generation,
        )
        for truth in truths
    )


def publish(s: Situation) -> Situation:
    axis, complete = s.axis, is_complete(s)
    reconciling = axis.state in (SessionState.NOT_STARTED, SessionState.DETECTING)
    stalled = axis.state == SessionState.STUCK or (s.status.ended and not complete)
    reason, message = camel(axis.reason), axis.message or ""
    truths = (
        Truth("Ready", not (reconciling or stalled), reason, message),
        Truth("Reconciling", reconciling, reason, message if reconciling else ""),
        Truth("Stalled", stalled, reason, message if stalled else ""),
        Truth("Complete", complete, reason),
    )
    conditions = conditions_from(truths, s.status.conditions, s.session.metadata.generation, s.now)
    return s.with_status(conditions=conditions).add_event(*_transitions(s))


def _transitions(s: Situation) -> Iterator[Event]:
    before, axis, pr = s.session.status, s.axis, s.status.pr
    was = (
        (before.session.state, before.session.reason) if before.session else (SessionState.NOT_STARTED, None)
    )
    new_reason = axis.reason != was[1] and axis.state in (SessionState.IDLE, SessionState.STUCK)
    if axis.state != was[0] or new_reason:
        failed = axis.state == SessionState.TERMINATED and axis.reason not in _PEACEFUL_ENDS
        name = "Starting" if axis.state == SessionState.NOT_STARTED else camel(axis.state)
        yield Event(
            name, ": ".join(filter(None, (axis.reason, axis.message))), axis.state in _TROUBLE or failed
        )
    if pr.state != PrState.NONE and (pr.number, pr.reason) != (before.pr.number, before.pr.reason):
        changed = (pr.number, pr.state) != (before.pr.number, before.pr.state)
        name = {PrState.OPEN: "Opened"}.get(pr.state, camel(pr.state)) if changed else "Changed"
        yield Event(f"PullRequest{name}", f"{pr.reason}: {pr.url}")
    if s.status.runtime.reason == RuntimeReason.HIBERNATED != before.runtime.reason:
        yield Event("Hibernated", "The pod is stopped until the agent is needed")
