"""Compares what Kubernetes says of the pod with what the runner says of the agent.

A failed probe is never a death. Only the kubelet or the API server can show that a pod is dead.
"""

from dataclasses import dataclass

from agentsession.decide.situation import Situation
from agentsession.domain.facts import Cause, Death, Pod, PodRead
from agentsession.domain.protocol.link import Report
from agentsession.domain.states import ActivityState, Reason, RuntimeReason, RuntimeState


@dataclass(frozen=True, slots=True)
class Alive:
    pod: Pod
    report: Report


@dataclass(frozen=True, slots=True)
class NotProbedYet:
    """The operator has only just started, and has not connected to the runner yet."""


@dataclass(frozen=True, slots=True)
class ShuttingDown:
    """The API server has accepted someone else's deletion or eviction of the pod."""


@dataclass(frozen=True, slots=True)
class FailedProbe:
    cause: Cause
    runtime_state: RuntimeState = RuntimeState.PROBE_FAILED
    runtime_reason: RuntimeReason = RuntimeReason.PROBE_ERROR
    can_make_stuck: bool = True
    """False for a problem that a relaunch will fix."""


NotAlive = NotProbedYet | FailedProbe | ShuttingDown | Death


def assess_liveness(s: Situation) -> Alive | NotAlive:
    """Judges the pod in which the agent was last seen alive. A *probe* is one such look at the facts."""
    pod, report = s.facts.pod, s.report
    if pod is None or pod.uid != s.status.runtime.pod_uid:
        if pod or s.facts.pod_read == PodRead.GONE:
            return Death(RuntimeReason.POD_GONE, "The pod was deleted")
        cause = Cause(Reason.PROBE_FAILURE, "The pod can't be found")
        return FailedProbe(cause, can_make_stuck=s.facts.pod_read == PodRead.FAILED)
    alive = Alive(pod, report) if report and report.activity != ActivityState.EXITED else None
    if pod.death:
        contradiction = "The kubelet says that the pod has ended, but its agent still answers"
        return FailedProbe(Cause(Reason.PROBE_FAILURE, contradiction)) if alive else pod.death
    if pod.stopping and not pod.node_lost:
        return ShuttingDown()
    if alive:
        return alive
    if report:
        cause = Cause(Reason.AGENT_PROCESS_EXITED, report.message or "The agent's process has exited")
        return FailedProbe(cause, RuntimeState.EXITED, RuntimeReason.AGENT_EXITED)
    if s.facts.reports_withheld:
        message = (
            f"The runner's reports are ignored, because they can't be redacted. {s.known_policy.problem}"
        )
        return FailedProbe(Cause(Reason.PROBE_FAILURE, message))
    if s.link is None:
        return NotProbedYet()
    if pod.node_lost:
        return FailedProbe(Cause(Reason.NODE_UNREACHABLE, lost_node_message(pod)))
    return FailedProbe(Cause(Reason.PROBE_FAILURE, f"The runner in pod {pod.name} does not answer"))


def lost_node_message(pod: Pod) -> str:
    return (
        f"Node {pod.node} is unreachable, and the agent may still be running on it. Bring the node back. "
        "Or make sure that it is off, and then delete it or taint it "
        "node.kubernetes.io/out-of-service:NoExecute"
    )
