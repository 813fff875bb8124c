"""`decide`, which runs the small deciders in order. Each sees what those before it have decided.

The session's state is set again after each stage whose findings a later stage depends on.
"""

from datetime import datetime

from agentsession.decide.agent.activity import record_report
from agentsession.decide.agent.deliveries import drop_stale_answers
from agentsession.decide.conditions import set_conditions
from agentsession.decide.ending import delete_after_ttl, merge_or_end
from agentsession.decide.events import add_transition_events
from agentsession.decide.pod.machine import decide_pod
from agentsession.decide.pod.stopping import end_session, suspend
from agentsession.decide.preconditions import record_met_dependencies, unmet_precondition
from agentsession.decide.pulls import pull_request
from agentsession.decide.reactions.alerts import send_alerts
from agentsession.decide.reactions.budgets import run_escalation_clocks
from agentsession.decide.reactions.notices import post_notices
from agentsession.decide.reactions.responses import update_reactions
from agentsession.decide.requests import begin_or_restore, record_outcome
from agentsession.decide.session_state import set_session_state
from agentsession.decide.situation import Situation
from agentsession.decide.workspace.volume import decide_reader, decide_workspace, grow_claim
from agentsession.domain.decision import Decision
from agentsession.domain.facts import Cause, Facts, Pod, Policy
from agentsession.domain.resources.session import AgentSession, DesiredState
from agentsession.domain.states import Reason

_FOR_EVERY_SESSION = (
    run_escalation_clocks,
    post_notices,
    decide_workspace,
    decide_reader,
    record_outcome,
    set_conditions,
    add_transition_events,
    delete_after_ttl,
)


def decide(session: AgentSession, policy: Policy | None, facts: Facts, now: datetime) -> Decision:
    """Returns the session's next status and effects. `policy` is None if its project does not exist."""
    s = set_session_state(begin_or_restore(Situation(session, policy, facts, now, session.status)))
    if s.status.ended:
        s = _decide_ended(s)
    else:
        s = set_session_state(_decide_live(record_report(s)))
        s = send_alerts(s) if policy else s
    for decider in _FOR_EVERY_SESSION:
        s = decider(s)
    s = s.requeue_after(pull_request.search_deadline(s))
    watch = pull_request.to_watch(s)
    return Decision(s.status, s.effects, s.events, _pod_to_link(s), watch, s.refresh, s.requeue_at)


def _decide_ended(s: Situation) -> Situation:
    """Keeps the pull request's status current.

    A session that pushed nothing has no pull request. One on its branch belongs to a later session.
    """
    return pull_request.record_pull_request(s) if s.status.pr.number or s.work.commits else s


def _decide_live(s: Situation) -> Situation:
    """Checks for each thing that stops a session from running, and runs it if there is none."""
    if s.status.holds_branch:
        s = pull_request.record_pull_request(s)
    if s.spec.state == DesiredState.KILLED:
        return end_session(s, Cause(Reason.MANUALLY_KILLED))
    if s.policy is None and not s.status.holds_branch:
        message = f"AgentProject {s.spec.project} does not exist in namespace {s.session.key.namespace}"
        return s.with_findings(unmet_precondition=Cause(Reason.PROJECT_MISSING, message))
    if s.policy is None or s.spec.state == DesiredState.SUSPENDED:
        return suspend(s).with_findings(state_follows_agent=True)
    s = record_met_dependencies(s)
    if cause := unmet_precondition(s):
        return suspend(s).with_findings(unmet_precondition=cause)
    if not s.status.holds_branch:
        s = pull_request.record_pull_request(s.with_status(holds_branch=True))
    return _run(s)


def _run(s: Situation) -> Situation:
    """Decides a session that may run. Deliveries need a healthy pod, so `pod/running.py` lists them."""
    s = update_reactions(drop_stale_answers(s))
    s = set_session_state(decide_pod(s))  # Only an idle session is merged or ended, so the state comes first.
    if s.status.ended:
        return s
    return merge_or_end(pull_request.open_if_needed(grow_claim(s)))


def _pod_to_link(s: Situation) -> Pod | None:
    pod = s.own_pod
    return pod if pod and pod.address and not pod.death and not s.status.runtime.stopped else None
