"""Hears all that one process of the agent says, whether it was prompted or not.

A cycle is one stretch of the agent's work, from a prompt or a wake-up until it stops. A turn has one or more.
"""

from collections import defaultdict
from dataclasses import dataclass

from agentsession.domain.base import Json
from agentsession.domain.protocol.link import MAX_MODEL, Awaited
from agentsession.runner.agent.background import Background
from agentsession.runner.agent.catalog import Row
from agentsession.runner.agent.limits import Meter
from agentsession.runner.agent.listener import Call, Listener
from agentsession.runner.layout import Pace
from agentsession.runner.state.owed import Prompt, received
from agentsession.runner.state.status import Status

_BUSY = ("running", "requires_action")
_LONGEST_TITLE = 500
_MOST_TITLES = 20


@dataclass
class Cycle:
    prompt: Prompt | None = None
    """None if the agent began it by itself."""
    has_begun: bool = True
    """Until the agent has taken the prompt, what it says may belong to an earlier cycle."""
    is_answered: bool = False
    """The model has produced something."""
    ending: Json | None = None
    last_words: str = ""
    ended_with_words: bool = False
    left_a_call_open: bool = False


class Observer:
    def __init__(self, row: Row, pace: Pace, status: Status, meter: Meter) -> None:
        self._row = row
        self._status = status
        self._meter = meter
        self._listener = Listener(status.transcript)
        self._subagents: dict[str, Listener] = defaultdict(lambda: Listener(status.transcript, "subagent"))
        self._subagent_titles: dict[str, str] = {}
        self._cycle: Cycle | None = None
        self._is_busy = False
        self._names_model = False
        self.background = Background(row, pace)
        self.own_cycle: Cycle | None = None
        """The latest that the agent began by itself, until someone takes it over."""

    def awaited(self) -> Awaited | None:
        """What the turn must still wait for, now that the agent has stopped."""
        if not self._is_busy:
            self.background.check()
            self._store_titles()
        return self.background.awaited(self._status.guidance.background_grace or 0)

    def expect(self, prompt: Prompt, *, has_begun: bool) -> Cycle:
        self._cycle = Cycle(prompt, has_begun)
        self._listener.begin_cycle()
        return self._cycle

    def prompt_taken(self) -> None:
        if self._cycle and not self._cycle.has_begun:
            self._cycle.has_begun = True
            self._listener.begin_cycle()

    def end_cycle(self, ending: Json) -> None:
        if not (cycle := self._cycle):
            return
        listener, self._cycle = self._listener, None
        cycle.ending, cycle.last_words, cycle.ended_with_words = (
            ending,
            listener.last_words,
            listener.is_speaking,
        )
        cycle.left_a_call_open = any(not self.background.has(name) for name in listener.open_calls)
        self.background.agent_stopped()
        if not ending.get("error"):  # The error may be the agent's death.
            self._status.journal.hold(self._status.state.replace(last_call=""))
        self._status.transcript.flush()
        if not self._names_model and (
            used := ((ending.get("_meta") or {}).get("quota") or {}).get("model_usage")
        ):
            self.note_model(used[-1]["model"])

    def hear(self, update: Json, subagent: str) -> None:
        """`subagent` is empty for an update of the agent itself."""
        kind = update.get("sessionUpdate")
        name = update.get("terminalId") or update.get("toolCallId")
        is_at_work = subagent or self._cycle or self.background.has(name)
        if is_at_work and not self.background.is_process(name):
            self._status.progressed()
        if kind == "state_update":
            self._state(update, subagent)
        elif kind == "subagent_update" and update.get("title"):
            self._subagent_titles[update["sessionId"]] = title = f"the subagent {update['title']}"
            self._status.transcript.aside("tool", self._status.transcript.safe(title, _LONGEST_TITLE))
        elif subagent:
            self._subagents[subagent].hear(update)
        else:
            self._work(update)

    def hear_request(self) -> None:
        """The model has called a tool. Gemini CLI shows the call only once it is permitted."""
        if self._cycle and self._cycle.has_begun:
            self.model_answered(self._cycle)

    def _state(self, update: Json, subagent: str) -> None:
        if update.get("background") is not None:
            self.background.listed(
                subagent, update["background"], lambda name: self._describe(subagent, name)
            )
            self._store_titles()
        if subagent:
            self.background.subagent_is(subagent, idle=update.get("state") == "idle")
            self._subagents[subagent].flush()
            return
        was_busy, self._is_busy = self._is_busy, update.get("state") in _BUSY
        if self._is_busy and not was_busy and not self._cycle:
            self._begin_own_cycle()
        stops = update.get("state") == "idle" and (was_busy or update.get("stopReason"))
        if stops and self._cycle and self._cycle.has_begun:
            self.end_cycle(update)
        self._status.changed()

    def _begin_own_cycle(self) -> None:
        status = self._status
        self._cycle = self.own_cycle = Cycle()
        self._listener.begin_cycle()
        self.background.agent_woke()
        status.progressed()
        if (turn := status.state.turn) and turn.stage != "taken":
            status.journal.note(status.state.with_turn(stage="prompted", own_cycles=turn.own_cycles + 1))

    def _work(self, update: Json) -> None:
        status, listener = self._status, self._listener
        if update.get("sessionUpdate") in ("user_message", "user_message_chunk"):
            self.prompt_taken()
        self._meter.hear(update)
        if model := (update.get("_meta") or {}).get("_claude/model"):
            self._names_model = True  # Its list of the models used has those of subagents too.
            self.note_model(model)
        was_a_job = self.background.has(update.get("toolCallId"))
        if (ended := listener.hear(update)) and not was_a_job:
            self.background.call_ended(ended)
            self._store_titles()
        if self._cycle and self._cycle.has_begun and listener.produced & self._row.signs_of_an_answer:
            self.model_answered(self._cycle)
        # An adapter that loses its agent reports the calls under way as failed.
        if update.get("toolCallId") and self._cycle and update.get("status") not in ("failed", "cancelled"):
            calls = [call for name, call in listener.open_calls.items() if not self.background.has(name)]
            title = status.transcript.safe(calls[-1].title, _LONGEST_TITLE) if calls else ""
            status.journal.hold(status.state.replace(last_call=title))

    def model_answered(self, cycle: Cycle) -> None:
        if not cycle.is_answered:
            cycle.is_answered = True
            if cycle.prompt:
                cycle.prompt.on_receipt()
            state = self._status.state
            state = received(state, cycle.prompt, answered=True) if cycle.prompt else state
            # The provider serves again.
            self._status.journal.note(
                state.replace(block=None) if state.block and state.block.passes else state
            )

    def note_model(self, model: object) -> None:
        status = self._status
        if isinstance(model, str) and model:
            totals = status.state.totals.replace(model=status.transcript.safe(model, MAX_MODEL))
            status.journal.hold(status.state.replace(totals=totals))

    def _describe(self, subagent: str, name: str) -> Call:
        listener = self._subagents[subagent] if subagent else self._listener
        return listener.recall(name) or Call(self._subagent_titles.get(name, "a background job"))

    def _store_titles(self) -> None:
        status = self._status
        titles = tuple(status.transcript.safe(each, _LONGEST_TITLE) for each in self.background.titles)
        if titles[:_MOST_TITLES] != status.state.background:
            status.journal.note(status.state.replace(background=titles[:_MOST_TITLES]))
