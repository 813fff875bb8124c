"""Whether a live session should have a pod, and what follows from the pod that it has."""

from typing import assert_never

from agentsession.decide.agent.deliveries import deliver, is_owed_a_turn, task_is_owed
from agentsession.decide.phase import stand
from agentsession.decide.pod.liveness import (
    DEATHS,
    Alive,
    Doubt,
    Unprobed,
    after_death,
    confirm_death,
    doubt,
    probe,
)
from agentsession.decide.pod.starting import forge_obstacle, is_outdated, keeps_failing, start, still_starting
from agentsession.decide.pod.stopping import remove_pod, stop
from agentsession.decide.preconditions import wait_for_pod
from agentsession.decide.pulls import pull_request
from agentsession.decide.situation import Situation
from agentsession.domain.effects import Deliver, GrowClaim, StopPod
from agentsession.domain.facts import Cause, Death, Pod
from agentsession.domain.protocol.link import Report
from agentsession.domain.resources.schema import in_bytes
from agentsession.domain.states import (
    ActivityState,
    PrState,
    Reason,
    RuntimeReason,
    RuntimeState,
    SessionState,
)


def run(s: Situation) -> Situation:
    s = _note_rest(_run(_note_rest(s)))
    return s if s.status.ended else _grow_claim(s)


def _note_rest(s: Situation) -> Situation:
    resting = not (s.status.ended or _needs_pod(s))
    return s.with_status(resting_since=s.status.resting_since or s.now if resting else None)


def _run(s: Situation) -> Situation:
    needed = _needs_pod(s)
    if s.status.runtime.stopped or _gives_up_start(s, needed):
        s = stop(s, RuntimeReason.HIBERNATED)
        if not needed:
            return stand(s)
        if cause := wait_for_pod(s):
            return s.enter(SessionState.NOT_STARTED, cause)
        s = _begin_start(s)
    if s.status.runtime.reason in DEATHS:
        s = after_death(s)
        if s.status.runtime.reason != RuntimeReason.STARTING:
            return s
    return _with_pod(s)


def _needs_pod(s: Situation) -> bool:
    status, activity = s.status, s.status.activity
    if s.held or is_owed_a_turn(s) or s.work.push == "retrying":
        return True
    if pull_request.must_leave_merged_head(s) and pull_request.has_unseen_commits(s) and not s.sticky:
        return True
    if activity is None:  # A volume that nobody has looked into may hold a turn that was cut off.
        return status.pr.state == PrState.NONE or (status.pr.state == PrState.OPEN and bool(s.facts.claim))
    if activity.state == ActivityState.BLOCKED:
        return activity.blocker == Reason.PROVIDER_LIMIT or status.runtime.revision != s.known_policy.revision
    return activity.state == ActivityState.ACTIVE or (status.mid_turn and not s.sticky)


def _gives_up_start(s: Situation, needed: bool) -> bool:
    starting = s.status.runtime.reason == RuntimeReason.STARTING
    return starting and s.facts.pod is None and not needed and s.status.activity is None


def _gives_up_pod(s: Situation) -> bool:
    if _needs_pod(s):
        return s.known_policy.budget_spent and is_owed_a_turn(s) and not (s.held or s.status.mid_turn)
    # Credit is not added in minutes, and the pod would hold a slot meanwhile.
    has_no_credit = s.status.activity is not None and s.status.activity.blocker == Reason.CREDIT_EXHAUSTED
    return has_no_credit or s.passed(s.status.resting_since, s.timing.hibernate_after)


def _begin_start(s: Situation) -> Situation:
    first = s.status.runtime.pod_uid is None
    reason = (
        s.axis.reason
        if s.axis.reason == Reason.RESTORED
        else Reason.SPAWN_REQUESTED
        if first
        else Reason.WAKING
    )
    s = s.with_runtime(RuntimeState.UNKNOWN, RuntimeReason.STARTING, pod_name=s.session.identity)
    return s.enter(SessionState.NOT_STARTED, Cause(reason))


def _grow_claim(s: Situation) -> Situation:
    claim, size = s.facts.claim, s.project.workspace.size
    if claim is None or claim.terminating or claim.size >= in_bytes(size):
        return s
    return s.add_effect(GrowClaim(claim, size, may_start=not s.status.runtime.stopped))


def _with_pod(s: Situation) -> Situation:
    pod, report = s.own_pod, s.report
    if s.status.runtime.reason == RuntimeReason.STARTING:
        if (
            not (pod and report)
            or pod.stopping
            or pod.death
            or StopPod(pod) in s.effects
            or pod.uid == s.status.runtime.pod_uid
        ):
            return start(s)
        s = s.with_status(
            runtime=s.status.runtime.replace(pod_uid=pod.uid, revision=pod.revision, last_death=None)
        )
    match probe(s):
        case Alive():
            assert pod is not None and report is not None
            return _healthy(s, pod, report)
        case Unprobed():
            return s
        case Doubt() as finding:
            return doubt(s, finding)
        case Death() as death:
            return confirm_death(s, death, s.status.runtime.pod_uid)
        case _ as unreachable:
            assert_never(unreachable)


def _healthy(s: Situation, pod: Pod, report: Report) -> Situation:
    s = _note_rest(s.with_status(detecting=None))
    if _gives_up_pod(s):
        return _run(stop(s, RuntimeReason.HIBERNATED))
    # Changed settings and rotated Secrets take effect in a new pod, but never at the cost of a turn.
    between_turns = s.activity == ActivityState.BLOCKED or (is_owed_a_turn(s) and not s.status.mid_turn)
    if between_turns and is_outdated(s, pod):
        return still_starting(remove_pod(_begin_start(s)), None)
    s = deliver(s.with_runtime(RuntimeState.ALIVE, RuntimeReason.PROCESS_RUNNING), report)
    failure = s.facts.failures.get(Deliver)
    failed = Cause(Reason.START_FAILED, failure) if failure else None
    if task_is_owed(s) and not s.held:
        if s.axis.state == SessionState.IDLE:  # It was held, so its start begins only now.
            s = s.with_status(runtime=s.status.runtime.replace(since=s.now))
            s = s.enter(SessionState.NOT_STARTED, Cause(Reason.SPAWN_REQUESTED))
        return still_starting(s, failed or forge_obstacle(s))
    about_to_work = s.refresh or any(isinstance(effect, Deliver) for effect in s.effects)
    waking = s.axis.state == SessionState.NOT_STARTED or keeps_failing(s)
    if waking and about_to_work and s.activity != ActivityState.ACTIVE:
        return still_starting(s, failed) if failed else s
    return stand(s).look_again(s.status.resting_since, s.timing.hibernate_after)
