"""A session's beginnings: new, back from a backup, or restored by a person."""

from pydantic import ValidationError

from agentsession.decide.budgets import rearm
from agentsession.decide.situation import Situation
from agentsession.domain.decision import RecordOutcome
from agentsession.domain.facts import Cause
from agentsession.domain.names import OUTCOME
from agentsession.domain.session import DesiredState
from agentsession.domain.states import PrReason, Reason, SessionState
from agentsession.domain.status import Outcome, PrAxis


def take_requests(s: Situation) -> Situation:
    if s.status.session is None:
        s = _begin(s)
    handled, killed = s.status.handled, s.spec.state == DesiredState.KILLED
    if s.status.ended and not killed and (handled.killed or s.spec.restores > handled.restores):
        s = _restore(s)
    return s.with_status(
        observed_generation=s.session.metadata.generation,
        handled=s.status.handled.but(restores=s.spec.restores, killed=killed),
    )


def record_outcome(s: Situation) -> Situation:
    status = s.status
    outcome = None
    if status.ended:
        pr = status.pr.but(checks=None)
        outcome = Outcome(identity=s.session.identity, session=s.axis, pr=pr, handled=status.handled)
    return s if outcome == _stored_outcome(s) else s.do(RecordOutcome(outcome))


def _stored_outcome(s: Situation) -> Outcome | None:
    if (text := s.session.metadata.annotations.get(OUTCOME)) is None:
        return None
    try:
        outcome = Outcome.model_validate_json(text)
    except ValidationError:
        return None
    # A manifest copied from another session brings that one's annotation along.
    return outcome if outcome.identity == s.session.identity else None


def _begin(s: Situation) -> Situation:
    if outcome := _stored_outcome(s):
        return s.with_status(session=outcome.session, pr=outcome.pr, handled=outcome.handled)
    return s.enter(SessionState.NOT_STARTED, Cause(Reason.SPAWN_REQUESTED))


def _restore(s: Situation) -> Situation:
    status = s.status
    return rearm(s.enter(SessionState.NOT_STARTED, Cause(Reason.RESTORED))).with_status(
        pr=PrAxis(
            reason=PrReason.CLEARED_ON_RESTORE, since=s.now, carries=status.pr.carries, base=status.pr.base
        ),
        runtime=status.runtime.but(crashes=0),
        activity=None,
        delivered=status.delivered.but(automatic=0),
        handled=status.handled.but(epoch=status.handled.epoch + 1),
    )
