"""The runner's own words to the agent."""

from agentsession.domain.text import quote
from agentsession.runner.state.inbox import paragraphs
from agentsession.runner.state.journal import State

CONTINUE = "Your turn was cut off. Carry on where you stopped, and do not repeat what is already done."
ALLOWED = "A person has allowed what you asked permission for. It has not been done yet, so do it now:"
DENIED = "A person has denied what you asked permission for. Go on without it:"
_REMINDER = "In case it did not reach you, this is the message that you were working on:"
_NEW_CONVERSATION = (
    "An earlier conversation about this task was lost. Its work is in the repository: look at `git log` "
    "and `git status` first."
)


def compose(state: State, news: str) -> str:
    """The next prompt of the open turn."""
    turn = state.turn
    assert turn and state.thread
    message = paragraphs(state.brief if turn.briefs else "", turn.text) or "Carry on with the task."
    if turn.stage == "answered":
        message = "" if state.thread.prompted else state.brief
    elif turn.stage == "prompted":
        question, verdict = turn.question, ""
        if question and question.answer:
            title = question.request.title.replace("\n", "\\n")
            verdict = f"{ALLOWED if question.answer == 'allow' else DENIED} {title}"
        # The agent may have died before it stored the message, so that is given again.
        message = paragraphs(CONTINUE, verdict, _REMINDER, quote(message))
    had_a_past = not state.thread.prompted and (turn.stage != "taken" or state.totals.turns > 1)
    text = paragraphs(message, turn.postscript, _NEW_CONVERSATION if had_a_past else "", news)
    # Agents take a leading slash for one of their own commands.
    return f"The message:\n{text}" if text.lstrip().startswith("/") else text
