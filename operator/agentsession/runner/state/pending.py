"""Tracks the text that still has to reach the model. It does no I/O.

Text stays in the journal until the agent's conversation is known to contain it. So a failed prompt or a crash
loses nothing, and nothing is sent twice to the same conversation.
"""

from collections.abc import Callable
from dataclasses import dataclass

from agentsession.domain.text import paragraphs
from agentsession.runner.state.journal import State


@dataclass(frozen=True)
class Prompt:
    full_text: str
    """Everything that is sent to the agent."""
    turn_text: str
    """The part of `full_text` that came from the turn's `text`."""
    notices: tuple[str, ...]
    on_receipt: Callable[[], None] = lambda: None
    """Is called once the conversation is known to contain the prompt."""


def has_pending_text(state: State) -> bool:
    turn = state.open_turn
    return bool(
        turn and (turn.text or turn.needs_brief or turn.postscript or turn.awaits_output or state.notices)
    )


def mark_received(state: State, prompt: Prompt, *, answered: bool) -> State:
    """Records that the conversation contains the prompt.

    A later turn may have begun meanwhile. Its text then starts with the prompt's, and only that part is
    removed.
    """
    assert state.turn
    if not state.conversation:  # The conversation was dropped meanwhile.
        return state
    turn = state.turn
    return state.with_turn(
        text=turn.text.removeprefix(prompt.turn_text).removeprefix("\n\n"),
        received_text=paragraphs(turn.received_text, prompt.turn_text),
        needs_brief=False,
        awaits_output=not answered and bool(turn.awaits_output or turn.needs_brief or prompt.turn_text),
    ).replace(
        notices=tuple(each for each in state.notices if each not in prompt.notices),
        lost=None,
        keeps_prompt_short=False,
    )
