"""The stops that the operator makes itself: hibernation, suspension and the end. None counts as a death."""

from agentsession.decide.agent.activity import mark_agent_exited
from agentsession.decide.situation import Situation
from agentsession.domain.effects import StopPod
from agentsession.domain.facts import Cause
from agentsession.domain.resources.status import ActivityAxis
from agentsession.domain.states import DONE_REASONS, ActivityState, RuntimeReason, RuntimeState


def stop_pod(s: Situation) -> Situation:
    """Lists `StopPod` for whichever pod has the session's pod name, unless it is stopping already."""
    pod = s.facts.pod
    return s.add_effect(StopPod(pod)) if pod and not pod.stopping and StopPod(pod) not in s.effects else s


def hibernate(s: Situation) -> Situation:
    return stop_pod(_mark_stopped(s, RuntimeReason.HIBERNATED))


def suspend(s: Situation) -> Situation:
    """Stops the pod, and the clocks for hibernation and cleanup."""
    return stop_pod(_mark_stopped(s, RuntimeReason.SUSPENDED)).with_status(resting_since=None)


def end_session(s: Situation, cause: Cause) -> Situation:
    """Records why the session ends, and drops the effects listed so far. The workspace rule stops the pod."""
    s = _mark_stopped(s._replace(effects=()).with_findings(end=cause), RuntimeReason.FINISHED)
    if s.waits_for_person:
        s = s.with_status(activity=ActivityAxis(state=ActivityState.EXITED, since=s.now, source="operator"))
    if cause.reason in DONE_REASONS:
        turn = s.status.turn
        s = s.with_status(handled=s.status.handled.replace(done_at_turn=turn.number if turn else 0))
    return s.with_status(holds_branch=False, resting_since=None)


def _mark_stopped(s: Situation, reason: RuntimeReason) -> Situation:
    s = mark_agent_exited(s).with_status(detecting=None)
    if s.status.runtime.pod_uid is None and s.facts.pod is None:  # It never had a pod.
        return s.with_runtime(RuntimeState.UNKNOWN, RuntimeReason.NO_POD)
    return s.with_runtime(RuntimeState.EXITED, reason)
