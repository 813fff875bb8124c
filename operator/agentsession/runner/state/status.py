"""The runner's current status. Each report is derived from it, so a report's fields can't disagree."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from agentsession.domain.protocol.conversation import MAX_NOTE, Work
from agentsession.domain.protocol.launch import RunnerConfig
from agentsession.domain.protocol.link import Awaited, Delivery, Guidance, Report, StartStage, Turn
from agentsession.domain.states import ActivityState, Reason
from agentsession.runner.layout import Layout
from agentsession.runner.state import inbox
from agentsession.runner.state.journal import Journal, State
from agentsession.runner.state.transcript import Transcript


class RunnerStatus:
    def __init__(self, config: RunnerConfig, layout: Layout) -> None:
        initial = State(
            totals=config.earlier_totals, limits_baseline=config.earlier_totals, epoch=config.epoch
        )
        initial = initial.replace(lost="workspace") if config.earlier_totals.turns else initial
        self.journal = Journal(layout, initial, self.changed)
        self.transcript = Transcript(layout.transcript)
        self.guidance = config.guidance
        self.paused = config.guidance.paused
        """Follows `guidance.paused`, but only once the turn has stopped or the work was measured again."""
        self.starting: StartStage | None = Reason.CLONING
        self.start_failure = ""
        self.death = ""
        self.work = Work()
        self.awaited: Awaited | None = None
        """What the turn waits for, while its stage is `waiting`."""
        self.progress_at = time.monotonic()
        self._change = asyncio.Event()
        self._totals_taken_at: object = None
        self._totals = initial.totals

    @property
    def state(self) -> State:
        return self.journal.state

    def changed(self) -> None:
        """Wakes everything that waits in `until`."""
        self._change.set()
        self._change = asyncio.Event()

    def note_progress(self) -> None:
        self.progress_at = time.monotonic()

    async def until(self, condition: Callable[[], object], within: float | None = None) -> None:
        """Waits until the condition holds or `within` seconds have passed.

        It is checked after each change.
        """
        with suppress(TimeoutError):
            async with asyncio.timeout(within):
                while not condition():
                    await self._change.wait()

    async def until_changed(self, view: Callable[[], object], within: float | None) -> None:
        before = view()
        await self.until(lambda: view() != before, within)

    def set_paused(self, paused: bool) -> None:
        if paused != self.paused:
            self.paused = paused
            self.note_progress()
            self.changed()

    def set_start_stage(self, stage: StartStage | None, failure: str = "") -> None:
        self.starting, self.start_failure = stage, failure
        if not failure:
            self.note_progress()
        self.changed()

    def handle_command(self, command: Delivery | Guidance) -> None:
        if isinstance(command, Guidance):
            self.guidance = command
            if self.starting:
                self.paused = command.paused
            self.changed()
        elif not (self.starting or self.death or self.paused or self.guidance.paused):
            self._take(command)

    def _take(self, delivery: Delivery) -> None:
        if (taken := inbox.take(self.state, delivery)) is None:
            return
        moves_the_turn = taken.turn != self.state.turn
        try:
            self.journal.save(taken)
        except OSError as error:
            self.transcript.note(f"A message could not be stored, and waits: {error.strerror}.")
            return
        if moves_the_turn:
            self.note_progress()

    @property
    def activity(self) -> ActivityState:
        if self.death:
            return ActivityState.EXITED
        if self.state.request:
            return ActivityState.WAITING_INPUT
        if self.state.visible_block:
            return ActivityState.BLOCKED
        return ActivityState.ACTIVE if self.state.is_working and not self.paused else ActivityState.READY

    def report(self) -> Report:
        """Builds the report. The link adds `quiet_seconds`, which grows without any change of state."""
        state, activity, sanitize = self.state, self.activity, self.transcript.sanitize
        block = state.block if activity == ActivityState.BLOCKED else None
        finished = state.open_turn is None
        waiting = self.awaited if state.turn and state.turn.stage == "waiting" else None
        turn = state.turn and Turn(
            number=state.turn.number,
            finished=finished,
            waiting=waiting,
            own_cycles=state.turn.own_cycles,
            summary=state.turn.summary if finished or waiting else "",
        )
        if (moment := (activity, turn, self.starting)) != self._totals_taken_at:
            self._totals_taken_at, self._totals = moment, state.totals
        return Report(
            starting=self.starting,
            activity=activity,
            blocker=block.reason if block else None,
            message=sanitize(self.death or self.start_failure or (block.message if block else ""), MAX_NOTE),
            request=state.request if activity == ActivityState.WAITING_INPUT else None,
            briefed=state.briefed,
            renewed_at=state.renewed_at,
            ledger=state.ledger,
            turn=turn,
            work=self.work,
            totals=self._totals,
            guidance=self.guidance.replace(paused=self.paused),
        )
