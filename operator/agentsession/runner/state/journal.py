"""The journal: everything that the runner must remember from one pod to the next.

It is one file, `journal.json`, which is replaced atomically. Its keys are a stored format, so a renamed
field keeps its key as an alias.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from agentsession.domain.base import Model
from agentsession.domain.protocol.conversation import Ledger, PermissionRequest
from agentsession.domain.protocol.link import Blocker, Totals
from agentsession.domain.states import Reason
from agentsession.runner.failure import FailureError
from agentsession.runner.layout import Layout
from agentsession.runner.volume import FULL_MESSAGE, Disk, write_atomically


class Question(Model):
    """A permission request of the agent, and a person's answer to it."""

    request: PermissionRequest
    fingerprint: str
    """Identifies the requested action, so that a repeated request is recognised."""
    answer: Literal["allow", "deny"] | None = None
    """The answer stays here until the agent has received it."""


class StoredTurn(Model):
    """The latest turn, as the journal stores it."""

    number: int
    text: str = ""
    """The turn's text that the agent's conversation is not known to contain yet."""
    received_text: Annotated[str, Field(alias="given")] = ""
    """The turn's text that the conversation contains. A new conversation would be sent it again."""
    awaits_output: Annotated[bool, Field(alias="unanswered")] = False
    """The model has produced nothing since it received `received_text`."""
    needs_brief: Annotated[bool, Field(alias="briefs")] = False
    """The next prompt starts with the brief (the instructions and the task)."""
    stage: Literal["taken", "prompted", "answered", "waiting", "finished"] = "taken"
    """How far the turn has got:

    taken      the delivery is stored
    prompted   the agent is working
    answered   the agent has stopped, and the push has not been tried yet
    waiting    the push was tried, and background work is still running
    finished   nothing is left to do
    """
    must_stop_background: Annotated[bool, Field(alias="interrupts")] = False
    """The previous turn's background work has yet to be stopped."""
    own_cycles: int = 0
    """How many cycles the agent has started by itself, without a prompt."""
    question: Question | None = None
    postscript: str = ""
    """Text that arrived in the middle of the turn. It is sent when the agent stops."""
    summary: str = ""


class Block(Model):
    """The reason why the open turn can't continue."""

    reason: Blocker
    message: str
    retry_at: float = 0
    """The Unix time of the next retry, for `provider_limit` and `disk_full`."""
    refusals: int = 0
    """How many times in a row the provider has refused the turn."""
    quiet_until: float = 0
    """While this is set, the block is not reported, because the provider may be back soon."""

    @property
    def is_temporary(self) -> bool:
        """The turn is retried automatically, so no person needs to act."""
        return self.reason == Reason.PROVIDER_LIMIT


DISK_FULL_BLOCK = Block(reason=Reason.DISK_FULL, message=FULL_MESSAGE)


class AgentConversation(Model):
    """The conversation that the agent keeps. It can be resumed only if it has had a prompt."""

    id: str
    agent: str
    prompted: bool = False
    cost_usd: float = 0
    """The latest running total that the agent has reported."""
    stored_cost_usd: float = 0
    """The total that the agent will resume from. It saves its total only when it exits cleanly."""


class State(Model):
    """The content of the journal."""

    version: Literal[1] = 1
    ledger: Ledger = Ledger()
    brief: str = ""
    briefed: bool = False
    conversation: Annotated[AgentConversation | None, Field(alias="thread")] = None
    turn: StoredTurn | None = None
    block: Block | None = None
    totals: Totals = Totals()
    limits_baseline: Annotated[Totals, Field(alias="armed")] = Totals()
    """The totals from which the limits are counted. A person's message or a restore resets them."""
    epoch: int = 0
    told_tip: str = ""
    """The last head that the agent was told about. Release 0.2.0 wrote it, and `first_record` reads it."""
    merged_head: str = ""
    """The last merged pull request's head. Release 0.2.0 wrote it, and `first_record` reads it."""
    background: tuple[str, ...] = ()
    """The titles of the background jobs that the agent has running."""
    last_call: str = ""
    """The title of the tool call that is running or has just failed. It is saved only with other changes."""
    notices: tuple[str, ...] = ()
    """What the next prompt must say about a restart."""
    lost: Literal["conversation", "workspace"] | None = None
    """What the session has lost. This stays set until the new conversation has been told."""
    renewed_at: int | None = None
    """The ledger's count when a conversation was last dropped."""
    keeps_prompt_short: bool = False
    """The last conversation was dropped as too large, and the new one has had no prompt yet."""

    @property
    def open_turn(self) -> StoredTurn | None:
        return self.turn if self.turn and self.turn.stage != "finished" else None

    @property
    def visible_block(self) -> Block | None:
        return None if self.block and self.block.quiet_until else self.block

    @property
    def is_working(self) -> bool:
        """The turn is not blocked, and either the agent is running or the push has yet to be tried."""
        return self.open_turn is not None and self.open_turn.stage != "waiting" and not self.visible_block

    @property
    def request(self) -> PermissionRequest | None:
        """The permission request that is waiting for a person's answer."""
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
        """Adds the brief to the open turn, if the conversation has not had it."""
        return (
            self if self.briefed or not self.brief else self.with_turn(needs_brief=True).replace(briefed=True)
        )


def _without_answered_text(state: State) -> State:
    """Moves answered text to `received_text`. Release 0.2.0 left it in `text`, so it would be sent again."""
    turn = state.turn
    if turn and turn.stage == "answered" and (turn.text or turn.needs_brief):
        return state.with_turn(text="", received_text=turn.text, needs_brief=False)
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
        """Writes the state to disk, and only then adopts it. Raises OSError."""
        content = state.model_dump_json().encode()
        try:
            write_atomically(self.path, content)
        except OSError:
            self._disk.release()
            write_atomically(self.path, content)
        self.set_in_memory(state)

    def try_save(self, state: State) -> None:
        """Adopts the state even if it can't be written. Use this for things that have already happened."""
        self.set_in_memory(state)
        with suppress(OSError):
            self.save(state)

    def set_in_memory(self, state: State) -> None:
        """Adopts the state without writing it. The next save includes it."""
        self.state = state
        self._changed()
