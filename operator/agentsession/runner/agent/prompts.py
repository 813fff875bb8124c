"""Composes the next prompt of a turn, including the runner's own notices to the agent."""

from pathlib import Path

from agentsession.domain.protocol.conversation import LastDeath
from agentsession.domain.states import RuntimeReason
from agentsession.domain.text import paragraphs, quote
from agentsession.runner.state.journal import State
from agentsession.runner.state.pending import Prompt

CONTINUE = "Your turn was cut off. Carry on where you stopped, and do not repeat what is already done."
ALLOWED = "A person has allowed what you asked permission for. It has not been done yet, so do it now:"
DENIED = "A person has denied what you asked permission for. Go on without it:"
LONGEST_SHORT_PROMPT = 12_000
_REMINDER = "In case it did not reach you, this is the message that you were working on:"
_UNANSWERED = "You have not answered the previous message, which still applies. Here is a further one:"
_WAS_RUNNING = "This tool call may not have finished when you were stopped:"
_JOBS_GONE = "This background work was stopped, and will not report back. Start again what you still need:"
_LOST = {
    "conversation": "An earlier conversation about this task could not be continued. Its files are as it "
    "left them: look at `git log` and `git status` first.",
    "workspace": "An earlier conversation about this task is gone, and its workspace with it. Your branch "
    "has what it pushed; anything else may be lost. Look at `git log` first.",
}
_DEATHS = {
    RuntimeReason.OUT_OF_MEMORY: "You were restarted because your container ran out of memory. The same "
    "commands would do that again: use less at once, for example with fewer parallel jobs.",
    RuntimeReason.CRASHED: "You were restarted after a crash.",
    RuntimeReason.DISRUPTED: "You were restarted because your pod was evicted or stopped from outside.",
    RuntimeReason.POD_GONE: "You were restarted because your pod was evicted or deleted.",
}


def after_restart(state: State, death: LastDeath | None = None) -> State:
    """Returns the state after the agent's process has ended.

    It queues notices for the next process, and reopens a turn that was waiting.
    """
    notices = []
    if death and death.reason in _DEATHS and (state.open_turn or state.background):
        # For other reasons, the message only repeats the reason and adds advice for people.
        has_detail = death.reason in (RuntimeReason.CRASHED, RuntimeReason.DISRUPTED)
        notices.append(paragraphs(_DEATHS[death.reason], _one_line(death.message) if has_detail else ""))
    if state.last_call and state.open_turn and not state.open_turn.question:
        notices.append(f"{_WAS_RUNNING} {_one_line(state.last_call)}")
    if state.background:
        notices.append("\n- ".join((_JOBS_GONE, *map(_one_line, state.background))))
    if (turn := state.open_turn) and (
        turn.stage == "waiting" or (turn.stage == "answered" and state.background)
    ):
        state = state.with_turn(stage="prompted")
    return state.replace(
        notices=tuple(dict.fromkeys((*state.notices, *notices))), background=(), last_call=""
    )


def compose(state: State, news: str) -> tuple[State, Prompt]:
    """Returns the state as it will be once the open turn's next prompt is sent, and that prompt."""
    turn, thread = state.turn, state.conversation
    assert turn and thread
    if turn.stage in ("answered", "waiting"):
        turn = turn.replace(stage="taken", text=paragraphs(turn.text, turn.postscript), postscript="")
    message = paragraphs(state.brief if turn.needs_brief else "", turn.text)
    if turn.stage == "prompted":
        question, verdict = turn.question, ""
        if question and question.answer:
            title = _one_line(question.request.title)
            verdict = f"{ALLOWED if question.answer == 'allow' else DENIED} {title}"
        message = paragraphs(CONTINUE, verdict, message and paragraphs(_REMINDER, quote(message)))
    elif turn.awaits_output:
        message = paragraphs(CONTINUE, message and paragraphs(_UNANSWERED, message))
    notices = state.notices
    lost = _LOST[state.lost] if state.lost else ""
    text = paragraphs(message or "Carry on with the task.", lost, *notices, news)
    # Agents would read a leading slash as one of their own commands.
    text = f"The message:\n{text}" if text.lstrip().startswith("/") else text
    sent = state.replace(turn=turn.replace(stage="prompted"), conversation=thread.replace(prompted=True))
    return sent, Prompt(text, turn.text, notices)


def abridged(text: str, whole: Path) -> str:
    """Shortens a prompt that may be too large for the provider. `whole` is the file with the full text."""
    half = LONGEST_SHORT_PROMPT // 2
    gap = f"[This message is too long to send. All of it is in {whole}: read that first, a part at a time.]"
    return paragraphs(text[:half], gap, text[-half:])


def _one_line(text: str) -> str:
    return text.replace("\n", "\\n")
