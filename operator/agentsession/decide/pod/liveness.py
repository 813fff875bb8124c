"""Two probes, the pod and the agent's process, and the only place where a death is inferred."""

from dataclasses import dataclass
from datetime import timedelta

from agentsession.decide.agent.activity import agent_gone
from agentsession.decide.pod.quarantine import STUCK_AFTER, has_run_out, weigh
from agentsession.decide.pod.stopping import end
from agentsession.decide.situation import Situation
from agentsession.domain.backoff import Backoff
from agentsession.domain.effects import ReadPod
from agentsession.domain.facts import Cause, Death, Pod, PodRead
from agentsession.domain.protocol.conversation import MAX_NOTE, LastDeath
from agentsession.domain.states import ActivityState, Reason, RuntimeReason, RuntimeState, SessionState
from agentsession.domain.text import clip, digest

CRASHES = frozenset({RuntimeReason.CRASHED, RuntimeReason.OUT_OF_MEMORY})
DEATHS = CRASHES | {RuntimeReason.DISRUPTED, RuntimeReason.POD_GONE}
_RELAUNCH_BACKOFF = Backoff(2, 60)


@dataclass(frozen=True, slots=True)
class Alive:
    pass


@dataclass(frozen=True, slots=True)
class Unprobed:
    """The operator has only just started, and has yet to dial the runner."""


@dataclass(frozen=True, slots=True)
class Doubt:
    runtime: RuntimeState
    runtime_reason: RuntimeReason
    cause: Cause
    alarming: bool = True
    """Whether ticks count. They don't for what a relaunch will mend."""


Finding = Alive | Unprobed | Doubt | Death


def probe(s: Situation) -> Finding:
    """Of the pod in which the agent was last seen alive."""
    pod, link, report = s.facts.pod, s.link, s.report
    if pod is None or pod.uid != s.status.runtime.pod_uid:
        if pod or s.facts.pod_read == PodRead.GONE:
            return Death(RuntimeReason.POD_GONE, "The pod was deleted")
        return _unreachable(
            Reason.PROBE_FAILURE, "The pod can't be found", s.facts.pod_read == PodRead.FAILED
        )
    agent_alive = report is not None and report.activity != ActivityState.EXITED
    if pod.death:
        contradiction = "The kubelet says that the pod has ended, but its agent still answers"
        return _unreachable(Reason.PROBE_FAILURE, contradiction) if agent_alive else pod.death
    if pod.stopping and not pod.node_lost:
        return _unreachable(Reason.POD_STOPPING, "The pod is shutting down", alarming=False)
    if agent_alive:
        return Alive()
    if report:
        cause = Cause(Reason.AGENT_PROCESS_EXITED, report.message or "The agent's process has exited")
        return Doubt(RuntimeState.EXITED, RuntimeReason.AGENT_EXITED, cause)
    if link is None:
        return Unprobed()
    if pod.node_lost:
        return _unreachable(Reason.NODE_UNREACHABLE, lost_node(pod))
    return _unreachable(Reason.PROBE_FAILURE, f"The runner in pod {pod.name} does not answer")


def lost_node(pod: Pod) -> str:
    return (
        f"Node {pod.node} is unreachable, and the agent may still be running on it. Bring it back, or "
        "once it is surely off, delete it or taint it node.kubernetes.io/out-of-service:NoExecute"
    )


def doubt(s: Situation, finding: Doubt) -> Situation:
    counts = finding.alarming and not s.facts.outage
    before = s.status.detecting
    evidence = digest(finding.runtime, finding.cause.reason)
    episode = weigh(before, evidence, s.facts.tick if counts else None, s.now)
    s = s.with_runtime(finding.runtime, finding.runtime_reason).with_status(detecting=episode)
    s = s.add_effect(ReadPod(s.session.identity, may_start=episode != before or s.facts.pod is None))
    stuck = (before is not None and s.axis.state == SessionState.STUCK) or (
        counts and has_run_out(episode, s.now)
    )
    s = s.enter(SessionState.STUCK if stuck else SessionState.DETECTING, finding.cause)
    return s.look_again(episode.started_at, STUCK_AFTER)


def confirm_death(s: Situation, death: Death, pod_uid: str | None) -> Situation:
    """Counted once: from here on the runtime's reason says that it is dead."""
    crashes = s.status.runtime.crashes + (death.reason in CRASHES)
    state = RuntimeState.MISSING if death.reason == RuntimeReason.POD_GONE else RuntimeState.EXITED
    reason = Reason.AGENT_PROCESS_EXITED if death.reason == RuntimeReason.CRASHED else Reason.RUNTIME_LOST
    last_death = LastDeath(reason=death.reason, message=clip(death.message, MAX_NOTE))
    s = s if s.report else agent_gone(s)
    s = s.with_runtime(state, death.reason, crashes=crashes, pod_uid=pod_uid, last_death=last_death)
    s = s.with_status(detecting=weigh(s.status.detecting, digest(death.reason), None, s.now))
    return s.enter(SessionState.DETECTING, Cause(reason, death.message)).look_again(s.now, _backoff(crashes))


def after_death(s: Situation) -> Situation:
    """A new pod with backoff, or the end once there have been too many."""
    runtime, activity = s.status.runtime, s.status.activity
    if not s.passed(runtime.since, _backoff(runtime.crashes)):
        return s.look_again(runtime.since, _backoff(runtime.crashes))
    if runtime.reason in CRASHES and runtime.crashes > s.project.limits.relaunches:
        if activity and not s.passed(activity.since, s.timing.recent_activity):
            return s.look_again(activity.since, s.timing.recent_activity)
        message = f"The agent crashed {runtime.crashes} times in a row. The last time: {s.axis.message}"
        return end(s, SessionState.TERMINATED, Cause(s.axis.reason, message))
    s = s.with_runtime(RuntimeState.UNKNOWN, RuntimeReason.STARTING).with_status(detecting=None)
    return s.enter(SessionState.NOT_STARTED, Cause(Reason.RELAUNCHING, s.axis.message))


def _unreachable(reason: Reason, message: str, alarming: bool = True) -> Doubt:
    return Doubt(RuntimeState.PROBE_FAILED, RuntimeReason.PROBE_ERROR, Cause(reason, message), alarming)


def _backoff(crashes: int) -> timedelta:
    return timedelta(seconds=_RELAUNCH_BACKOFF.after(crashes))
