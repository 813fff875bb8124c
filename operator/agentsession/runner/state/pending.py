"""What the runner owes the model, and how a prompt settles that. Pure, like the inbox.

Words stay in the journal until the agent's conversation is known to hold them. So none is lost with a
failed prompt or a crash, and none is given again once the conversation has it.
"""

from collections.abc import Callable
from dataclasses import dataclass

from agentsession.domain.text import paragraphs
from agentsession.runner.state.journal import State


@dataclass(frozen=True)
class Prompt:
    full_text: str
    """All that is sent."""
    turn_text: str
    """The part of the turn's text that is in it."""
    notices: tuple[str, ...]
    on_receipt: Callable[[], None] = lambda: None


def has_pending_text(state: State) -> bool:
    turn = state.open_turn
    return bool(turn and (turn.text or turn.briefs or turn.postscript or turn.unanswered or state.notices))


def mark_received(state: State, prompt: Prompt, *, answered: bool) -> State:
    """The conversation holds the prompt. A later turn may have begun since, whose text starts with it."""
    assert state.turn
    if not state.thread:  # That conversation has been given up meanwhile.
        return state
    turn = state.turn
    return state.with_turn(
        text=turn.text.removeprefix(prompt.turn_text).removeprefix("\n\n"),
        given=paragraphs(turn.given, prompt.turn_text),
        briefs=False,
        unanswered=not answered and bool(turn.unanswered or turn.briefs or prompt.turn_text),
    ).replace(
        notices=tuple(each for each in state.notices if each not in prompt.notices),
        lost=None,
        keeps_prompt_short=False,
    )
