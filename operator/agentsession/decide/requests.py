"""Begins a session that is new, back from a backup, or restored by a person, and records its outcome."""

from pydantic import ValidationError

from agentsession.decide.reactions.budgets import reset_budgets
from agentsession.decide.situation import Situation
from agentsession.domain.effects import RecordOutcome
from agentsession.domain.facts import Cause
from agentsession.domain.names import OUTCOME
from agentsession.domain.resources.session import DesiredState
from agentsession.domain.resources.status import Outcome, PrAxis
from agentsession.domain.session_rules import asks_for_restore
from agentsession.domain.states import ENDED, PrReason, Reason


def begin_or_restore(s: Situation) -> Situation:
    """Also records in `status.handled` what the spec asked for, so that a restore happens only once."""
    if s.status.session is None:
        s = _begin(s)
    axis = s.status.session or s.findings.from_backup
    handled, killed = s.status.handled, s.spec.state == DesiredState.KILLED
    is_asked = asks_for_restore(
        killed=killed, was_killed=handled.killed, restores=s.spec.restores, handled_restores=handled.restores
    )
    if is_asked and axis and axis.state in ENDED:
        s = _restore(s)
    return s.with_status(
        observed_generation=s.session.metadata.generation,
        handled=s.status.handled.replace(restores=s.spec.restores, killed=killed),
    )


def record_outcome(s: Situation) -> Situation:
    """Keeps the outcome annotation on an ended session, and off a live one. A backup drops the status."""
    status = s.status
    outcome = None
    if status.ended:
        pr = status.pr.replace(checks=None)
        outcome = Outcome(identity=s.session.identity, session=s.session_axis, pr=pr, handled=status.handled)
    return s if outcome == _stored_outcome(s) else s.add_effect(RecordOutcome(outcome))


def _stored_outcome(s: Situation) -> Outcome | None:
    if (text := s.session.metadata.annotations.get(OUTCOME)) is None:
        return None
    try:
        outcome = Outcome.model_validate_json(text)
    except ValidationError:
        return None
    # A manifest that was copied from another session carries that session's annotation.
    return outcome if outcome.identity == s.session.identity else None


def _begin(s: Situation) -> Situation:
    if outcome := _stored_outcome(s):
        return s.with_status(pr=outcome.pr, handled=outcome.handled).with_findings(
            from_backup=outcome.session
        )
    return s.with_findings(new_start=Cause(Reason.SPAWN_REQUESTED))


def _restore(s: Situation) -> Situation:
    status = s.status
    return reset_budgets(s.with_findings(new_start=Cause(Reason.RESTORED))).with_status(
        pr=PrAxis(
            reason=PrReason.CLEARED_ON_RESTORE, since=s.now, carries=status.pr.carries, base=status.pr.base
        ),
        runtime=status.runtime.replace(crashes=0),
        activity=None,
        delivered=status.delivered.replace(automatic=0),
        handled=status.handled.replace(epoch=status.handled.epoch + 1),
    )
