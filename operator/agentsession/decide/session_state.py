"""The one place that sets `status.session`. In each function here, the first match wins."""

from datetime import datetime
from typing import NamedTuple

from agentsession.decide.agent.activity import cause_from_runner, renewal_message
from agentsession.decide.findings import Findings
from agentsession.decide.pulls import pull_request
from agentsession.decide.reactions.responses import out_of_turns, pending_reactions
from agentsession.decide.reactions.triggers import has_no_changes
from agentsession.decide.situation import Situation
from agentsession.domain.durations import format_duration
from agentsession.domain.effects import OpenPullRequest
from agentsession.domain.facts import Cause
from agentsession.domain.protocol.conversation import MAX_NOTE
from agentsession.domain.resources.session import DesiredState
from agentsession.domain.resources.status import ActivityAxis, SessionAxis
from agentsession.domain.states import (
    DONE_REASONS,
    QUEUED,
    ActivityState,
    PrReason,
    PrState,
    Reaction,
    Reason,
    SessionState,
)
from agentsession.domain.text import clip

_WORKING_ON = {
    Reaction.CI_FAILED: Reason.FIXING_CI,
    Reaction.CHANGES_REQUESTED: Reason.RESOLVING_REVIEW,
    Reaction.BOT_COMMENTS: Reason.RESOLVING_REVIEW,
    Reaction.MERGE_CONFLICTS: Reason.RESOLVING_CONFLICTS,
}


class _Match(NamedTuple):
    state: SessionState
    cause: Cause
    stuck_at: datetime | None = None
    """When time alone would make the session stuck."""


def set_session_state(s: Situation) -> Situation:
    """Sets the session's state from the findings so far, and clears them."""
    if s.findings == Findings():
        return s
    axis = s.findings.from_backup
    if match := _first_match(s):
        stored, (reason, message) = s.session.status.session, match.cause
        since = stored.since if stored and stored.state == match.state else s.now
        message = message and clip(message, MAX_NOTE)
        axis = SessionAxis(state=match.state, reason=reason, since=since, message=message)
        s = s.requeue_after(match.stuck_at)
    return s._replace(status=s.status.replace(session=axis), findings=Findings())


def _first_match(s: Situation) -> _Match | None:
    found = s.findings
    if cause := found.end:
        return _Match(SessionState.DONE if cause.reason in DONE_REASONS else SessionState.TERMINATED, cause)
    if cause := found.unmet_precondition:
        return _Match(SessionState.NOT_STARTED if cause.reason in QUEUED else SessionState.STUCK, cause)
    if unavailable := found.unavailable:
        return _Match(
            SessionState.STUCK if unavailable.needs_person else SessionState.DETECTING, unavailable.cause
        )
    if start := found.pending_start:
        cause = start.obstacle or found.new_start or Cause(s.session_axis.reason, s.session_axis.message)
        return _Match(SessionState.STUCK if start.needs_person else SessionState.NOT_STARTED, cause)
    if found.state_follows_agent:
        return _from_agent(s)
    return _Match(SessionState.NOT_STARTED, found.new_start) if found.new_start else None


def _from_agent(s: Situation) -> _Match:
    if s.waits_for_person and s.status.activity:
        return _waiting_for_person(s, s.status.activity)
    if s.policy is None:
        message = (
            f"AgentProject {s.spec.project} does not exist any more. Apply it again to resume the session"
        )
        return _Match(SessionState.IDLE, Cause(Reason.SUSPENDED, message))
    if s.spec.state != DesiredState.RUNNING:
        return _Match(SessionState.IDLE, Cause(Reason.HELD if s.held else Reason.SUSPENDED))
    if s.activity == ActivityState.ACTIVE or s.status.waits_for_background:
        return _working(s)
    return _between_turns(s)


def _waiting_for_person(s: Situation, activity: ActivityAxis) -> _Match:
    if activity.state == ActivityState.WAITING_INPUT:
        title = activity.request.title if activity.request else None
        return _Match(SessionState.NEEDS_INPUT, Cause(Reason.PERMISSION_REQUESTED, title))
    blocker = activity.blocker or Reason.AGENT_ERROR
    return _Match(SessionState.STUCK, cause_from_runner(s, blocker, activity.message))


def _working(s: Situation) -> _Match:
    awaited = s.report.turn.waiting if s.report and s.report.turn else None
    # The wait for a background process has a deadline of its own, so silence during it is not a stall.
    progress, limit = None if awaited == "process" else s.progress_at, s.timing.stall_after
    if s.has_elapsed(progress, limit):
        message = (
            f"The agent has shown no progress for {format_duration(limit)}. Look at its log, or interrupt it"
        )
        return _Match(SessionState.STUCK, Cause(Reason.NO_PROGRESS, message))
    reasons = (reason for name, reason in _WORKING_ON.items() if name in s.status.delivered.reactions)
    note = "The agent is waiting for its background work" if awaited else _recent_renewal(s)
    cause = Cause(next(reasons, Reason.TASK_IN_PROGRESS), note)
    return _Match(SessionState.WORKING, cause, progress + limit if progress else None)


def _between_turns(s: Situation) -> _Match:
    if pending_reactions(s) and out_of_turns(s):
        message = (
            f"All {s.project.limits.automatic_turns} automatic turns are used. Send a message to continue"
        )
        return _Match(SessionState.STUCK, Cause(Reason.LIMIT_REACHED, message))
    if s.work.push == "retrying":
        since = s.status.activity.since if s.status.activity else None
        return _retrying(s, since, Cause(Reason.PUSH_FAILED, s.work.push_error))
    if cause := _failure_to_open(s):
        return _retrying(s, s.agent_stopped_at, cause)
    stalls_at = _pull_request_stalls_at(s)
    # A pull request that the operator can't read may have changed, so the stall needs a working forge.
    readable = pull_request.current_read(s) is not None and s.known_policy.forge_problem is None
    if stalls_at and s.now >= stalls_at and (readable or s.session_axis.reason == Reason.PR_STALLED):
        limit = format_duration(s.timing.pull_request_stall_after)
        message = f"The pull request has not changed for {limit}. Look for a check that hangs"
        return _Match(SessionState.STUCK, Cause(Reason.PR_STALLED, message))
    return _Match(SessionState.IDLE, _idle_cause(s), stalls_at)


def _retrying(s: Situation, since: datetime | None, cause: Cause) -> _Match:
    """A failure that is being retried usually passes, so it needs a person only after `stallAfter`."""
    limit = s.timing.stall_after
    state = SessionState.STUCK if s.has_elapsed(since, limit) else SessionState.IDLE
    return _Match(state, cause, since + limit if since else None)


def _failure_to_open(s: Situation) -> Cause | None:
    if not pull_request.needs_opening(s) or s.work.push != "ok":
        return None
    if failure := s.facts.failures.get(OpenPullRequest):
        return Cause(Reason.PR_NOT_OPENED, f"The pull request could not be opened yet: {failure}")
    # A restarted operator has forgotten the failure, so the stored one stays until the next attempt ends.
    return (
        Cause(s.session_axis.reason, s.session_axis.message)
        if s.session_axis.reason == Reason.PR_NOT_OPENED
        else None
    )


def _pull_request_stalls_at(s: Situation) -> datetime | None:
    pr, resting_since = s.status.pr, s.status.resting_since
    if pr.reason == PrReason.IN_PROGRESS and not pr.draft and pr.since and resting_since:
        return max(pr.since, resting_since) + s.timing.pull_request_stall_after
    return None


def _idle_cause(s: Situation) -> Cause:
    work = s.work
    if pull_request.all_work_is_merged(s):
        return Cause(Reason.MERGED_WAITING_DECISION)
    if s.status.pr.state == PrState.CLOSED and not pull_request.needs_opening(s):
        unpushed = ", and the agent's latest commits are not pushed" if work.push == "rejected" else ""
        advice = "Reopen it, send a message, or kill the session"
        return Cause(Reason.PR_CLOSED, f"The pull request was closed{unpushed}. {advice}")
    if work.push == "rejected":
        return Cause(Reason.PUSH_FAILED, work.push_error)
    if work.uncommitted:
        return Cause(Reason.UNSAVED_WORK, f"Not on the branch: {work.uncommitted}")
    if has_no_changes(s) and not s.spec.allow_empty:
        what = "has undone all of its changes" if pull_request.is_empty(s) else "changed nothing"
        return Cause(Reason.NO_CHANGES, f"The agent {what}. Read its last message, and reply to it")
    return Cause(Reason.TURN_ENDED, _recent_renewal(s))


def _recent_renewal(s: Situation) -> str | None:
    """Returns the note that the conversation was lost, until the new conversation's second delivery."""
    renewed = s.status.renewed_at_delivery
    if renewed is None or s.status.delivered.count > renewed + 1:
        return None
    return renewal_message(s)
