"""A pod's life as a state machine. The phase is not stored: it follows from `status.runtime.reason`.

    From               To         When
    NO_POD             STARTING   The session needs a pod, and has a slot and a budget
    STARTING           RUNNING    The runner reports that the agent has started
    STARTING           DEAD       The pod crashes, in a session that has had a delivery
    STARTING           NO_POD     The session no longer needs the pod
    RUNNING            NO_POD     The session hibernates, or the daily budget is spent
    RUNNING            STARTING   The pod's settings are outdated, and the agent is blocked or due a new turn
    RUNNING            IN_DOUBT   A probe fails
    IN_DOUBT           RUNNING    The agent answers again
    RUNNING, IN_DOUBT  DEAD       The kubelet or the API server says that the pod has ended
    RUNNING, IN_DOUBT  NO_POD     The pod has ended or is being deleted, and the session needs none
    DEAD               STARTING   The backoff is over
    DEAD               NO_POD     The session no longer needs a pod

A suspension or the session's end leads from any phase to NO_POD: see `stopping.py`.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from agentsession.decide.pod.dead import while_dead
from agentsession.decide.pod.demand import track_rest
from agentsession.decide.pod.no_pod import while_no_pod
from agentsession.decide.pod.running import while_in_doubt, while_running
from agentsession.decide.pod.starting import while_starting
from agentsession.decide.situation import Situation
from agentsession.domain.states import STOPPED, RuntimeReason


class PodPhase(Enum):
    NO_POD = auto()
    """The operator wants no pod. An earlier one may still be shutting down."""
    STARTING = auto()
    RUNNING = auto()
    IN_DOUBT = auto()
    DEAD = auto()


class _Row(NamedTuple):
    decide: Callable[[Situation], Situation]
    continues_in: tuple[PodPhase, ...]
    """After a move to one of these phases, its function runs in the same decision.
    Any other move is stored first."""


_TABLE = {
    PodPhase.NO_POD: _Row(while_no_pod, (PodPhase.STARTING,)),
    PodPhase.STARTING: _Row(while_starting, (PodPhase.RUNNING, PodPhase.NO_POD)),
    PodPhase.RUNNING: _Row(while_running, (PodPhase.NO_POD,)),
    PodPhase.IN_DOUBT: _Row(while_in_doubt, (PodPhase.RUNNING, PodPhase.NO_POD)),
    PodPhase.DEAD: _Row(while_dead, (PodPhase.STARTING, PodPhase.NO_POD)),
}

PHASE_OF = {
    **dict.fromkeys(STOPPED, PodPhase.NO_POD),
    RuntimeReason.STARTING: PodPhase.STARTING,
    RuntimeReason.PROCESS_RUNNING: PodPhase.RUNNING,
    RuntimeReason.PROBE_ERROR: PodPhase.IN_DOUBT,
    RuntimeReason.AGENT_EXITED: PodPhase.IN_DOUBT,
    RuntimeReason.CRASHED: PodPhase.DEAD,
    RuntimeReason.OUT_OF_MEMORY: PodPhase.DEAD,
    RuntimeReason.DISRUPTED: PodPhase.DEAD,
    RuntimeReason.POD_GONE: PodPhase.DEAD,
}


def decide_pod(s: Situation) -> Situation:
    """Runs the function of the pod's phase, and of each phase that it continues in. None runs twice."""
    phase, visited = PHASE_OF[s.status.runtime.reason], set()
    s = track_rest(s)
    while phase not in visited:
        visited.add(phase)
        row = _TABLE[phase]
        s = row.decide(s)
        if s.findings.end:
            return s
        s = track_rest(s)
        if (following := PHASE_OF[s.status.runtime.reason]) in row.continues_in:
            phase = following
    return s
