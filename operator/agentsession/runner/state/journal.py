"""All that the runner must remember from one pod to the next, in one file that is replaced whole."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from pydantic import ValidationError

from agentsession.domain.base import Model
from agentsession.domain.conversation import Ledger, PermissionRequest
from agentsession.domain.link import Blocker, Totals
from agentsession.runner.failure import FailureError
from agentsession.runner.layout import Layout
from agentsession.runner.volume import Disk, write_atomically


class Question(Model):
    request: PermissionRequest
    fingerprint: str
    """Equal for identical requests."""
    answer: Literal["allow", "deny"] | None = None
    """Kept until the agent has had it."""


class Assignment(Model):
    """The latest turn."""

    number: int
    text: str = ""
    briefs: bool = False
    """The brief goes before the text."""
    stage: Literal["taken", "prompted", "answered", "finished"] = "taken"
    """`answered`: the agent is done, and the push is still to be tried."""
    question: Question | None = None
    postscript: str = ""
    """Words that came with an answer. They wait until the agent can be prompted again."""
    summary: str = ""


class Block(Model):
    reason: Blocker
    message: str
    retry_at: float = 0
    """Seconds since 1970, for `provider_limit`."""
    refusals: int = 0


class Thread(Model):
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
    thread: Thread | None = None
    turn: Assignment | None = None
    block: Block | None = None
    totals: Totals = Totals()
    armed: Totals = Totals()
    """The totals when the limits were last armed."""
    epoch: int = 0
    told_tip: str = ""
    merged_head: str = ""
    """Release 0.2.0 kept these two here. The branch's first record starts from them."""

    @property
    def open_turn(self) -> Assignment | None:
        return self.turn if self.turn and self.turn.stage != "finished" else None

    @property
    def request(self) -> PermissionRequest | None:
        question = self.turn and self.turn.question
        return question.request if question and question.answer is None else None

    def with_turn(self, **changes: object) -> "State":
        assert self.turn
        return self.but(turn=self.turn.but(**changes))

    def with_brief(self) -> "State":
        """Lets the open turn carry the brief, if the conversation lacks it."""
        return self if self.briefed or not self.brief else self.with_turn(briefs=True).but(briefed=True)


class Journal:
    def __init__(self, layout: Layout, first: State, changed: Callable[[], None]) -> None:
        self.path = layout.state / "journal.json"
        self.state = first
        self._disk = Disk(layout)
        self._changed = changed

    def load(self) -> None:
        try:
            self.hold(State.model_validate_json(self.path.read_bytes()))
        except FileNotFoundError:
            pass
        except ValidationError:
            raise FailureError(
                f"{self.path} is damaged, or from a later version of the runner. Use that version, or "
                "delete the file to start a new conversation on the same files."
            ) from None

    def commit(self, state: State) -> None:
        """The state changes only if it is on disk. Raises OSError."""
        content = state.model_dump_json().encode()
        try:
            write_atomically(self.path, content)
        except OSError:
            self._disk.release()
            write_atomically(self.path, content)
        self.hold(state)

    def note(self, state: State) -> None:
        """For what has happened, whether or not the disk takes it."""
        self.hold(state)
        with suppress(OSError):
            self.commit(state)

    def hold(self, state: State) -> None:
        """In memory, until the next write."""
        self.state = state
        self._changed()
