"""The session's state while nothing is in doubt: what its activity and its work say. First match wins."""

from datetime import datetime

from agentsession.decide.agent.activity import renewal_words
from agentsession.decide.pulls import pull_request
from agentsession.decide.reactions.responses import out_of_turns, owed_reactions
from agentsession.decide.reactions.triggers import has_nothing_to_show
from agentsession.decide.situation import Situation
from agentsession.domain.durations import format_duration
from agentsession.domain.effects import GrowClaim, OpenPullRequest
from agentsession.domain.facts import Cause
from agentsession.domain.resources.session import DesiredState
from agentsession.domain.resources.status import ActivityAxis
from agentsession.domain.states import ActivityState, PrReason, PrState, Reaction, Reason, SessionState

_WORKING_ON = {
    Reaction.CI_FAILED: Reason.FIXING_CI,
    Reaction.CHANGES_REQUESTED: Reason.RESOLVING_REVIEW,
    Reaction.BOT_COMMENTS: Reason.RESOLVING_REVIEW,
    Reaction.MERGE_CONFLICTS: Reason.RESOLVING_CONFLICTS,
}


def stand(s: Situation) -> Situation:
    if s.sticky and s.status.activity:
        return _waiting(s, s.status.activity)
    if s.policy is None:
        message = f"AgentProject {s.spec.project} is gone. The session goes on when it is back"
        return s.enter(SessionState.IDLE, Cause(Reason.SUSPENDED, message))
    if s.spec.state != DesiredState.RUNNING:
        return s.enter(SessionState.IDLE, Cause(Reason.HELD if s.held else Reason.SUSPENDED))
    if s.activity == ActivityState.ACTIVE or s.status.waits_for_background:
        return _working(s)
    return _resting(s)


def runners_cause(s: Situation, reason: Reason, message: str | None) -> Cause:
    """The runner advises a larger volume, and can't know that the storage has refused one."""
    refusal = s.facts.failures.get(GrowClaim) if reason == Reason.DISK_FULL else None
    return Cause(reason, f"{(message or '').rstrip('.')}. {refusal}" if refusal else message or None)


def _waiting(s: Situation, activity: ActivityAxis) -> Situation:
    if activity.state == ActivityState.WAITING_INPUT:
        title = activity.request.title if activity.request else None
        return s.enter(SessionState.NEEDS_INPUT, Cause(Reason.PERMISSION_REQUESTED, title))
    return s.enter(
        SessionState.STUCK, runners_cause(s, activity.blocker or Reason.AGENT_ERROR, activity.message)
    )


def _working(s: Situation) -> Situation:
    awaited = s.report.turn.waiting if s.report and s.report.turn else None
    # The wait for a process ends by itself, so its silence is no stall.
    progress, limit = None if awaited == "process" else s.progress_at, s.timing.stall_after
    if s.passed(progress, limit):
        message = (
            f"The agent has shown no progress for {format_duration(limit)}. Look at its log, or interrupt it"
        )
        return s.enter(SessionState.STUCK, Cause(Reason.NO_PROGRESS, message))
    reasons = (reason for name, reason in _WORKING_ON.items() if name in s.status.delivered.reactions)
    words = "The agent has stopped, and its background work goes on" if awaited else _renewal(s)
    cause = Cause(next(reasons, Reason.TASK_IN_PROGRESS), words)
    return s.enter(SessionState.WORKING, cause).look_again(progress, limit)


def _resting(s: Situation) -> Situation:
    pr, timing = s.status.pr, s.timing
    if owed_reactions(s) and out_of_turns(s):
        message = f"All {s.project.limits.automatic_turns} automatic turns are spent. Send a message to go on"
        return s.enter(SessionState.STUCK, Cause(Reason.LIMIT_REACHED, message))
    if s.work.push == "retrying":
        since = s.status.activity.since if s.status.activity else None
        return _trying(s, since, Cause(Reason.PUSH_FAILED, s.work.push_error))
    if cause := _not_opened(s):
        return _trying(s, s.turn_ended_at, cause)
    if pr.reason == PrReason.IN_PROGRESS and not pr.draft and pr.since and s.status.resting_since:
        since, limit = max(pr.since, s.status.resting_since), timing.pull_request_stall_after
        confirmed = pull_request.current_read(s) is not None and s.known_policy.forge_problem is None
        if s.passed(since, limit) and (confirmed or s.axis.reason == Reason.PR_STALLED):
            message = f"The pull request has not moved for {format_duration(limit)}. Look at its checks"
            return s.enter(SessionState.STUCK, Cause(Reason.PR_STALLED, message))
        s = s.look_again(since, limit)
    return s.enter(SessionState.IDLE, _idle_cause(s))


def _trying(s: Situation, since: datetime | None, cause: Cause) -> Situation:
    """Most such failures pass. One that lasts needs a person, though it is still tried."""
    state = SessionState.STUCK if s.passed(since, s.timing.stall_after) else SessionState.IDLE
    return s.enter(state, cause).look_again(since, s.timing.stall_after)


def _not_opened(s: Situation) -> Cause | None:
    if not pull_request.needs_opening(s) or s.work.push != "ok":
        return None
    if failure := s.facts.failures.get(OpenPullRequest):
        return Cause(Reason.PR_NOT_OPENED, f"The pull request could not be opened yet: {failure}")
    # A restarted operator has yet to fail for itself.
    return Cause(s.axis.reason, s.axis.message) if s.axis.reason == Reason.PR_NOT_OPENED else None


def _idle_cause(s: Situation) -> Cause:
    work = s.work
    if pull_request.is_wholly_merged(s) and not (work.uncommitted and pull_request.is_followed_up(s)):
        return Cause(Reason.MERGED_WAITING_DECISION)
    if s.status.pr.state == PrState.CLOSED and not pull_request.needs_opening(s):
        unpushed = ", and the agent's latest commits are not pushed" if work.push == "rejected" else ""
        advice = "Reopen it, send a message, or kill the session"
        return Cause(Reason.PR_CLOSED, f"The pull request was closed{unpushed}. {advice}")
    if work.push == "rejected":
        return Cause(Reason.PUSH_FAILED, work.push_error)
    if work.uncommitted:
        return Cause(Reason.UNSAVED_WORK, f"Not on the branch: {work.uncommitted}")
    if has_nothing_to_show(s) and not s.spec.allow_empty:
        what = "has undone all of its changes" if pull_request.is_empty(s) else "changed nothing"
        return Cause(Reason.NO_CHANGES, f"The agent {what}. Read its last words, and send it a message")
    return Cause(Reason.TURN_ENDED, _renewal(s))


def _renewal(s: Situation) -> str | None:
    renewed = s.status.renewed_at_delivery
    if renewed is None or s.status.delivered.count > renewed + 1:
        return None
    return renewal_words(s)
