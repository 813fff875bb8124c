"""Sets a session's conditions, for tools such as `kubectl wait`. No decider reads them back."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from agentsession.decide.ending import is_complete
from agentsession.decide.situation import Situation
from agentsession.domain.resources.meta import Condition
from agentsession.domain.session_rules import COMPLETE
from agentsession.domain.states import SessionState
from agentsession.domain.text import camel


class ConditionValue(NamedTuple):
    """A condition without its time and generation."""

    type: str
    holds: bool
    reason: str
    message: str = ""


def conditions_from(
    values: Iterable[ConditionValue], before: Sequence[Condition], generation: int, now: datetime
) -> tuple[Condition, ...]:
    """Builds the conditions. One whose status is as it was `before` keeps its transition time."""
    since = {(each.type, each.status == "True"): each.last_transition_time for each in before}
    return tuple(
        Condition(
            type=value.type,
            status="True" if value.holds else "False",
            reason=value.reason,
            message=value.message,
            last_transition_time=since.get((value.type, value.holds), now.replace(microsecond=0)),
            observed_generation=generation,
        )
        for value in values
    )


def set_conditions(s: Situation) -> Situation:
    axis, complete = s.session_axis, is_complete(s)
    reconciling = axis.state in (SessionState.NOT_STARTED, SessionState.DETECTING)
    stalled = axis.state == SessionState.STUCK or (s.status.ended and not complete)
    reason, message = camel(axis.reason), axis.message or ""
    values = (
        ConditionValue("Ready", not (reconciling or stalled), reason, message),
        ConditionValue("Reconciling", reconciling, reason, message if reconciling else ""),
        ConditionValue("Stalled", stalled, reason, message if stalled else ""),
        ConditionValue(COMPLETE, complete, reason),
    )
    conditions = conditions_from(values, s.status.conditions, s.session.metadata.generation, s.now)
    return s.with_status(conditions=conditions)
