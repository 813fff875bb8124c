"""Tracks each reaction's budget: how many attempts and how much time it has before it escalates."""

from datetime import timedelta

from agentsession.decide.situation import Situation
from agentsession.domain.resources.project import SENDABLE, ReactionSpec
from agentsession.domain.resources.session import DesiredState
from agentsession.domain.resources.status import ReactionRecord
from agentsession.domain.states import QUEUED, PrState, Reaction

_UNUSED = ReactionRecord()


def record_of(s: Situation, name: Reaction) -> ReactionRecord:
    return s.status.reactions.get(name, _UNUSED)


def with_record(s: Situation, name: Reaction, record: ReactionRecord | None) -> Situation:
    """Stores a reaction's record. None, or a record with only defaults, removes it from the status."""
    if (record or _UNUSED) == record_of(s, name):
        return s
    records = s.status.reactions | {name: record or _UNUSED}
    return s.with_status(reactions={key: each for key, each in records.items() if each != _UNUSED})


def reset_budgets(s: Situation) -> Situation:
    """Gives every reaction its attempts and its time back."""
    for name in SENDABLE:
        s = with_record(s, name, ReactionRecord(occasion=record_of(s, name).occasion))
    return s


def _stop_clock(s: Situation, record: ReactionRecord) -> ReactionRecord:
    return record.replace(since=None, seconds=int(_elapsed(s, record).total_seconds()))


def out_of_time(s: Situation, record: ReactionRecord, rule: ReactionSpec) -> bool:
    return (
        rule.escalate_after is not None and record.attempts > 0 and _elapsed(s, record) >= rule.escalate_after
    )


def out_of_attempts(record: ReactionRecord, rule: ReactionSpec) -> bool:
    return rule.attempts is not None and record.attempts >= rule.attempts


def run_escalation_clocks(s: Situation) -> Situation:
    """Starts or stops each reaction's clock. It runs only while the agent knows the problem and can act."""
    free = (
        s.policy is not None
        and s.policy.forge_problem is None
        and s.spec.state == DesiredState.RUNNING
        and s.status.pr.state == PrState.OPEN
        and not (s.status.ended or s.waits_for_person or s.session_axis.reason in QUEUED)
    )
    for name, record in s.status.reactions.items():
        limit = s.project.reaction(name).escalate_after if free else None
        if limit is not None and record.with_agent and not record.escalated:
            running = record.replace(since=record.since or s.now)
            s = with_record(s, name, running).requeue_after(
                running.since, limit - timedelta(seconds=record.seconds)
            )
        else:
            s = with_record(s, name, _stop_clock(s, record))
    return s


def _elapsed(s: Situation, record: ReactionRecord) -> timedelta:
    return timedelta(seconds=record.seconds) + (s.now - (record.since or s.now))
