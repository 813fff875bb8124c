"""All that the runner must remember from one pod to the next, in one file that is replaced whole."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from pydantic import ValidationError

from agentsession.domain.base import Model
from agentsession.domain.protocol.conversation import Ledger, PermissionRequest
from agentsession.domain.protocol.link import Blocker, Totals
from agentsession.domain.states import Reason
from agentsession.runner.failure import FailureError
from agentsession.runner.layout import Layout
from agentsession.runner.volume import FULL_MESSAGE, Disk, write_atomically


class Question(Model):
    request: PermissionRequest
    fingerprint: str
    """Equal for identical requests."""
    answer: Literal["allow", "deny"] | None = None
    """Kept until the agent has had it."""


class StoredTurn(Model):
    """The latest turn."""

    number: int
    text: str = ""
    """The words that the conversation is not known to hold yet."""
    given: str = ""
    """The words that it holds. A new conversation would need them again."""
    unanswered: bool = False
    """The model has produced nothing since it was given them."""
    briefs: bool = False
    """The brief goes before the text."""
    stage: Literal["taken", "prompted", "answered", "waiting", "finished"] = "taken"
    """`answered`: the agent has stopped, and the push is still to be tried. `waiting`: for its jobs."""
    interrupts: bool = False
    """The background work of the turn before it is still to be stopped."""
    own_cycles: int = 0
    question: Question | None = None
    postscript: str = ""
    """Words that came in the middle of the turn. They wait until the agent stops."""
    summary: str = ""


class Block(Model):
    reason: Blocker
    message: str
    retry_at: float = 0
    """Seconds since 1970, for `provider_limit`."""
    refusals: int = 0
    quiet_until: float = 0
    """Set while an outage is too young to report."""

    @property
    def is_temporary(self) -> bool:
        """It needs no person: the turn is tried again."""
        return self.reason == Reason.PROVIDER_LIMIT


DISK_FULL_BLOCK = Block(reason=Reason.DISK_FULL, message=FULL_MESSAGE)


class AgentConversation(Model):
    """The agent's own conversation. Only one that has had a prompt can be resumed."""

    id: str
    agent: str
    prompted: bool = False
    cost_usd: float = 0
    """The agent's latest running total."""
    stored_cost_usd: float = 0
    """The total that it will resume from. It stores that only when it ends in good order."""


class State(Model):
    version: Literal[1] = 1
    ledger: Ledger = Ledger()
    brief: str = ""
    briefed: bool = False
    thread: AgentConversation | None = None
    turn: StoredTurn | None = None
    block: Block | None = None
    totals: Totals = Totals()
    armed: Totals = Totals()
    """The totals when the limits were last armed."""
    epoch: int = 0
    told_tip: str = ""
    merged_head: str = ""
    """Release 0.2.0 kept these two here. The branch's first record starts from them."""
    background: tuple[str, ...] = ()
    """The titles of the work that the agent has left running."""
    last_call: str = ""
    """The title of the tool call that is under way or has just failed. Stored only with other changes."""
    notices: tuple[str, ...] = ()
    """What the next prompt must say about a restart."""
    lost: Literal["conversation", "workspace"] | None = None
    """What of the session's past is gone, until the new conversation has been told."""
    renewed_at: int | None = None
    """The ledger's count when a conversation was last given up."""
    keeps_prompt_short: bool = False
    """The last conversation was given up as too large, and the new one has had no prompt yet."""

    @property
    def open_turn(self) -> StoredTurn | None:
        return self.turn if self.turn and self.turn.stage != "finished" else None

    @property
    def visible_block(self) -> Block | None:
        return None if self.block and self.block.quiet_until else self.block

    @property
    def is_working(self) -> bool:
        """The agent has not stopped, or its push is still to be tried."""
        return self.open_turn is not None and self.open_turn.stage != "waiting" and not self.visible_block

    @property
    def request(self) -> PermissionRequest | None:
        question = self.turn and self.turn.question
        return question.request if question and question.answer is None else None

    def is_at(self, number: int, stage: str | None = None) -> bool:
        """Tells whether the latest turn has this number, and this stage if one is given.

        Callers check again after each `await`, since a delivery or the agent may have changed the turn.
        """
        return self.turn is not None and self.turn.number == number and stage in (None, self.turn.stage)

    def with_turn(self, **changes: object) -> "State":
        assert self.turn
        return self.replace(turn=self.turn.replace(**changes))

    def with_brief(self) -> "State":
        """Lets the open turn carry the brief, if the conversation lacks it."""
        return self if self.briefed or not self.brief else self.with_turn(briefs=True).replace(briefed=True)


def _without_answered_text(state: State) -> State:
    """An earlier release kept a turn's text after the model had answered it."""
    turn = state.turn
    if turn and turn.stage == "answered" and (turn.text or turn.briefs):
        return state.with_turn(text="", given=turn.text, briefs=False)
    return state


class Journal:
    def __init__(self, layout: Layout, initial: State, changed: Callable[[], None]) -> None:
        self.path = layout.state / "journal.json"
        self.state = initial
        self._disk = Disk(layout)
        self._changed = changed

    def load(self) -> None:
        try:
            self.set_in_memory(_without_answered_text(State.model_validate_json(self.path.read_bytes())))
        except FileNotFoundError:
            pass
        except ValidationError:
            raise FailureError(
                f"{self.path} is damaged, or from a later version of the runner. Use that version, or "
                "delete the file to start a new conversation on the same files."
            ) from None

    def save(self, state: State) -> None:
        """The state changes only if it is on disk. Raises OSError."""
        content = state.model_dump_json().encode()
        try:
            write_atomically(self.path, content)
        except OSError:
            self._disk.release()
            write_atomically(self.path, content)
        self.set_in_memory(state)

    def try_save(self, state: State) -> None:
        """For what has happened, whether or not the disk takes it."""
        self.set_in_memory(state)
        with suppress(OSError):
            self.save(state)

    def set_in_memory(self, state: State) -> None:
        """In memory, until the next write."""
        self.state = state
        self._changed()
