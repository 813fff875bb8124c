"""What a delivery does to the journal. Pure: the caller writes the result, and that acknowledges it."""

from agentsession.domain.link import Delivery
from agentsession.runner.state.journal import Assignment, State


def take(state: State, delivery: Delivery) -> State | None:
    """The state with the delivery in it, or None if it is not taken now."""
    if delivery.ledger.count <= state.ledger.count:
        return None
    taken = state.but(ledger=delivery.ledger, brief=delivery.brief or state.brief)
    armed = taken.but(armed=state.totals) if delivery.ledger.by_person else taken
    if delivery.request is not None:
        is_pending = state.request is not None and state.request.id == delivery.request
        return _answer(armed, delivery) if is_pending and delivery.answer else taken
    if state.open_turn and not state.block and not delivery.interrupt:
        return None
    return _begin(armed, delivery)


def _answer(state: State, delivery: Delivery) -> State:
    assert state.turn and state.turn.question
    return state.with_turn(
        question=state.turn.question.but(answer=delivery.answer),
        postscript=paragraphs(state.turn.postscript, delivery.text),
    )


def _begin(state: State, delivery: Delivery) -> State:
    # What was acknowledged and has not reached the agent yet goes with the new turn.
    earlier = state.open_turn or Assignment(number=0)
    unsent = earlier if earlier.stage == "taken" else Assignment(number=0)
    turn = Assignment(
        number=delivery.ledger.count,
        text=paragraphs(unsent.text, earlier.postscript, delivery.text),
        briefs=unsent.briefs,
    )
    return state.but(
        turn=turn, block=None, totals=state.totals.but(turns=state.totals.turns + 1)
    ).with_brief()


def paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text.strip())
