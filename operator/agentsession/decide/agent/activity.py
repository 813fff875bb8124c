"""Copies the runner's report into the status, so that the other deciders also work without a pod."""

from decimal import Decimal

from agentsession.decide.reactions.budgets import record_of, reset_budgets, with_record
from agentsession.decide.reactions.notices import answer_on_pull_request, event_for
from agentsession.decide.situation import Situation
from agentsession.domain.effects import Event, GrowClaim
from agentsession.domain.facts import Cause
from agentsession.domain.protocol.conversation import Ledger
from agentsession.domain.protocol.link import Report, Totals, Turn
from agentsession.domain.resources.status import ActivityAxis, Result, TurnRecord, Usage
from agentsession.domain.states import REVIEW_REACTIONS, ActivityState, Reason
from agentsession.domain.text import digest

_REMEMBERED_MESSAGES = 200
_READY = frozenset({ActivityState.READY, ActivityState.IDLE})


def record_report(s: Situation) -> Situation:
    report = s.report
    if report is None or s.status.runtime.stopped or _out_of_order(s, report):
        return s
    if report.ledger.count > s.status.delivered.count:
        s = _record_delivery(s, report.ledger)
    if report.turn:
        s = _record_turn(s, report.turn)
    s = _record_renewal(s, report)
    activity = _activity(s, report)
    s = s.with_status(activity=activity, work=report.work, usage=_usage(s, report.totals))
    return _mark_idle(s, activity)


def renewal_message(s: Situation) -> str:
    start = "the same files" if s.status.renewed_on_same_volume else "the pushed branch"
    return f"The earlier conversation is gone: this one starts from the task and {start}"


def cause_from_runner(s: Situation, reason: Reason, message: str | None) -> Cause:
    """Returns the runner's reason and message. For a full disk, it adds why the volume could not grow.

    The runner advises a larger volume, and can't know that the storage has refused one.
    """
    refusal = s.facts.failures.get(GrowClaim) if reason == Reason.DISK_FULL else None
    return Cause(reason, f"{(message or '').rstrip('.')}. {refusal}" if refusal else message or None)


def mark_agent_exited(s: Situation) -> Situation:
    """Sets the activity to `exited` when the pod goes. A permission request or a block stays as it is."""
    if s.waits_for_person or s.activity in (None, ActivityState.EXITED):
        return s
    last_seen = s.facts.link.progress_at if s.facts.link else None
    return s.with_status(
        activity=ActivityAxis(state=ActivityState.EXITED, since=last_seen or s.now, source="operator")
    )


def delivered_ids_with(s: Situation, *ids: str) -> tuple[str, ...]:
    """Adds `ids` to those of the delivered messages. Keeps the newest, and all that are still in the spec."""
    every = list(dict.fromkeys((*s.status.delivered.messages, *ids)))
    kept = {*every[-_REMEMBERED_MESSAGES:], *(message.id for message in s.spec.messages)}
    return tuple(each for each in every if each in kept)


def _out_of_order(s: Situation, report: Report) -> bool:
    """Whether the report is older than the status. A count of zero is not: it comes from a new volume."""
    return 0 < report.ledger.count < s.status.delivered.count


def _record_delivery(s: Situation, ledger: Ledger) -> Situation:
    """Stores the ledger that the runner acknowledged. A reaction's attempt counts only from here on."""
    s = s.with_status(delivered=ledger.replace(messages=delivered_ids_with(s, *ledger.messages)))
    if ledger.by_person:
        return reset_budgets(s)
    for name, occasion in ledger.reactions.items():
        record = record_of(s, name)
        sent = record.replace(occasion=occasion, owed=False, attempts=record.attempts + 1, head=s.work.head)
        s = with_record(s, name, sent).add_event(
            event_for(name, f"Sent to the agent (attempt {sent.attempts})")
        )
    return s


def _record_renewal(s: Situation, report: Report) -> Situation:
    """Records, once, that the conversation was lost and a new one takes its place."""
    count, known = s.status.delivered.count, s.status.renewed_at_delivery
    # A conversation that has no brief, although there have been deliveries, is new right now.
    at = report.renewed_at if report.briefed else count
    if not at or not (known or 0) < at <= count:
        return s
    s = s.with_status(renewed_at_delivery=at, renewed_on_same_volume=report.turn is not None)
    return s.add_event(Event("ConversationRenewed", renewal_message(s), warning=True))


def _record_turn(s: Situation, turn: Turn) -> Situation:
    """Records the turn's progress. Each time the agent stops, its summary becomes the session's result."""
    known = s.status.turn
    if known is None or known.number != turn.number:
        known = TurnRecord(number=turn.number)
    record = TurnRecord(number=turn.number, own_cycles=turn.own_cycles or None, answers=known.answers)
    if not (turn.finished or turn.waiting):
        return s.with_status(turn=record)
    if known.own_cycles == record.own_cycles and (known.ended_at if turn.finished else known.stopped_at):
        return s  # This stop of the agent has been recorded already.
    if _answers_review(s, turn, answers := known.answers or ()):
        s, record = answer_on_pull_request(s, turn), record.replace(answers=(*answers, digest(turn.summary)))
    s = s.with_status(result=Result(summary=turn.summary), resting_since=None)
    if not turn.finished:
        return s.with_status(turn=record.replace(stopped_at=s.now))
    return s.with_status(turn=record.replace(ended_at=s.now), runtime=s.status.runtime.replace(crashes=0))


def _answers_review(s: Situation, turn: Turn, earlier: tuple[str, ...]) -> bool:
    """Whether to post the summary of a turn that handles a review.

    It is posted when the agent first stops, and once more if the turn ends with a different summary.
    """
    if not (turn.summary and s.status.delivered.reactions.keys() & REVIEW_REACTIONS):
        return False
    return not earlier or (turn.finished and len(earlier) == 1 and digest(turn.summary) not in earlier)


def _activity(s: Situation, report: Report) -> ActivityAxis:
    known = s.status.activity
    if known and report.activity == ActivityState.EXITED and s.waits_for_person:
        return known
    if report.activity in _READY:
        is_still_ready = s.activity in _READY and not _has_worked_since(s)
        return known if known and is_still_ready else ActivityAxis(state=ActivityState.READY, since=s.now)
    blocked = report.activity == ActivityState.BLOCKED
    return ActivityAxis(
        state=report.activity,
        since=known.since if known and known.state == report.activity else s.now,
        blocker=report.blocker if blocked else None,
        message=report.message if blocked else None,
        request=report.request if report.activity == ActivityState.WAITING_INPUT else None,
    )


def _has_worked_since(s: Situation) -> bool:
    """Whether the agent has worked since the stored status. A short turn can pass between two reports."""
    before, turn = s.session.status.turn, s.status.turn
    return (before and (before.number, before.own_cycles)) != (turn and (turn.number, turn.own_cycles))


def _mark_idle(s: Situation, activity: ActivityAxis) -> Situation:
    """Turns `ready` into `idle` after `timing.idleAfter`.

    `since` stays the time at which the agent stopped, because other deadlines count from it.
    """
    if activity.state != ActivityState.READY:
        return s
    if not s.has_elapsed(activity.since, s.timing.idle_after):
        return s.requeue_after(activity.since, s.timing.idle_after)
    return s.with_status(activity=activity.replace(state=ActivityState.IDLE))


def _usage(s: Situation, totals: Totals) -> Usage:
    usage = (s.status.usage or Usage()).replace(
        turns=totals.turns, working_seconds=int(totals.working_seconds)
    )
    usage = usage.replace(model=totals.model or usage.model)
    if totals.cost_usd is None:
        return usage
    cost = Decimal(f"{totals.cost_usd:.4f}")
    if s.status.usage is None:  # An earlier session on this volume spent that, and has counted it.
        return usage.replace(cost_usd=str(cost))
    more = cost - Decimal(usage.cost_usd or 0)
    if more <= 0 and usage.cost_usd is not None:
        return usage
    today = s.now.date()
    so_far = Decimal(usage.day_cost_usd or 0) if usage.day == today else 0
    return usage.replace(cost_usd=str(cost), day=today, day_cost_usd=str(so_far + more))
