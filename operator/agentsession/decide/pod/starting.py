"""From wanting a pod to hearing its agent: what is in the way, and for how long that is borne."""

from datetime import timedelta

from agentsession.decide.agent.deliveries import guidance, task_is_owed
from agentsession.decide.phase import runners_cause
from agentsession.decide.pod.liveness import CRASHES, confirm_death, lost_node
from agentsession.decide.pod.stopping import end, remove_pod
from agentsession.decide.pulls import pull_request
from agentsession.decide.situation import Situation
from agentsession.domain.effects import DeleteClaim, ReadPod, StartAgentPod
from agentsession.domain.facts import Cause, Claim, Death, Pod
from agentsession.domain.states import Reason, SessionState

_LONGEST_RETRY = timedelta(minutes=2)
# No amount of waiting fixes these.
_NEED_A_PERSON = (Reason.DISK_FULL, Reason.REPOSITORY_CHANGED)


def is_outdated(s: Situation, pod: Pod) -> bool:
    policy = s.known_policy
    return pod.revision != policy.revision and policy.problem is None and not s.held


def keeps_failing(s: Situation) -> bool:
    return (s.axis.state, s.axis.reason) == (SessionState.STUCK, Reason.START_FAILED)


def start(s: Situation) -> Situation:
    pod, own = s.facts.pod, s.own_pod
    if pod is None:
        return _spawn(s)
    if own is None or own.stopping or own.uid == s.status.runtime.pod_uid:
        return still_starting(remove_pod(s), _earlier_pod(s, pod))
    if own.death:
        return _died(s, own, own.death)
    if not (own.node or own.address) and _lacks_volume(s):
        s = remove_pod(s)
    if own.address and s.link is None:
        return s
    # With no word from the runner, a turn may be under way in it.
    idle = own.obstacle is not None or (s.link is not None and s.link.error is None)
    if idle and (is_outdated(s, own) or own.install != s.known_policy.install):
        s = remove_pod(s)
    return still_starting(s, _obstacle(s, own))


def still_starting(s: Situation, cause: Cause | None) -> Situation:
    """A quick start never shows its stages, which spares the API server those writes."""
    began, timing = s.status.runtime.since, s.timing
    if keeps_failing(s):  # What one more try gets through before it fails too is no progress.
        return s.enter(SessionState.STUCK, cause) if cause and cause.reason == Reason.START_FAILED else s
    if cause and cause.reason in _NEED_A_PERSON:
        return s.enter(SessionState.STUCK, cause)
    if cause is None or not s.passed(began, timing.probe_every):
        cause = Cause(s.axis.reason, s.axis.message)
    progress = max(filter(None, (began, s.progress_at)), default=s.now)
    late = s.passed(progress, timing.start_timeout) and (
        not s.facts.outage or s.axis.state == SessionState.STUCK
    )
    s = s.look_again(began, timing.probe_every).look_again(progress, timing.start_timeout)
    if s.passed(progress, timing.start_timeout) and not late:  # Nothing tells of the end of blindness.
        s = s.look_again(s.now, timing.probe_every)
    if late and s.facts.pod:
        s = s.add_effect(ReadPod(s.facts.pod.name))
    return s.enter(SessionState.STUCK if late else SessionState.NOT_STARTED, cause)


def forge_obstacle(s: Situation) -> Cause | None:
    """The task must not be repeated if the branch has a pull request already."""
    if not task_is_owed(s) or pull_request.is_known(s):
        return None
    problem = s.known_policy.forge_problem
    return Cause(
        Reason.FORGE_UNAVAILABLE, problem or "Asking the forge whether the branch has a pull request"
    )


def _spawn(s: Situation) -> Situation:
    claim, refusal = s.facts.claim, s.facts.refusal
    if claim and _is_of_wrong_class(s, claim):
        return still_starting(s.add_effect(DeleteClaim(claim)), None)
    # A session with a past waits instead: one bad edit of its project must not end it.
    if refusal and refusal.permanent and s.status.delivered.count == 0 and not (claim and claim.retention):
        return end(s, SessionState.TERMINATED, Cause(Reason.ERROR_IN_PROCESS, refusal.cause.message))
    if problem := s.known_policy.problem:
        return still_starting(s, Cause(Reason.PROJECT_NOT_READY, problem))
    if cause := forge_obstacle(s):
        return still_starting(s, cause)
    if claim and claim.terminating:
        return still_starting(
            s, Cause(Reason.EARLIER_POD, f"Waiting for the earlier claim {claim.name} to go")
        )
    if claim and claim.retention:  # Removing that annotation voids any deletion that is still on its way.
        return still_starting(s, None)
    return still_starting(s.add_effect(StartAgentPod(guidance(s))), refusal.cause if refusal else None)


def _died(s: Situation, pod: Pod, death: Death) -> Situation:
    if s.status.delivered.count > 0 and death.reason in CRASHES:
        return confirm_death(s, death, pod.uid)
    # The set-up or the node is at fault, not the agent, so it is tried until someone mends it.
    pause = min(pod.created_at - (s.status.runtime.since or s.now), _LONGEST_RETRY) + s.timing.probe_every
    s = remove_pod(s) if s.passed(pod.created_at, pause) or is_outdated(s, pod) else s
    return still_starting(s.look_again(pod.created_at, pause), Cause(Reason.START_FAILED, death.message))


def _lacks_volume(s: Situation) -> bool:
    """A pod that has yet to be placed never will be."""
    claim = s.facts.claim
    return claim is None or claim.terminating or _is_of_wrong_class(s, claim)


def _is_of_wrong_class(s: Situation, claim: Claim) -> bool:
    """A claim's class can't be changed. One that never got a volume holds nothing, so it is made anew."""
    return (
        claim.blank and not claim.terminating and claim.asked_class != s.project.workspace.storage_class_name
    )


def _earlier_pod(s: Situation, pod: Pod) -> Cause | None:
    if pod.node_lost:
        return Cause(Reason.EARLIER_POD, lost_node(pod))
    if s.axis.reason == Reason.START_FAILED:  # Why it failed matters more than that it is going.
        return None
    return Cause(Reason.EARLIER_POD, f"Waiting for the earlier pod {pod.name} to stop")


def _obstacle(s: Situation, pod: Pod) -> Cause | None:
    link = s.link
    if pod.node_lost:
        return Cause(Reason.NODE_UNREACHABLE, lost_node(pod))
    if link and link.report and link.report.starting and not link.error:
        return runners_cause(s, link.report.starting, link.report.message)
    if pod.obstacle and pod.obstacle.reason != Reason.POD_STARTING:
        return pod.obstacle
    if s.axis.reason == Reason.START_FAILED:  # Still the best explanation while the next try begins.
        return None
    unanswered = link and link.error and f"The runner in pod {pod.name} does not answer yet: {link.error}"
    return pod.obstacle or Cause(Reason.POD_STARTING, unanswered or None)
