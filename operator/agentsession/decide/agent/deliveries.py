"""Decides what the agent is sent next: the task, people's messages, or reactions, in that order."""

from agentsession.decide.agent.activity import delivered_ids_with
from agentsession.decide.pulls import pull_request
from agentsession.decide.reactions.responses import out_of_turns, pending_reactions
from agentsession.decide.reactions.triggers import TRIGGERS, Triggered, feedback_digest, unsent_feedback
from agentsession.decide.situation import Situation
from agentsession.domain.effects import Deliver, Event, MarkUsed, SendGuidance
from agentsession.domain.forge import MAX_FEEDBACK
from agentsession.domain.protocol.conversation import Ledger
from agentsession.domain.protocol.link import Guidance, Report, acknowledges
from agentsession.domain.resources.session import Message
from agentsession.domain.session_rules import PendingMessage, deliverable_slice
from agentsession.domain.states import REVIEW_REACTIONS, ActivityState, PrState, Reaction


def pending_messages(s: Situation) -> list[Message]:
    return [message for message in s.spec.messages if message.id not in s.status.delivered.messages]


def drop_stale_answers(s: Situation) -> Situation:
    """Marks as delivered each answer to a permission request that the agent is not waiting on."""
    activity = s.status.activity
    if activity is None:
        return s
    asked = activity.request and activity.request.id
    stale = [message for message in pending_messages(s) if message.request not in (None, asked)]
    for message in stale:
        note = f"Message {message.id} is ignored: the agent is not waiting for an answer to {message.request}"
        s = s.add_event(Event("AnswerIgnored", note, warning=True))
        s = s.with_status(delivered=s.status.delivered.replace(messages=delivered_ids_with(s, message.id)))
    return s


def task_is_pending(s: Situation) -> bool:
    """Whether the agent still has to be sent the task. If the session has its own pull request, it was."""
    status, report = s.status, s.report
    no_pull_request = status.pr.state == PrState.NONE or bool(status.pr.inherited)
    if report and report.turn is None and status.delivered.count > 0:  # The volume was lost.
        return no_pull_request or status.mid_turn
    return status.delivered.count == 0 and no_pull_request


def deliverable_messages(s: Situation) -> tuple[Message, ...]:
    """Returns the messages for the next delivery, or none if the agent can't take any now."""
    pending = pending_messages(s)
    kinds = [PendingMessage(message.answer is not None, message.interrupt) for message in pending]
    # Over budget, only answers and interrupts are delivered, as they are during a turn.
    over_budget = _waits_for_budget(s) and s.activity != ActivityState.BLOCKED
    return tuple(pending[deliverable_slice(kinds, ActivityState.ACTIVE if over_budget else s.activity)])


def _waits_for_budget(s: Situation) -> bool:
    """Whether the daily budget is spent and only background work keeps the pod. No new turn may start."""
    return s.status.waits_for_background and s.known_policy.budget_spent


def deliverable_reactions(s: Situation) -> list[Reaction]:
    """Returns the reactions for the next delivery. Those about the pull request need a working forge."""
    forge_works = s.known_policy.forge_problem is None
    return [name for name in _reactions_the_agent_can_take(s) if forge_works or name == Reaction.AGENT_IDLE]


def _reactions_the_agent_can_take(s: Situation) -> list[Reaction]:
    if s.waits_for_person or s.status.mid_cycle or out_of_turns(s) or _waits_for_budget(s):
        return []
    return pending_reactions(s)


def has_delivery_ready(s: Situation) -> bool:
    """Whether there is a task, a message or a reaction that the agent could take now, if it had a pod."""
    return task_is_pending(s) or bool(deliverable_messages(s) or deliverable_reactions(s))


def guidance(s: Situation) -> Guidance:
    """Returns the standing instructions for the runner, such as to pause while the session is held."""
    pr = s.status.pr
    return Guidance(
        paused=s.held,
        merged_head=(pr.head_sha or "") if pr.state == PrState.MERGED else "",
        base_branch=pr.base,
        background_grace=s.timing.background_grace.total_seconds(),
    )


def deliver(s: Situation, report: Report) -> Situation:
    """Lists the next effect for a live agent. Before any delivery, the claim is marked and guidance sent."""
    if (claim := s.facts.claim) and claim.pristine:
        return s.add_effect(MarkUsed(claim))
    if not acknowledges(report, wanted := guidance(s)):
        return s.add_effect(SendGuidance(wanted))
    if s.held:
        return s
    if task_is_pending(s) and not pull_request.is_looked_up(s):
        return s.request_forge_read()
    if pull_request.must_leave_merged_head(s) and not s.status.mid_cycle:
        return s  # The runner first has to move the branch off the merged commits.
    ledger = s.status.delivered.replace(count=s.status.delivered.count + 1, reactions={}, by_person=True)
    if task_is_pending(s):
        return s.add_effect(Deliver(ledger, with_brief=True))
    if messages := deliverable_messages(s):
        ledger = ledger.replace(
            messages=delivered_ids_with(s, *(message.id for message in messages)), automatic=0
        )
        if messages[0].answer:  # An answer continues the turn, so the turn keeps its reactions.
            ledger = ledger.replace(reactions=s.status.delivered.reactions)
        return s.add_effect(Deliver(ledger, with_brief=not report.briefed, messages=messages))
    if names := deliverable_reactions(s):
        may_start = names == [Reaction.AGENT_IDLE] or pull_request.is_recently_read(s)
        delivery = _reaction_delivery(s, names, ledger, report, may_start=may_start)
        return (s if may_start else s.request_forge_read()).add_effect(delivery)
    if names := _reactions_the_agent_can_take(s):  # The delivery stays listed while the forge fails.
        return s.add_effect(_reaction_delivery(s, names, ledger, report, may_start=False))
    return s


def _reaction_delivery(
    s: Situation, names: list[Reaction], ledger: Ledger, report: Report, *, may_start: bool
) -> Deliver:
    """Returns one delivery that holds all of these reactions."""
    pr = pull_request.latest_if_open(s)
    reviews = [name for name in REVIEW_REACTIONS if name in names]
    feedback = [each for name in reviews if pr for each in unsent_feedback(s, pr, name)]
    ledger = ledger.replace(
        by_person=False,
        automatic=ledger.automatic + 1,
        reactions={
            name: found.occasion for name in names if isinstance(found := TRIGGERS[name](s), Triggered)
        },
        feedback=(*ledger.feedback, *(feedback_digest(each.id) for each in feedback))[-MAX_FEEDBACK:],
    )
    return Deliver(ledger, not report.briefed, pull_request=pr, feedback=tuple(feedback), may_start=may_start)
