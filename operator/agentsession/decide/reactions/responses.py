"""For each matter: is a message owed to the agent, or is it time to tell a person?"""

from typing import assert_never

from agentsession.decide.reactions.budgets import out_of_attempts, out_of_time, record_of, with_record
from agentsession.decide.reactions.notices import event_for, tell_people
from agentsession.decide.reactions.triggers import MATTERS, Absent, Matter
from agentsession.decide.situation import Situation
from agentsession.domain.effects import Event
from agentsession.domain.resources.project import Action
from agentsession.domain.resources.status import ReactionRecord
from agentsession.domain.states import Reaction

_SEND = 'send {} "..."'


def react(s: Situation) -> Situation:
    for name, find in MATTERS.items():
        match find(s):
            case Absent.UNKNOWN:
                pass
            case Absent.PENDING:
                s = with_record(s, name, record_of(s, name).replace(owed=False, with_agent=False))
            case Absent.SETTLED:
                s = with_record(s, name, None)
            case Matter() as matter:
                s = _respond(s, name, matter)
            case _ as unreachable:
                assert_never(unreachable)
    return s


def owed_reactions(s: Situation) -> list[Reaction]:
    return [name for name, record in s.status.reactions.items() if record.owed]


def out_of_turns(s: Situation) -> bool:
    return s.status.delivered.automatic >= s.project.limits.automatic_turns


def notify_once(s: Situation, name: Reaction, occasion: str, words: str, command: str) -> Situation:
    record = record_of(s, name)
    if record.occasion == occasion or s.project.reaction(name).action == Action.NONE:
        return s
    return tell_people(
        with_record(s, name, record.replace(occasion=occasion)), event_for(name, words), command
    )


def _respond(s: Situation, name: Reaction, matter: Matter) -> Situation:
    rule, record = s.project.reaction(name), record_of(s, name)
    if matter.for_people or rule.action != Action.SEND_TO_AGENT:
        s = with_record(s, name, record.replace(owed=False, with_agent=False))
        return notify_once(s, name, matter.occasion, matter.words, _SEND)
    if record.escalated:
        # A reviewer who writes again has taken the matter up, as a message would.
        if name != Reaction.CHANGES_REQUESTED or record.occasion == matter.occasion or not matter.unsent:
            return s
        record = ReactionRecord()
    exhausted = out_of_attempts(record, rule)
    if out_of_time(s, record, rule) or (exhausted and matter.unsent and not s.status.mid_turn):
        s = with_record(s, name, record.replace(occasion=matter.occasion, owed=False, escalated=True))
        return tell_people(
            s, Event("Escalated", f"The agent could not mend this. {matter.words}", True), _SEND
        )
    return with_record(
        s, name, record.replace(owed=matter.unsent and not exhausted, with_agent=record.attempts > 0)
    )
