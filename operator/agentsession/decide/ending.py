"""What a session at rest may come to: a merge, `done`, or its cleanup."""

from dataclasses import replace
from datetime import timedelta

from agentsession.decide.agent.deliveries import pending_messages, task_is_owed
from agentsession.decide.pod.stopping import end
from agentsession.decide.pulls import pull_request
from agentsession.decide.pulls.ladder import checks_passed
from agentsession.decide.reactions.responses import owed_reactions
from agentsession.decide.reactions.triggers import has_nothing_to_show
from agentsession.decide.situation import Situation
from agentsession.domain.effects import DeleteSession, MergePullRequest
from agentsession.domain.facts import Cause
from agentsession.domain.resources.project import Action
from agentsession.domain.resources.session import DoneWhen
from agentsession.domain.states import PrReason, PrState, Reaction, Reason, SessionState

_OUTBOX_GRACE = timedelta(hours=1)
_DEPENDENTS_GRACE = timedelta(minutes=1)


def done_when(s: Situation) -> DoneWhen:
    return s.spec.done_when or (DoneWhen.MERGED if s.has_forge else DoneWhen.TURN_ENDS)


def is_at_rest(s: Situation) -> bool:
    """Idle of its own accord, with nothing left to tell the agent."""
    idle = s.axis.state == SessionState.IDLE and s.axis.reason not in (Reason.SUSPENDED, Reason.HELD)
    return idle and not _has_work_left(s)


def _has_work_left(s: Situation) -> bool:
    return bool(s.status.mid_turn or task_is_owed(s) or pending_messages(s) or owed_reactions(s))


def is_complete(s: Situation) -> bool:
    if s.axis.state == SessionState.DONE:
        return True
    if not pull_request.is_wholly_merged(s):
        return False
    if s.status.ended:
        return True
    left_over = s.work.uncommitted and pull_request.is_followed_up(s)
    return not (left_over or s.sticky or s.status.mid_turn or task_is_owed(s) or pending_messages(s))


def is_ready_to_merge(s: Situation) -> bool:
    return s.status.pr.reason == PrReason.MERGE_READY and s.work.push == "ok" and not pull_request.lags(s)


def auto_merge(s: Situation) -> MergePullRequest | None:
    pr = pull_request.open_pull_request(s)
    chosen = s.project.reaction(Reaction.APPROVED_AND_GREEN).action == Action.AUTO_MERGE
    if chosen and pr and is_ready_to_merge(s) and checks_passed(pr) and pr.head_sha in pr.approved_commits:
        return MergePullRequest(pr.number, pr.head_sha)
    return None


def conclude(s: Situation) -> Situation:
    if not is_at_rest(s):
        only_in_doubt = s.status.detecting and not (s.held or s.sticky or _has_work_left(s))
        merge = auto_merge(s) if only_in_doubt else None
        return s.add_effect(replace(merge, may_start=False)) if merge else s
    if merge := auto_merge(s):
        thorough = s.facts.forge is not None and not s.facts.forge.routine
        may_start = thorough and pull_request.is_fresh(s)
        s = (s if may_start else s.refreshing()).add_effect(replace(merge, may_start=may_start))
        if MergePullRequest not in s.facts.failures:
            return s
    if reason := _done_reason(s):
        return _end_if_sure(s, SessionState.DONE, reason)
    if s.status.pr.state == PrState.OPEN or s.status.resting_since is None or pull_request.needs_opening(s):
        return s
    since = max(s.status.resting_since, s.status.pr.since or s.status.resting_since)
    if not s.passed(since, s.timing.end_after):
        return s.look_again(since, s.timing.end_after)
    reason = Reason.PR_MERGED if s.status.pr.state == PrState.MERGED else Reason.AUTO_CLEANUP
    return _end_if_sure(s, SessionState.TERMINATED, reason)


def expire(s: Situation) -> Situation:
    if (ttl := s.spec.ttl_after_end) is None:
        return s
    ttl += _OUTBOX_GRACE if s.status.outbox else timedelta(0)
    if not s.passed(s.axis.since, ttl):
        return s.look_again(s.axis.since, ttl)
    return s.look_again(s.now, _DEPENDENTS_GRACE) if s.facts.has_dependents else s.add_effect(DeleteSession())


def _done_reason(s: Situation) -> Reason | None:
    turn, pr, done_at = s.status.turn, s.status.pr, s.status.handled.done_at_turn
    if done_at is not None and (turn.number if turn else 0) <= done_at:
        return None
    if (
        s.work.push != "ok"
        or s.work.uncommitted
        or pull_request.needs_opening(s)
        or pr.state == PrState.CLOSED
    ):
        return None
    if has_nothing_to_show(s):
        return Reason.NOTHING_TO_CHANGE if s.spec.allow_empty else None
    wanted = done_when(s)
    if wanted == DoneWhen.TURN_ENDS:
        return Reason.TURN_COMPLETE
    found = pull_request.open_pull_request(s)
    mergeable = is_ready_to_merge(s) and found is not None and found.conflicts is False
    return (
        Reason.MERGEABLE
        if wanted == DoneWhen.MERGEABLE and (mergeable or pr.state == PrState.MERGED)
        else None
    )


def _end_if_sure(s: Situation, state: SessionState, reason: Reason) -> Situation:
    """A merge is final. Anything else may have changed since the forge was last asked."""
    sure = not s.has_forge or s.status.pr.state == PrState.MERGED or pull_request.is_fresh(s)
    return end(s, state, Cause(reason)) if sure else s.refreshing()
