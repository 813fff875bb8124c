"""Applies a delivery to the journal's state. It does no I/O: saving the result acknowledges the delivery."""

from agentsession.domain.protocol.link import Delivery
from agentsession.domain.states import Reason
from agentsession.domain.text import paragraphs
from agentsession.runner.state.journal import State, StoredTurn


def take(state: State, delivery: Delivery) -> State | None:
    """Returns the state with the delivery applied, or None if it is a duplicate or has to wait."""
    if delivery.ledger.count <= state.ledger.count:
        return None
    taken = state.replace(ledger=delivery.ledger, brief=delivery.brief or state.brief)
    applied = taken.replace(limits_baseline=state.totals) if delivery.ledger.by_person else taken
    if delivery.request is not None:
        is_pending = state.request is not None and state.request.id == delivery.request
        return _answer_request(applied, delivery) if is_pending and delivery.answer else taken
    if (state.request or state.is_working) and not delivery.interrupt:
        return None
    if state.block and state.block.reason == Reason.REQUEST_TOO_LARGE:
        applied = without_conversation(applied).replace(
            renewed_at=state.ledger.count, keeps_prompt_short=True
        )
    return _begin_turn(applied, delivery)


def without_conversation(state: State) -> State:
    """Drops the agent's conversation. The next one will be sent the brief and the open turn's messages."""
    if turn := state.open_turn:
        state = state.with_turn(
            text=paragraphs(turn.received_text, turn.text), received_text="", awaits_output=False
        )
    return state.replace(conversation=None, briefed=False, renewed_at=state.ledger.count, lost="conversation")


def _answer_request(state: State, delivery: Delivery) -> State:
    assert state.turn and state.turn.question
    return state.with_turn(
        question=state.turn.question.replace(answer=delivery.answer),
        postscript=paragraphs(state.turn.postscript, delivery.text),
    )


def _begin_turn(state: State, delivery: Delivery) -> State:
    """Starts a new turn, which inherits all of the open turn's text that the model has not received."""
    earlier = state.open_turn or StoredTurn(number=0)
    turn = earlier.replace(number=delivery.ledger.count, question=None, summary="", own_cycles=0)
    if state.open_turn and state.block and state.block.is_temporary and not delivery.interrupt:
        # The open turn is retried as soon as the provider allows, so the message is queued behind it.
        turn = turn.replace(postscript=paragraphs(earlier.postscript, delivery.text))
    else:
        turn = turn.replace(
            stage="taken",
            text=paragraphs(earlier.text, earlier.postscript, delivery.text),
            received_text=earlier.received_text
            if earlier.awaits_output or earlier.stage == "prompted"
            else "",
            postscript="",
            must_stop_background=delivery.interrupt or earlier.must_stop_background,
        )
    return state.replace(
        turn=turn, block=None, totals=state.totals.replace(turns=state.totals.turns + 1)
    ).with_brief()
