"""Decides how a session that has nothing left to do finishes: by a merge, as `done`, or by cleanup."""

from dataclasses import replace
from datetime import timedelta

from agentsession.decide.agent.deliveries import pending_messages, task_is_pending
from agentsession.decide.pod.stopping import end_session
from agentsession.decide.pulls import pull_request
from agentsession.decide.pulls.ladder import checks_passed
from agentsession.decide.reactions.responses import pending_reactions
from agentsession.decide.reactions.triggers import has_no_changes
from agentsession.decide.situation import Situation
from agentsession.domain.effects import DeleteSession, MergePullRequest
from agentsession.domain.facts import Cause
from agentsession.domain.resources.project import Action
from agentsession.domain.resources.session import DoneWhen
from agentsession.domain.states import PrReason, PrState, Reaction, Reason, SessionState

_OUTBOX_GRACE = timedelta(hours=1)
_RECHECK_DEPENDENTS_AFTER = timedelta(minutes=1)


def done_when(s: Situation) -> DoneWhen:
    return s.spec.done_when or (DoneWhen.MERGED if s.has_forge else DoneWhen.TURN_ENDS)


def is_at_rest(s: Situation) -> bool:
    """Whether the session is idle without being suspended or held, and nothing waits to be delivered."""
    idle = s.session_axis.state == SessionState.IDLE and s.session_axis.reason not in (
        Reason.SUSPENDED,
        Reason.HELD,
    )
    return idle and not (_has_work_left(s) or pending_reactions(s))


def _has_work_left(s: Situation) -> bool:
    return bool(s.status.mid_turn or task_is_pending(s) or pending_messages(s))


def is_complete(s: Situation) -> bool:
    """Whether the session has achieved its task: it is `done`, or all of its work is merged."""
    if s.session_axis.state == SessionState.DONE:
        return True
    if s.status.ended:
        return pull_request.all_commits_are_merged(s)
    return pull_request.all_work_is_merged(s) and not (s.waits_for_person or _has_work_left(s))


def is_ready_to_merge(s: Situation) -> bool:
    return (
        s.status.pr.reason == PrReason.MERGE_READY
        and s.work.push == "ok"
        and not pull_request.shows_older_commit(s)
    )


def auto_merge(s: Situation) -> MergePullRequest | None:
    """Returns the merge to make, if the project has switched auto-merge on and the pull request qualifies."""
    pr = pull_request.latest_if_open(s)
    chosen = s.project.reaction(Reaction.APPROVED_AND_GREEN).action == Action.AUTO_MERGE
    if chosen and pr and is_ready_to_merge(s) and checks_passed(pr) and pr.head_sha in pr.approved_commits:
        return MergePullRequest(pr.number, pr.head_sha)
    return None


def merge_or_end(s: Situation) -> Situation:
    """For a session at rest: merges its pull request, or ends it as done, or ends it after `endAfter`."""
    if not is_at_rest(s):
        return _defer_merge_while_in_doubt(s)
    if merge := auto_merge(s):
        # Who has write access, and so whose approval counts, must not come from a cache.
        uncached = s.facts.forge is not None and not s.facts.forge.may_be_cached
        may_start = uncached and pull_request.is_recently_read(s)
        s = (s if may_start else s.request_forge_read()).add_effect(replace(merge, may_start=may_start))
        if MergePullRequest not in s.facts.failures:
            return s
    if reason := _done_reason(s):
        return _end_on_recent_read(s, reason)
    if s.status.pr.state == PrState.OPEN or s.status.resting_since is None or pull_request.needs_opening(s):
        return s
    since = max(s.status.resting_since, s.status.pr.since or s.status.resting_since)
    if not s.has_elapsed(since, s.timing.end_after):
        return s.requeue_after(since, s.timing.end_after)
    reason = Reason.PR_MERGED if s.status.pr.state == PrState.MERGED else Reason.AUTO_CLEANUP
    return _end_on_recent_read(s, reason)


def delete_after_ttl(s: Situation) -> Situation:
    """Deletes an ended session after `spec.ttlAfterEnd`. Unsent notices and dependent sessions delay that."""
    if not s.status.ended or (ttl := s.spec.ttl_after_end) is None:
        return s
    ttl += _OUTBOX_GRACE if s.status.outbox else timedelta(0)
    if not s.has_elapsed(s.session_axis.since, ttl):
        return s.requeue_after(s.session_axis.since, ttl)
    return (
        s.requeue_after(s.now, _RECHECK_DEPENDENTS_AFTER)
        if s.facts.has_dependents
        else s.add_effect(DeleteSession())
    )


def _defer_merge_while_in_doubt(s: Situation) -> Situation:
    """Keeps the merge listed while an idle agent is in doubt, so that a failed probe does not cancel it."""
    busy = s.held or s.waits_for_person or _has_work_left(s) or pending_reactions(s)
    merge = auto_merge(s) if s.status.detecting and not busy else None
    return s.add_effect(replace(merge, may_start=False)) if merge else s


def _done_reason(s: Situation) -> Reason | None:
    """Returns why the session is done, or None if `spec.doneWhen` is not met."""
    turn, pr, done_at = s.status.turn, s.status.pr, s.status.handled.done_at_turn
    if done_at is not None and (turn.number if turn else 0) <= done_at:
        return None  # The session was restored, and has had no turn since.
    if (
        s.work.push != "ok"
        or s.work.uncommitted
        or pull_request.needs_opening(s)
        or pr.state == PrState.CLOSED
    ):
        return None
    if has_no_changes(s):
        return Reason.NOTHING_TO_CHANGE if s.spec.allow_empty else None
    wanted = done_when(s)
    if wanted == DoneWhen.TURN_ENDS:
        return Reason.TURN_COMPLETE
    found = pull_request.latest_if_open(s)
    mergeable = is_ready_to_merge(s) and found is not None and found.conflicts is False
    return (
        Reason.MERGEABLE
        if wanted == DoneWhen.MERGEABLE and (mergeable or pr.state == PrState.MERGED)
        else None
    )


def _end_on_recent_read(s: Situation, reason: Reason) -> Situation:
    """Ends the session only on a fresh read, because a pull request that is not merged can still change."""
    sure = not s.has_forge or s.status.pr.state == PrState.MERGED or pull_request.is_recently_read(s)
    return end_session(s, Cause(reason)) if sure else s.request_forge_read()
