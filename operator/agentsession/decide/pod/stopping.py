"""The operator's own stops, which alarm nobody: hibernation, suspension and the end."""

from dataclasses import replace

from agentsession.decide.agent.activity import agent_gone
from agentsession.decide.situation import Situation
from agentsession.domain.effects import StopPod
from agentsession.domain.facts import Cause
from agentsession.domain.resources.status import ActivityAxis
from agentsession.domain.states import ActivityState, RuntimeReason, RuntimeState, SessionState


def remove_pod(s: Situation) -> Situation:
    pod = s.facts.pod
    return s.add_effect(StopPod(pod)) if pod and not pod.stopping and StopPod(pod) not in s.effects else s


def stop(s: Situation, reason: RuntimeReason) -> Situation:
    return remove_pod(_stopped(s, reason))


def end(s: Situation, state: SessionState, cause: Cause) -> Situation:
    """Records the end. The workspace rule then removes the pod."""
    s = _stopped(replace(s, effects=()).enter(state, cause), RuntimeReason.FINISHED)
    if s.sticky:
        s = s.with_status(activity=ActivityAxis(state=ActivityState.EXITED, since=s.now, source="operator"))
    if state == SessionState.DONE:
        turn = s.status.turn
        s = s.with_status(handled=s.status.handled.replace(done_at_turn=turn.number if turn else 0))
    return s.with_status(holds_branch=False, resting_since=None)


def _stopped(s: Situation, reason: RuntimeReason) -> Situation:
    s = agent_gone(s).with_status(detecting=None)
    if s.status.runtime.pod_uid is None and s.facts.pod is None:
        return s.with_runtime(RuntimeState.UNKNOWN, RuntimeReason.NO_POD)
    return s.with_runtime(RuntimeState.EXITED, reason)
