"""The DEAD phase: the pod has died, and a new one starts after a backoff if the session needs one.

No delivery is sent again. The new pod's runner finds the open turn in its journal, and continues it itself.
"""

from datetime import timedelta

from agentsession.decide.agent.activity import mark_agent_exited
from agentsession.decide.findings import AgentUnavailable
from agentsession.decide.pod.demand import needs_pod
from agentsession.decide.pod.quarantine import update_episode
from agentsession.decide.pod.stopping import end_session, hibernate
from agentsession.decide.situation import Situation
from agentsession.domain.backoff import Backoff
from agentsession.domain.facts import Cause, Death
from agentsession.domain.protocol.conversation import MAX_NOTE, LastDeath
from agentsession.domain.states import Reason, RuntimeReason, RuntimeState
from agentsession.domain.text import clip, digest

CRASHES = frozenset({RuntimeReason.CRASHED, RuntimeReason.OUT_OF_MEMORY})
"""The deaths that count towards `limits.relaunches`. A drain or a deletion is not the agent's fault."""
_RELAUNCH_BACKOFF = Backoff(2, 60)


def record_death(s: Situation, death: Death, pod_uid: str | None) -> Situation:
    """Stores the cause for the agent's next start. Moves to DEAD, or to NO_POD if no pod is needed.

    Neither phase probes, so each death is counted once.
    """
    last_death = LastDeath(reason=death.reason, message=clip(death.message, MAX_NOTE))
    s = s.with_status(runtime=s.status.runtime.replace(pod_uid=pod_uid, last_death=last_death))
    if not needs_pod(s):  # No pod is relaunched, so the death does not count towards `limits.relaunches`.
        return hibernate(s)
    crashes = s.status.runtime.crashes + (death.reason in CRASHES)
    state = RuntimeState.MISSING if death.reason == RuntimeReason.POD_GONE else RuntimeState.EXITED
    reason = Reason.AGENT_PROCESS_EXITED if death.reason == RuntimeReason.CRASHED else Reason.RUNTIME_LOST
    # If the runner is still there to report the agent's exit, its report has set the activity.
    s = s if s.report else mark_agent_exited(s)
    s = s.with_runtime(state, death.reason, crashes=crashes)
    s = s.with_status(detecting=update_episode(s.status.detecting, digest(death.reason), None, s.now))
    return s.with_findings(unavailable=AgentUnavailable(Cause(reason, death.message))).requeue_after(
        s.now, _backoff(crashes)
    )


def while_dead(s: Situation) -> Situation:
    """Waits out the backoff. Then it relaunches, or ends the session after too many crashes."""
    runtime, activity = s.status.runtime, s.status.activity
    if not needs_pod(s):
        return hibernate(s)
    if not s.has_elapsed(runtime.since, _backoff(runtime.crashes)):
        return s.requeue_after(runtime.since, _backoff(runtime.crashes))
    if runtime.reason in CRASHES and runtime.crashes > s.project.limits.relaunches:
        if activity and not s.has_elapsed(activity.since, s.timing.recent_activity):
            return s.requeue_after(activity.since, s.timing.recent_activity)
        message = (
            f"The agent crashed {runtime.crashes} times in a row. The last crash: {s.session_axis.message}"
        )
        return end_session(s, Cause(s.session_axis.reason, message))
    s = s.with_runtime(RuntimeState.UNKNOWN, RuntimeReason.STARTING).with_status(detecting=None)
    return s.with_findings(new_start=Cause(Reason.RELAUNCHING, s.session_axis.message))


def _backoff(crashes: int) -> timedelta:
    return timedelta(seconds=_RELAUNCH_BACKOFF.after(crashes))
