"""Adds a Kubernetes Event for each change of state that a person would want to see."""

from collections.abc import Iterator

from agentsession.decide.situation import Situation
from agentsession.domain.effects import Event
from agentsession.domain.states import FAILED_ENDS, PrState, RuntimeReason, SessionState
from agentsession.domain.text import camel

_TROUBLE = frozenset({SessionState.STUCK, SessionState.DETECTING})


def add_transition_events(s: Situation) -> Situation:
    return s.add_event(*_session_events(s), *_pull_request_events(s), *_pod_events(s))


def _session_events(s: Situation) -> Iterator[Event]:
    before, axis = s.session.status.session, s.session_axis
    old_state, old_reason = (before.state, before.reason) if before else (SessionState.NOT_STARTED, None)
    has_new_reason = axis.reason != old_reason and axis.state in (SessionState.IDLE, SessionState.STUCK)
    if axis.state != old_state or has_new_reason:
        name = "Starting" if axis.state == SessionState.NOT_STARTED else camel(axis.state)
        note = ": ".join(filter(None, (axis.reason, axis.message)))
        failed = s.status.ended and axis.reason in FAILED_ENDS
        yield Event(name, note, warning=axis.state in _TROUBLE or failed)


def _pull_request_events(s: Situation) -> Iterator[Event]:
    before, pr = s.session.status.pr, s.status.pr
    if pr.state != PrState.NONE and (pr.number, pr.reason) != (before.number, before.reason):
        has_new_state = (pr.number, pr.state) != (before.number, before.state)
        name = {PrState.OPEN: "Opened"}.get(pr.state, camel(pr.state)) if has_new_state else "Changed"
        yield Event(f"PullRequest{name}", f"{pr.reason}: {pr.url}")


def _pod_events(s: Situation) -> Iterator[Event]:
    before, runtime = s.session.status.runtime, s.status.runtime
    if runtime.reason == RuntimeReason.HIBERNATED and before.reason != RuntimeReason.HIBERNATED:
        note = "The pod is stopped until the agent is needed"
        if death := runtime.last_death:
            note = f"The pod ended ({death.reason}), and no new one starts until the agent is needed"
            note = ": ".join(filter(None, (note, death.message)))
        yield Event("Hibernated", note)
