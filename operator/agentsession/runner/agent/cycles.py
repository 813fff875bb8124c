"""Handles every update from one process of the agent, prompted or not, and tracks its cycles.

A cycle is one stretch of the agent's work, from a prompt or a wake-up until it stops. A turn has one or more.
"""

from collections import defaultdict
from dataclasses import dataclass

from agentsession.domain.base import Json
from agentsession.domain.protocol.link import MAX_MODEL, Awaited
from agentsession.runner.agent.background import BackgroundWork
from agentsession.runner.agent.catalog import CatalogRow
from agentsession.runner.agent.limits import UsageMeter
from agentsession.runner.agent.transcriber import ToolCall, Transcriber
from agentsession.runner.delays import Delays
from agentsession.runner.state.pending import Prompt, mark_received
from agentsession.runner.state.status import RunnerStatus

_BUSY = ("running", "requires_action")
_LONGEST_TITLE = 500
_MAX_TITLES = 20


@dataclass
class Cycle:
    prompt: Prompt | None = None
    """The prompt that started the cycle. None if the agent started it by itself."""
    has_begun: bool = True
    """The agent has accepted the prompt. Until then, its updates may belong to an earlier cycle."""
    is_answered: bool = False
    """The model has produced something."""
    ending: Json | None = None
    last_message: str = ""
    ended_with_message: bool = False
    left_a_call_open: bool = False


class CycleTracker:
    def __init__(self, row: CatalogRow, delays: Delays, status: RunnerStatus, meter: UsageMeter) -> None:
        self._row = row
        self._status = status
        self._meter = meter
        self._transcriber = Transcriber(status.transcript)
        self._subagents: dict[str, Transcriber] = defaultdict(
            lambda: Transcriber(status.transcript, "subagent")
        )
        self._subagent_titles: dict[str, str] = {}
        self._cycle: Cycle | None = None
        self._is_busy = False
        self._names_model = False
        self.background = BackgroundWork(row, delays)
        self.own_cycle: Cycle | None = None
        """The latest cycle that the agent started by itself, until `TurnDriver` starts to follow it."""

    def awaited(self) -> Awaited | None:
        """Returns what the turn must still wait for after the agent has stopped, and expires old jobs."""
        self.expire_jobs()
        return self.background.awaited(self._status.guidance.background_grace or 0)

    def expire_jobs(self) -> None:
        """Drops the background jobs that have ended, unless the agent is at work."""
        if not self._is_busy:
            self.background.expire()
            self._store_titles()

    def begin_prompted_cycle(self, prompt: Prompt, *, has_begun: bool) -> Cycle:
        self._cycle = Cycle(prompt, has_begun)
        self._transcriber.begin_cycle()
        return self._cycle

    def prompt_accepted(self) -> None:
        if self._cycle and not self._cycle.has_begun:
            self._cycle.has_begun = True
            self._transcriber.begin_cycle()

    def end_cycle(self, ending: Json) -> None:
        if not (cycle := self._cycle):
            return
        transcriber, self._cycle = self._transcriber, None
        cycle.ending, cycle.last_message, cycle.ended_with_message = (
            ending,
            transcriber.last_message,
            transcriber.is_in_message,
        )
        cycle.left_a_call_open = any(not self.background.has(name) for name in transcriber.open_calls)
        self.background.agent_stopped()
        # After an error the agent may be dead, and its successor is told `last_call`.
        if not ending.get("error"):
            self._status.journal.set_in_memory(self._status.state.replace(last_call=""))
        self._status.transcript.flush()
        if not self._names_model and (
            used := ((ending.get("_meta") or {}).get("quota") or {}).get("model_usage")
        ):
            self.note_model(used[-1]["model"])

    def handle_update(self, update: Json, subagent: str) -> None:
        """Processes one update. `subagent` is the sender's id, and is empty for the main agent."""
        kind = update.get("sessionUpdate")
        name = update.get("terminalId") or update.get("toolCallId")
        is_at_work = subagent or self._cycle or self.background.has(name)
        if is_at_work and not self.background.is_process(name):
            self._status.note_progress()
        if kind == "state_update":
            self._handle_state(update, subagent)
        elif kind == "subagent_update" and update.get("title"):
            self._subagent_titles[update["sessionId"]] = title = f"the subagent {update['title']}"
            self._status.transcript.interject("tool", self._status.transcript.sanitize(title, _LONGEST_TITLE))
        elif subagent:
            self._subagents[subagent].handle_update(update)
        else:
            self._handle_agent_update(update)

    def handle_permission_request(self) -> None:
        """Counts a request as an answer of the model. Gemini CLI shows a call only once it is permitted."""
        if self._cycle and self._cycle.has_begun:
            self.model_answered(self._cycle)

    def _handle_state(self, update: Json, subagent: str) -> None:
        if update.get("background") is not None:
            self.background.update_jobs(
                subagent, update["background"], lambda name: self._find_call(subagent, name)
            )
            self._store_titles()
        if subagent:
            self.background.set_subagent_state(subagent, idle=update.get("state") == "idle")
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
        self._transcriber.begin_cycle()
        self.background.agent_woke()
        status.note_progress()
        if (turn := status.state.turn) and turn.stage != "taken":
            status.journal.try_save(status.state.with_turn(stage="prompted", own_cycles=turn.own_cycles + 1))

    def _handle_agent_update(self, update: Json) -> None:
        status, transcriber = self._status, self._transcriber
        if update.get("sessionUpdate") in ("user_message", "user_message_chunk"):
            self.prompt_accepted()
        self._meter.handle_update(update)
        if model := (update.get("_meta") or {}).get("_claude/model"):
            self._names_model = True  # Its final usage list also has the subagents' models, so ignore that.
            self.note_model(model)
        was_a_job = self.background.has(update.get("toolCallId"))
        if (ended := transcriber.handle_update(update)) and not was_a_job:
            self.background.call_ended(ended)
            self._store_titles()
        if self._cycle and self._cycle.has_begun and transcriber.produced & self._row.proof_of_answer:
            self.model_answered(self._cycle)
        # A failed call stays in `last_call`, because an adapter whose agent dies reports running calls as
        # failed.
        if update.get("toolCallId") and self._cycle and update.get("status") not in ("failed", "cancelled"):
            calls = [call for name, call in transcriber.open_calls.items() if not self.background.has(name)]
            title = status.transcript.sanitize(calls[-1].title, _LONGEST_TITLE) if calls else ""
            status.journal.set_in_memory(status.state.replace(last_call=title))

    def model_answered(self, cycle: Cycle) -> None:
        """Records that the model has answered in this cycle, so its prompt is not sent again."""
        if not cycle.is_answered:
            cycle.is_answered = True
            if cycle.prompt:
                cycle.prompt.on_receipt()
            state = self._status.state
            state = mark_received(state, cycle.prompt, answered=True) if cycle.prompt else state
            # An answer shows that the provider works again, which ends a temporary block.
            self._status.journal.try_save(
                state.replace(block=None) if state.block and state.block.is_temporary else state
            )

    def note_model(self, model: object) -> None:
        status = self._status
        if isinstance(model, str) and model:
            totals = status.state.totals.replace(model=status.transcript.sanitize(model, MAX_MODEL))
            status.journal.set_in_memory(status.state.replace(totals=totals))

    def _find_call(self, subagent: str, name: str) -> ToolCall:
        transcriber = self._subagents[subagent] if subagent else self._transcriber
        return transcriber.find_call(name) or ToolCall(self._subagent_titles.get(name, "a background job"))

    def _store_titles(self) -> None:
        status = self._status
        titles = tuple(status.transcript.sanitize(each, _LONGEST_TITLE) for each in self.background.titles)
        if titles[:_MAX_TITLES] != status.state.background:
            status.journal.try_save(status.state.replace(background=titles[:_MAX_TITLES]))
