"""The RUNNING and IN_DOUBT phases: the agent has started, and each decision probes whether it still lives."""

from typing import assert_never

from agentsession.decide.agent.deliveries import deliver, has_delivery_ready, task_is_pending
from agentsession.decide.findings import AgentUnavailable
from agentsession.decide.pod.dead import record_death
from agentsession.decide.pod.demand import needs_pod
from agentsession.decide.pod.liveness import (
    Alive,
    FailedProbe,
    NotAlive,
    NotProbedYet,
    ShuttingDown,
    assess_liveness,
)
from agentsession.decide.pod.quarantine import STUCK_AFTER, has_lasted_too_long, update_episode
from agentsession.decide.pod.starting import (
    begin_start,
    forge_obstacle,
    is_outdated,
    start_keeps_failing,
    still_starting,
)
from agentsession.decide.pod.stopping import hibernate, stop_pod
from agentsession.decide.situation import Situation
from agentsession.domain.effects import Deliver, MarkUsed, ReadPod
from agentsession.domain.facts import STOPPED_FROM_OUTSIDE, Cause, Death
from agentsession.domain.states import ActivityState, Reason, RuntimeReason, RuntimeState, SessionState
from agentsession.domain.text import digest


def while_running(s: Situation) -> Situation:
    """Hibernates a healthy pod, replaces it, or sends its agent the next delivery."""
    result = assess_liveness(s)
    if not isinstance(result, Alive):
        return _not_alive(s, result)
    if _should_hibernate(s):
        return hibernate(s)
    # Changed settings and rotated Secrets need a new pod. That waits until it would cut off no turn.
    between_turns = s.activity == ActivityState.BLOCKED or (has_delivery_ready(s) and not s.status.mid_turn)
    if between_turns and is_outdated(s, result.pod):
        return still_starting(stop_pod(begin_start(s)), None)
    return _show_as_starting_until_delivered(deliver(s, result.report))


def while_in_doubt(s: Situation) -> Situation:
    result = assess_liveness(s)
    if not isinstance(result, Alive):
        return _not_alive(s, result)
    return s.with_runtime(RuntimeState.ALIVE, RuntimeReason.PROCESS_RUNNING).with_status(detecting=None)


def _not_alive(s: Situation, result: NotAlive) -> Situation:
    match result:
        case NotProbedYet():
            return s
        case FailedProbe():
            return _record_failed_probe(s, result)
        case ShuttingDown() if needs_pod(s):
            cause = Cause(Reason.POD_STOPPING, "The pod is shutting down")
            return _record_failed_probe(s, FailedProbe(cause, can_make_stuck=False))
        case ShuttingDown():  # No replacement is needed, so don't wait for the pod to finish stopping.
            return record_death(s, STOPPED_FROM_OUTSIDE, s.status.runtime.pod_uid)
        case Death():
            return record_death(s, result, s.status.runtime.pod_uid)
        case _ as unreachable:
            assert_never(unreachable)


def _record_failed_probe(s: Situation, failed: FailedProbe) -> Situation:
    """Moves to the IN_DOUBT phase, or stays there, and counts the failure in the quarantine."""
    can_make_stuck = failed.can_make_stuck and not s.facts.outage
    before, evidence = s.status.detecting, digest(failed.runtime_state, failed.cause.reason)
    episode = update_episode(before, evidence, s.facts.tick if can_make_stuck else None, s.now)
    s = s.with_runtime(failed.runtime_state, failed.runtime_reason).with_status(detecting=episode)
    # A pod that the watch shows is read only when the episode changes, so lasting doubt costs no requests.
    s = s.add_effect(ReadPod(s.session.identity, may_start=episode != before or s.facts.pod is None))
    already_stuck = before is not None and s.session_axis.state == SessionState.STUCK
    needs_person = already_stuck or (can_make_stuck and has_lasted_too_long(episode, s.now))
    s = s.with_findings(unavailable=AgentUnavailable(failed.cause, needs_person))
    return s.requeue_after(episode.started_at, STUCK_AFTER)


def _should_hibernate(s: Situation) -> bool:
    if needs_pod(s):  # Once the daily budget is spent, a turn may finish, but no other begins.
        return s.known_policy.budget_spent and has_delivery_ready(s) and not (s.held or s.status.mid_turn)
    # Nobody adds credit within minutes, and the pod would hold a slot meanwhile.
    has_no_credit = s.status.activity is not None and s.status.activity.blocker == Reason.CREDIT_EXHAUSTED
    return has_no_credit or s.has_elapsed(s.status.resting_since, s.timing.hibernate_after)


def _show_as_starting_until_delivered(s: Situation) -> Situation:
    """Keeps the session `not_started` until the agent has taken the delivery that the pod was started for."""
    failure = s.facts.failures.get(MarkUsed) or s.facts.failures.get(Deliver)
    failed = Cause(Reason.START_FAILED, failure) if failure else None
    if task_is_pending(s) and not s.held:
        if (
            s.session_axis.state == SessionState.IDLE
        ):  # The session was held, so its start timeout begins only now.
            s = s.with_status(runtime=s.status.runtime.replace(since=s.now))
            s = s.with_findings(new_start=Cause(Reason.SPAWN_REQUESTED))
        return still_starting(s, failed or forge_obstacle(s))
    about_to_work = s.refresh or any(isinstance(each, Deliver) and each.may_start for each in s.effects)
    waking = (
        s.findings.new_start or s.session_axis.state == SessionState.NOT_STARTED or start_keeps_failing(s)
    )
    if waking and about_to_work and s.activity != ActivityState.ACTIVE:
        return still_starting(s, failed) if failed else s
    return s.with_findings(state_follows_agent=True).requeue_after(
        s.status.resting_since, s.timing.hibernate_after
    )
