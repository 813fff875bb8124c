"""Decides for each trigger whether to send it to the agent, to notify people, or to escalate."""

from typing import assert_never

from agentsession.decide.reactions.budgets import out_of_attempts, out_of_time, record_of, with_record
from agentsession.decide.reactions.notices import event_for, notify_people
from agentsession.decide.reactions.triggers import TRIGGERS, NotTriggered, Triggered
from agentsession.decide.situation import Situation
from agentsession.domain.effects import Event
from agentsession.domain.resources.project import Action
from agentsession.domain.resources.status import ReactionRecord
from agentsession.domain.states import Reaction

_SEND = 'send {} "..."'


def update_reactions(s: Situation) -> Situation:
    """Checks every trigger and updates its record. `agent/deliveries.py` sends those marked `owed`."""
    for name, check in TRIGGERS.items():
        match check(s):
            case NotTriggered.UNKNOWN:
                pass
            case NotTriggered.PENDING:
                s = with_record(s, name, record_of(s, name).replace(owed=False, with_agent=False))
            case NotTriggered.SETTLED:
                s = with_record(s, name, None)
            case Triggered() as trigger:
                s = _respond(s, name, trigger)
            case _ as unreachable:
                assert_never(unreachable)
    return s


def pending_reactions(s: Situation) -> list[Reaction]:
    return [name for name, record in s.status.reactions.items() if record.owed]


def out_of_turns(s: Situation) -> bool:
    return s.status.delivered.automatic >= s.project.limits.automatic_turns


def notify_once(s: Situation, name: Reaction, occasion: str, message: str, command: str) -> Situation:
    """Notifies people, unless this occasion has been handled or the project has switched the reaction off."""
    record = record_of(s, name)
    if record.occasion == occasion or s.project.reaction(name).action == Action.NONE:
        return s
    return notify_people(
        with_record(s, name, record.replace(occasion=occasion)), event_for(name, message), command
    )


def _respond(s: Situation, name: Reaction, trigger: Triggered) -> Situation:
    rule, record = s.project.reaction(name), record_of(s, name)
    if trigger.for_people or rule.action != Action.SEND_TO_AGENT:
        s = with_record(s, name, record.replace(owed=False, with_agent=False))
        return notify_once(s, name, trigger.occasion, trigger.message, _SEND)
    if record.escalated:
        # A new review comes from a person, so it resets the budget as a message would.
        if (
            name != Reaction.CHANGES_REQUESTED
            or record.occasion == trigger.occasion
            or not trigger.should_send
        ):
            return s
        record = ReactionRecord()
    exhausted = out_of_attempts(record, rule)
    if out_of_time(s, record, rule) or (exhausted and trigger.should_send and not s.status.mid_turn):
        s = with_record(s, name, record.replace(occasion=trigger.occasion, owed=False, escalated=True))
        note = f"The agent could not fix a problem ({name})\n{trigger.message}"
        return notify_people(s, Event("Escalated", note, warning=True), _SEND)
    return with_record(
        s, name, record.replace(owed=trigger.should_send and not exhausted, with_agent=record.attempts > 0)
    )
