"""The STARTING phase: creates the pod, waits for its agent, and finds out what holds the start up."""

from datetime import timedelta

from agentsession.decide.agent.activity import cause_from_runner
from agentsession.decide.agent.deliveries import guidance, task_is_pending
from agentsession.decide.findings import PendingStart
from agentsession.decide.pod.dead import CRASHES, record_death
from agentsession.decide.pod.demand import needs_pod
from agentsession.decide.pod.liveness import lost_node_message
from agentsession.decide.pod.stopping import end_session, hibernate, stop_pod
from agentsession.decide.pulls import pull_request
from agentsession.decide.situation import Situation
from agentsession.domain.effects import DeleteClaim, ReadPod, SetRetention, StartAgentPod, StopPod
from agentsession.domain.facts import Cause, Claim, Death, Pod
from agentsession.domain.states import ActivityState, Reason, RuntimeReason, RuntimeState, SessionState

_LONGEST_RETRY = timedelta(minutes=2)
# Waiting does not fix these, so they make the session stuck at once.
_NEED_A_PERSON = (Reason.DISK_FULL, Reason.REPOSITORY_CHANGED)


def begin_start(s: Situation) -> Situation:
    """Moves to the STARTING phase."""
    if s.session_axis.reason == Reason.RESTORED:
        reason = Reason.RESTORED
    else:
        reason = Reason.SPAWN_REQUESTED if s.status.runtime.pod_uid is None else Reason.WAKING
    s = s.with_runtime(RuntimeState.UNKNOWN, RuntimeReason.STARTING, pod_name=s.session.identity)
    return s.with_findings(new_start=Cause(reason))


def while_starting(s: Situation) -> Situation:
    pod = s.facts.pod
    if _is_start_unnecessary(s):
        return hibernate(s)
    if pod is None:
        return _create_pod(s)
    # The name is taken by a stranger's pod, a stopping one or the session's previous one. That must go first.
    if s.own_pod is None or pod.stopping or pod.uid == s.status.runtime.pod_uid:
        return still_starting(stop_pod(s), _earlier_pod_obstacle(s, pod))
    if pod.death:
        return _retry_dead_pod(s, pod, pod.death)
    if s.report is None or StopPod(pod) in s.effects:  # The NO_POD phase may have just listed that.
        return _wait_for_agent(s, pod)
    return s.with_runtime(
        RuntimeState.ALIVE,
        RuntimeReason.PROCESS_RUNNING,
        pod_uid=pod.uid,
        revision=pod.revision,
        last_death=None,
    )


def still_starting(s: Situation, obstacle: Cause | None) -> Situation:
    """Records that the start is not finished, what holds it up, and whether that needs a person."""
    if start_keeps_failing(s):  # A retry that gets through its first stages has not made progress yet.
        failure = obstacle if obstacle and obstacle.reason == Reason.START_FAILED else None
        return s.with_findings(pending_start=PendingStart(failure, needs_person=True))
    if obstacle and obstacle.reason in _NEED_A_PERSON:
        return s.with_findings(pending_start=PendingStart(obstacle, needs_person=True))
    began, timing = s.status.runtime.since, s.timing
    progress = max(filter(None, (began, s.progress_at)), default=s.now)
    s = s.requeue_after(began, timing.probe_every).requeue_after(progress, timing.start_timeout)
    overdue = s.has_elapsed(progress, timing.start_timeout)
    if overdue and s.facts.outage and not _start_is_stuck(s):
        # The delay may be the operator's own. No event marks the end of an outage, so check again soon.
        s, overdue = s.requeue_after(s.now, timing.probe_every), False
    if overdue and s.facts.pod:
        s = s.add_effect(ReadPod(s.facts.pod.name))
    # A quick start does not show its stages, which spares the API server those writes.
    shown = obstacle if s.has_elapsed(began, timing.probe_every) else None
    return s.with_findings(pending_start=PendingStart(shown, needs_person=overdue))


def start_keeps_failing(s: Situation) -> bool:
    return _start_is_stuck(s) and s.session_axis.reason == Reason.START_FAILED


def is_outdated(s: Situation, pod: Pod) -> bool:
    """Whether the pod has old settings and may be replaced: a new pod can start, and nobody works in it."""
    policy = s.known_policy
    return pod.revision != policy.revision and policy.problem is None and not s.held


def forge_obstacle(s: Situation) -> Cause | None:
    """Holds the task back until the forge has said whether the branch has a pull request.

    If it has one, the task has been done already and must not be sent again.
    """
    if not task_is_pending(s) or pull_request.is_looked_up(s):
        return None
    problem = s.known_policy.forge_problem
    return Cause(
        Reason.FORGE_UNAVAILABLE, problem or "Asking the forge whether the branch has a pull request"
    )


def _start_is_stuck(s: Situation) -> bool:
    return s.session_axis.state == SessionState.STUCK and s.findings.new_start is None


def _is_start_unnecessary(s: Situation) -> bool:
    """Whether the reason for the start has gone before a new pod is up."""
    if needs_pod(s):
        return False
    pod = s.own_pod
    if pod and not pod.stopping and pod.uid != s.status.runtime.pod_uid:
        return pod.death is not None
    # An agent that was ready is having its outdated pod replaced, and that is always finished. Only a runner
    # can report a lost volume, so `needs_pod` may be wrongly false until the new one is up.
    return s.activity not in (ActivityState.READY, ActivityState.IDLE)


def _create_pod(s: Situation) -> Situation:
    claim = s.facts.claim
    # If the claim still has its retention annotation, the refused pod was an inspection, not the agent's.
    refusal = None if claim and claim.retention else s.facts.refusal
    if claim and _must_recreate(s, claim):
        return still_starting(s.add_effect(DeleteClaim(claim)), None)
    # A session that has had a delivery waits instead, so that one bad edit of its project can't end it.
    if refusal and refusal.permanent and s.status.delivered.count == 0:
        return end_session(s, Cause(Reason.ERROR_IN_PROCESS, refusal.cause.message))
    if problem := s.known_policy.problem:
        return still_starting(s, Cause(Reason.PROJECT_NOT_READY, problem))
    if cause := forge_obstacle(s):
        return still_starting(s, cause)
    obstacle = _claim_obstacle(s, claim) if claim else None
    # A retention annotation must be removed first. That write makes any pending deletion of the claim fail.
    may_start = not (claim and (claim.terminating or claim.retention))
    s = s.add_effect(StartAgentPod(guidance(s), may_start=may_start))
    return still_starting(s, refusal.cause if refusal else obstacle)


def _claim_obstacle(s: Situation, claim: Claim) -> Cause | None:
    if claim.terminating:
        return Cause(Reason.EARLIER_POD, f"Waiting for the earlier claim {claim.name} to be deleted")
    failure = s.facts.failures.get(SetRetention)
    return (
        Cause(Reason.POD_REFUSED, f"Claim {claim.name} can't be taken back: {failure}") if failure else None
    )


def _wait_for_agent(s: Situation, pod: Pod) -> Situation:
    if not (pod.node or pod.address) and _has_no_usable_claim(s):  # It could never be scheduled.
        s = stop_pod(s)
    if s.facts.reports_withheld:
        return still_starting(s, Cause(Reason.PROJECT_NOT_READY, s.known_policy.problem))
    if pod.address and s.link is None:  # The operator has not connected yet, so there is nothing to record.
        return s
    # A runner that does not answer may be in the middle of a turn, so its pod is not replaced.
    surely_idle = pod.obstacle is not None or (s.link is not None and s.link.error is None)
    if surely_idle and (is_outdated(s, pod) or pod.install != s.known_policy.install):
        s = stop_pod(s)
    return still_starting(s, _pod_obstacle(s, pod))


def _retry_dead_pod(s: Situation, pod: Pod, death: Death) -> Situation:
    if s.status.delivered.count > 0 and death.reason in CRASHES:
        return record_death(s, death, pod.uid)
    # The setup or the node is at fault, not the agent, so there is no limit on retries. The pause between
    # them grows with the age of the start.
    pause = min(pod.created_at - (s.status.runtime.since or s.now), _LONGEST_RETRY) + s.timing.probe_every
    s = stop_pod(s) if s.has_elapsed(pod.created_at, pause) or is_outdated(s, pod) else s
    return still_starting(s.requeue_after(pod.created_at, pause), Cause(Reason.START_FAILED, death.message))


def _has_no_usable_claim(s: Situation) -> bool:
    claim = s.facts.claim
    return claim is None or claim.terminating or _must_recreate(s, claim)


def _must_recreate(s: Situation, claim: Claim) -> bool:
    """Whether the claim has the wrong storage class, which can't be changed, and no volume to lose."""
    return (
        claim.blank and not claim.terminating and claim.asked_class != s.project.workspace.storage_class_name
    )


def _earlier_pod_obstacle(s: Situation, pod: Pod) -> Cause | None:
    if pod.node_lost:
        return Cause(Reason.EARLIER_POD, lost_node_message(pod))
    if s.session_axis.reason == Reason.START_FAILED:  # Keep showing why that pod failed.
        return None
    return Cause(Reason.EARLIER_POD, f"Waiting for the earlier pod {pod.name} to stop")


def _pod_obstacle(s: Situation, pod: Pod) -> Cause | None:
    link = s.link
    if pod.node_lost:
        return Cause(Reason.NODE_UNREACHABLE, lost_node_message(pod))
    if link and link.report and link.report.starting and not link.error:
        return cause_from_runner(s, link.report.starting, link.report.message)
    if pod.obstacle and pod.obstacle.reason != Reason.POD_STARTING:
        return pod.obstacle
    if s.session_axis.reason == Reason.START_FAILED:  # Keep showing why the pod before this one failed.
        return None
    unanswered = link and link.error and f"The runner in pod {pod.name} does not answer yet: {link.error}"
    return pod.obstacle or Cause(Reason.POD_STARTING, unanswered or None)
