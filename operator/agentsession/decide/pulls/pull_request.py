"""Decides which pull request is the session's, records it in `status.pr`, and decides when to open one."""

from datetime import datetime, timedelta

from agentsession.decide.agent.activity import delivered_ids_with
from agentsession.decide.pulls.ladder import ladder_reason
from agentsession.decide.situation import Situation
from agentsession.domain.effects import Event, OpenPullRequest
from agentsession.domain.facts import ForgeRead
from agentsession.domain.forge import CheckState, Lookup, PullRequest
from agentsession.domain.resources.status import CheckLine, PrAxis
from agentsession.domain.states import PrReason, PrState, RuntimeReason
from agentsession.domain.text import clip

RECENT_FOR = timedelta(seconds=5)
_SEARCH_FOR = timedelta(minutes=2)
_SHOWN_CHECKS = 20


def current_read(s: Situation) -> ForgeRead | None:
    """Returns the latest read of the forge, unless it predates a restore or shows an earlier pull request."""
    read, axis = s.facts.forge, s.status.pr
    if read is None or not s.has_forge:
        return None
    if axis.reason == PrReason.CLEARED_ON_RESTORE and axis.since and read.began_at < axis.since:
        return None
    number = read.pull_request.number if read.pull_request else read.asked_for or 0
    return read if number >= (axis.number or 0) else None


def latest_if_open(s: Situation) -> PullRequest | None:
    """Returns the pull request as it was last read, if it is open."""
    read = current_read(s)
    return read.pull_request if read and s.status.pr.state == PrState.OPEN else None


def is_recently_read(s: Situation) -> bool:
    """Whether the latest read has only just ended, and began after the agent last stopped."""
    read, ended_at = current_read(s), s.agent_stopped_at
    if read is None or s.has_elapsed(read.ended_at, RECENT_FOR):
        return False
    return not ended_at or read.began_at >= ended_at


def is_looked_up(s: Situation) -> bool:
    """Whether the operator knows if the branch has a pull request."""
    return not s.has_forge or s.status.pr.state != PrState.NONE or current_read(s) is not None


def has_new_commits(s: Situation) -> bool:
    """Whether the agent has commits that no pull request has shown yet."""
    return s.work.commits > 0 and s.work.head != s.status.pr.carries


def shows_older_commit(s: Situation) -> bool:
    """Whether the forge has not caught up with the agent's latest commit, and is still expected to."""
    pr = s.status.pr
    is_emptied = pr.state == PrState.OPEN and pr.carries not in (None, s.work.head) and bool(s.work.head)
    if not (has_new_commits(s) or is_emptied):
        return False
    ended_at = s.agent_stopped_at
    return s.work.push == "retrying" or (
        ended_at is not None and not s.has_elapsed(ended_at, s.timing.checks_grace)
    )


def is_empty(s: Situation) -> bool:
    """Whether the open pull request changes nothing.

    To the runner a merged branch looks empty too, so a read from before the agent stopped does not count.
    """
    read, ended_at = current_read(s), s.agent_stopped_at
    is_stale = read is not None and ended_at is not None and read.began_at < ended_at
    return s.status.pr.reason == PrReason.NO_CHANGES and not is_stale


def has_ended(s: Situation) -> bool:
    return s.status.pr.state in (PrState.MERGED, PrState.CLOSED)


def has_follow_up(s: Situation) -> bool:
    """Whether the agent has had a delivery since the pull request was merged or closed."""
    return s.status.delivered.count > (s.status.pr.ended_at_delivery or 0)


def all_commits_are_merged(s: Situation) -> bool:
    return s.status.pr.state == PrState.MERGED and not has_new_commits(s)


def all_work_is_merged(s: Situation) -> bool:
    """Whether all commits are merged, and no follow-up has left uncommitted work."""
    return all_commits_are_merged(s) and not (s.work.uncommitted and has_follow_up(s))


def must_leave_merged_head(s: Situation) -> bool:
    """Whether the runner still has to move the branch from the merged commits onto the base branch."""
    return s.status.pr.state == PrState.MERGED and s.work.merged_head != s.status.pr.head_sha


def needs_opening(s: Situation) -> bool:
    """Whether there are commits for a new pull request. After a close, someone must have asked for them."""
    match s.status.pr.state:
        case PrState.NONE:
            return s.has_forge and s.work.commits > 0
        case PrState.MERGED:
            return has_new_commits(s)
        case state:
            return state == PrState.CLOSED and has_new_commits(s) and has_follow_up(s)


def record_pull_request(s: Situation) -> Situation:
    """Updates `status.pr` from the latest read of the forge."""
    read = current_read(s)
    pr = read.pull_request if read else None
    if read and s.status.pr.number is not None and _has_vanished(s, pr):
        return _record_vanished(s)
    if not pr or not _is_ours(s, pr):
        return s
    if _has_run_before(s, pr):
        s = _skip_earlier_messages(s)
    known = s.status.pr if s.status.pr.number == pr.number else PrAxis(carries=s.status.pr.carries)
    same_head = known.head_sha == pr.head_sha
    axis = known.replace(
        state=pr.state,
        number=pr.number,
        url=pr.url,
        head_sha=pr.head_sha,
        base=pr.base_branch or None,
        head_since=known.head_since if same_head else s.now,
        inherited=_is_inherited(s, pr) or None,
        carries=pr.head_sha if pr.head_sha == s.work.head else known.carries,
    )
    s = (
        _record_open(s, pr, axis, known.reason if same_head else None)
        if pr.state == PrState.OPEN
        else _record_ended(s, axis)
    )
    moved = not same_head or (s.status.pr.reason, s.status.pr.checks) != (known.reason, known.checks)
    return s.with_status(pr=s.status.pr.replace(since=s.now)) if moved else s


def open_if_needed(s: Situation) -> Situation:
    """Lists `OpenPullRequest`. It may start once the agent has stopped and its commits are pushed."""
    ready = (
        is_looked_up(s) and not s.status.mid_cycle and s.work.push == "ok" and not must_leave_merged_head(s)
    )
    if needs_opening(s) and (base := s.base_branch):
        return s.add_effect(OpenPullRequest(base, may_start=ready))
    return s


def search_deadline(s: Situation) -> datetime | None:
    """Returns until when a stopped session looks for a pull request that it may have opened.

    A kill or a suspension cancels `OpenPullRequest`, but the request may have reached the forge already.
    """
    runtime = s.status.runtime
    cancelled = runtime.reason in (RuntimeReason.SUSPENDED, RuntimeReason.FINISHED) and needs_opening(s)
    return runtime.since + max(_SEARCH_FOR, 2 * s.timing.poll_every) if cancelled and runtime.since else None


def to_watch(s: Situation) -> Lookup | None:
    """Returns what the forge poller should read for this session, or None if nothing can change."""
    status, branch = s.status, s.session.branch
    if not s.has_forge:
        return None
    if (deadline := search_deadline(s)) and s.now < deadline:
        return Lookup(branch)
    if status.pr.state == PrState.NONE:
        # One read is enough to learn that the branch has none. During the first turn even that can wait.
        unknown = current_read(s) is None and (status.holds_branch or s.work.commits > 0)
        is_needed = (
            s.work.commits > 0 or not status.mid_turn or status.pr.reason == PrReason.CLEARED_ON_RESTORE
        )
        return Lookup(branch) if s.refresh or (unknown and is_needed) else None
    may_reopen = status.pr.state == PrState.CLOSED and not status.ended
    return Lookup(branch, status.pr.number) if status.pr.state == PrState.OPEN or may_reopen else None


def _has_vanished(s: Situation, pr: PullRequest | None) -> bool:
    """Whether the pull request was deleted, or its number now belongs to one in another repository."""
    known = s.status.pr
    return pr is None or (
        pr.number == known.number and pr.url != known.url and pr.opened_for != s.session.identity
    )


def _record_vanished(s: Situation) -> Situation:
    if s.status.pr.state != PrState.OPEN:
        return s
    return _record_ended(s, s.status.pr.replace(state=PrState.CLOSED, since=s.now))


def _is_ours(s: Situation, pr: PullRequest) -> bool:
    """Whether the pull request is the session's. A branch named in the spec may have older, finished ones."""
    if s.status.pr.number is not None:
        return True
    if s.status.ended and pr.opened_for != s.session.identity:  # The branch has passed to another session.
        return False
    return (
        pr.state == PrState.OPEN
        or s.spec.branch is None
        or bool(s.status.pr.carries)
        or (
            (pr.opened_for, pr.head_sha) == (s.session.identity, s.work.head)
            and s.agent_stopped_at is not None
        )
    )


def _is_inherited(s: Situation, pr: PullRequest) -> bool:
    """Whether the pull request was opened for another task on the branch that the spec names."""
    return s.spec.branch is not None and pr.opened_for != s.session.identity


def _has_run_before(s: Situation, pr: PullRequest) -> bool:
    """Whether the same manifest has run before, and no runner will report which messages it delivered."""
    first_sight = s.status.pr.reason == PrReason.NOT_CREATED and s.status.delivered.count == 0
    return first_sight and not _is_inherited(s, pr) and (pr.state != PrState.OPEN or s.facts.claim is None)


def _skip_earlier_messages(s: Situation) -> Situation:
    if not (ids := [message.id for message in s.spec.messages]):
        return s
    names = ", ".join(ids)
    note = f"This task has run before, so these messages are skipped: {names}. To send one, change its id"
    delivered = s.status.delivered.replace(messages=delivered_ids_with(s, *ids))
    return s.with_status(delivered=delivered).add_event(Event("MessagesSkipped", note))


def _record_open(s: Situation, pr: PullRequest, axis: PrAxis, last: PrReason | None) -> Situation:
    grace = s.timing.checks_grace
    had_checks = bool(axis.had_checks or pr.checks)
    reason = ladder_reason(
        pr, checks_expected=had_checks or not s.has_elapsed(axis.head_since, grace), last=last
    )
    if (s.work.head, s.work.commits, s.work.push) == (pr.head_sha, 0, "ok"):
        reason = PrReason.NO_CHANGES
    checks = sorted(pr.checks, key=lambda check: (list(CheckState).index(check.state), check.name))
    lines = tuple(
        CheckLine(name=clip(check.name, 100), state=check.state, url=check.url[:300] or None)
        for check in checks[:_SHOWN_CHECKS]
    )
    s = s.with_status(
        pr=axis.replace(
            reason=reason, draft=pr.draft, checks=lines, had_checks=had_checks, ended_at_delivery=None
        )
    )
    if shows_older_commit(s) and s.work.push == "ok":  # Read until the forge shows the push.
        s = s.requeue_after(s.now, RECENT_FOR) if is_recently_read(s) else s.request_forge_read()
    return s if had_checks else s.requeue_after(axis.head_since, grace)


def _record_ended(s: Situation, axis: PrAxis) -> Situation:
    delivered = s.status.delivered
    reason = PrReason.MERGED if axis.state == PrState.MERGED else PrReason.CLOSED_UNMERGED
    at = delivered.count if axis.ended_at_delivery is None else axis.ended_at_delivery
    return s.with_status(pr=axis.replace(reason=reason, ended_at_delivery=at))
