"""`decide`: the small deciders, in the order in which they may overrule each other."""

from datetime import datetime

from agentsession.decide.agent.activity import take_report
from agentsession.decide.agent.deliveries import drop_stale_answers
from agentsession.decide.conditions import publish
from agentsession.decide.ending import conclude, expire
from agentsession.decide.phase import stand
from agentsession.decide.pod.running import run
from agentsession.decide.pod.stopping import end, stop
from agentsession.decide.preconditions import meet_dependencies, objection
from agentsession.decide.pulls import pull_request
from agentsession.decide.reactions.alerts import alert
from agentsession.decide.reactions.budgets import run_clocks
from agentsession.decide.reactions.notices import empty_outbox
from agentsession.decide.reactions.responses import react
from agentsession.decide.requests import record_outcome, take_requests
from agentsession.decide.situation import Situation
from agentsession.decide.workspace.volume import keep_workspace, serve_reader
from agentsession.domain.decision import Decision
from agentsession.domain.facts import Cause, Facts, Pod, Policy
from agentsession.domain.resources.session import AgentSession, DesiredState
from agentsession.domain.states import QUEUED, Reason, RuntimeReason, SessionState


def decide(session: AgentSession, policy: Policy | None, facts: Facts, now: datetime) -> Decision:
    s = take_requests(Situation(session, policy, facts, now, session.status))
    if s.status.ended:
        s = _ended(s)
    else:
        s = _live(take_report(s))
        s = alert(s) if policy else s
    for decider in (run_clocks, empty_outbox, keep_workspace, serve_reader, record_outcome, publish):
        s = decider(s)
    if s.status.ended:
        s = expire(s)
    s = s.look_again(pull_request.search_deadline(s))
    watch = pull_request.to_watch(s)
    return Decision(s.status, s.effects, s.events, _pod_to_link(s), watch, s.refresh, s.look_again_at)


def _pod_to_link(s: Situation) -> Pod | None:
    pod = s.own_pod
    return pod if pod and pod.address and not pod.death and not s.status.runtime.stopped else None


def _ended(s: Situation) -> Situation:
    """Its pull request is still shown truly, but only its own: the branch may have passed to another."""
    return pull_request.follow_pull_request(s) if s.status.pr.number or s.work.commits else s


def _live(s: Situation) -> Situation:
    if s.status.holds_branch:
        s = pull_request.follow_pull_request(s)
    if s.spec.state == DesiredState.KILLED:
        return end(s, SessionState.TERMINATED, Cause(Reason.MANUALLY_KILLED))
    if s.policy is None and not s.status.holds_branch:
        message = f"AgentProject {s.spec.project} does not exist in namespace {s.session.key.namespace}"
        return s.enter(SessionState.NOT_STARTED, Cause(Reason.PROJECT_MISSING, message))
    if s.policy is None or s.spec.state == DesiredState.SUSPENDED:
        return stand(_paused(s))
    s = meet_dependencies(s)
    if cause := objection(s):
        return _paused(s).enter(
            SessionState.NOT_STARTED if cause.reason in QUEUED else SessionState.STUCK, cause
        )
    if not s.status.holds_branch:
        s = pull_request.follow_pull_request(s.with_status(holds_branch=True))
    s = run(react(drop_stale_answers(s)))
    return s if s.status.ended else conclude(pull_request.open_if_needed(s))


def _paused(s: Situation) -> Situation:
    return stop(s, RuntimeReason.SUSPENDED).with_status(resting_since=None)
