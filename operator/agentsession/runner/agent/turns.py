"""Drives the open turn: prompts the agent and follows it until it answers, is blocked or must pause."""

import asyncio
import time
from dataclasses import replace

from agentsession.domain.protocol.conversation import MAX_SUMMARY
from agentsession.domain.protocol.launch import RunnerConfig
from agentsession.domain.protocol.link import Awaited
from agentsession.domain.states import Reason
from agentsession.runner import volume
from agentsession.runner.agent import errors, prompts
from agentsession.runner.agent.catalog import CATALOG
from agentsession.runner.agent.cycles import Cycle, CycleTracker
from agentsession.runner.agent.limits import UsageMeter
from agentsession.runner.agent.permissions import Permissions
from agentsession.runner.agent.process import AgentProcess
from agentsession.runner.agent.rpc import RpcError
from agentsession.runner.failure import FailureError
from agentsession.runner.git.sync import BranchSync
from agentsession.runner.layout import Layout
from agentsession.runner.state.journal import DISK_FULL_BLOCK, Block
from agentsession.runner.state.pending import Prompt, has_pending_text, mark_received
from agentsession.runner.state.status import RunnerStatus

_MAX_CONTINUATIONS = 2


class TurnDriver:
    def __init__(
        self,
        config: RunnerConfig,
        layout: Layout,
        status: RunnerStatus,
        agent: AgentProcess,
        sync: BranchSync,
        permissions: Permissions,
    ) -> None:
        self.meter = UsageMeter(config, status.journal, layout.delays.checkpoint)
        self._row = CATALOG[config.agent.type]
        self._layout = layout
        self._delays = layout.delays
        self._disk = volume.Disk(layout)
        self._status = status
        self._agent = agent
        self._sync = sync
        self._permissions = permissions
        self._branch_news: str | None = None
        """The text about what others did to the branch. None until this attempt has fetched."""
        self.cycles = CycleTracker(self._row, self._delays, status, self.meter)

    async def start_agent(self) -> None:
        """Starts the agent unless it is running. If its conversation was dropped, it is restarted."""
        if self._agent.is_running and not self._status.state.conversation:
            await self.stop_agent()
        if not self._agent.is_running:
            await self._agent.start()
            self._agent.on_update = self.cycles.handle_update
            self._agent.on_request = self.cycles.handle_permission_request

    async def stop_agent(self) -> None:
        """Ends the agent's process, and with it all background work.

        The next process is told what was lost.
        """
        await self._agent.stop()
        self.meter.tick(working=False)
        self.cycles = CycleTracker(self._row, self._delays, self._status, self.meter)
        self._status.journal.try_save(prompts.after_restart(self._status.state))

    async def stop_background_work(self) -> None:
        """Stops the agent if the turn has work running.

        It stops the whole process, because the agent starts a new cycle when one of its jobs ends.
        """
        if self.cycles.own_cycle or self.cycles.awaited():
            self._status.transcript.note("The agent's background work is stopped.")
            await self.stop_agent()

    def awaited(self) -> Awaited | None:
        """Returns what the turn must still wait for. Waiting for a subagent counts as working time."""
        awaited = self.cycles.awaited()
        self.meter.tick(working=awaited == "subagent" and not self._status.state.request)
        return awaited

    def resource_block(self) -> Block | None:
        """Returns a block if the volume is full or a limit has been reached."""
        if self._disk.is_full():
            return DISK_FULL_BLOCK
        return self.meter.reached()

    async def attempt(self, number: int) -> Block | None:
        """Runs cycles of this turn, and returns what blocks it, if anything.

        None means that the turn was answered, paused or replaced. Its stage in the journal tells which.
        """
        status = self._status
        if status.state.turn and status.state.turn.must_stop_background:
            await self.stop_background_work()
            status.journal.try_save(status.state.with_turn(must_stop_background=False))
        self._branch_news, cut_offs = None, 0
        while not self._must_pause(number):
            if resource_block := self.resource_block() or await self._prepare():
                return resource_block
            if self._must_pause(number):
                break
            cycle = await self._run_cycle(number)
            if block := self._handle_ending(cycle):
                return (self.resource_block() or block) if status.state.is_at(number) else None
            if not status.state.is_at(number):
                break
            if not (cause := self._why_cut_off(cycle)):
                if self._record_answer(cycle):
                    break
            elif self._must_pause(number) or self.resource_block():
                return self.resource_block()
            # Some agents stop after a denial. The next prompt tells them to continue.
            elif denial := self._permissions.denial:
                status.journal.try_save(status.state.with_turn(question=denial))
            elif (cut_offs := cut_offs + 1) > _MAX_CONTINUATIONS:
                message = f"The turn stopped early {cut_offs} times ({cause}). Send a message to go on."
                return Block(reason=Reason.TURN_CUT_OFF, message=status.transcript.sanitize(message))
        return None

    def _must_pause(self, number: int) -> bool:
        """Tells whether a newer turn has replaced this one, or the operator wants the agent to pause."""
        # An agent that waits for permission is not working, so it is left alone and keeps its request.
        status = self._status
        return not status.state.is_at(number) or (status.guidance.paused and not status.state.request)

    async def _prepare(self) -> Block | None:
        """Starts the agent and pulls the branch before a prompt. A cycle of the agent's own needs no pull."""
        try:
            await self.start_agent()
        except FailureError as failure:
            return Block(reason=Reason.AGENT_ERROR, message=self._status.transcript.sanitize(str(failure)))
        if self._branch_news is None and not self.cycles.own_cycle:
            self._branch_news = await self._sync.pull_and_describe()
        return None

    def _compose(self) -> Prompt:
        """Builds the next prompt, and records in the journal that it is being sent."""
        status = self._status
        state, prompt = prompts.compose(status.state.with_brief(), self._branch_news or "")
        if state.keeps_prompt_short and len(prompt.full_text) > prompts.LONGEST_SHORT_PROMPT:
            whole = self._layout.home / "long-message.txt"
            volume.write_atomically(whole, prompt.full_text.encode(errors="replace"))
            prompt = replace(prompt, full_text=prompts.abridged(prompt.full_text, whole))
        status.journal.try_save(state)
        status.transcript.write_message("message", prompt.full_text)
        return replace(prompt, on_receipt=self._mark_news_told)

    def _mark_news_told(self) -> None:
        self._branch_news = ""
        self._sync.mark_told()

    async def _run_cycle(self, number: int) -> Cycle:
        """Follows the cycle that the agent started by itself, or else prompts a new one, until it ends."""
        status, cycles, acp = self._status, self.cycles, self._agent.acp
        cycle = cycles.own_cycle or cycles.begin_prompted_cycle(self._compose(), has_begun=acp.version == 1)
        cycles.own_cycle = self._permissions.denial = None
        status.note_progress()
        ending = asyncio.create_task(self._agent.while_alive(self._until_ended(cycle)))
        ending.add_done_callback(lambda _: status.changed())
        try:
            await self._watch(number, ending)
            if not ending.done():
                acp.cancel()
                await asyncio.wait([ending], timeout=self._delays.cancel)
            if not ending.done():
                ending.cancel()
                await self.stop_agent()
                return cycle
            ending.result()
        finally:
            ending.cancel()
            self.meter.tick(working=False)
            status.transcript.flush()
        if not cycles.own_cycle and cycles.awaited() != "subagent":
            acp.peer.withdraw_requests()  # Nothing is running that could use an answer.
            await self._permissions.wait_for_withdrawals()
        return cycle

    async def _until_ended(self, cycle: Cycle) -> None:
        """Sends the cycle's prompt and waits for its end.

        Version 1 reports the end in its response, and version 2 in a later update.
        """
        cycles, acp = self.cycles, self._agent.acp
        try:
            if cycle.prompt:
                response = await acp.prompt(cycle.prompt.full_text, cycles.prompt_accepted)
                if acp.version == 1:
                    cycles.end_cycle(response)
        except RpcError as error:
            cycles.end_cycle({"stopReason": "error", "error": error.body})
        await self._status.until(lambda: cycle.ending is not None)
        assert cycle.ending is not None
        if failure := cycle.ending.get("error"):
            await self._agent.check_alive(RpcError(failure))

    async def _watch(self, number: int, ending: asyncio.Task[None]) -> None:
        """Counts working time until the cycle has ended or must be cancelled."""
        status = self._status

        def situation() -> object:
            state = status.state
            return (
                ending.done(),
                state.ledger,
                state.request,
                state.block,
                state.conversation,
                status.guidance,
            )

        while not ending.done() and not self._must_pause(number):
            state = status.state
            self.meter.tick(working=not (state.request or state.block))
            if state.request:
                status.set_paused(status.guidance.paused)
            elif self.resource_block():
                return
            await status.until_changed(situation, self._delays.poll)

    def _handle_ending(self, cycle: Cycle) -> Block | None:
        """Records whether the conversation kept the prompt.

        Returns a block if the cycle ended with an error.
        """
        status, ending, block = self._status, cycle.ending or {}, None
        error = ending.get("error")
        if self._row.hides_errors and ending.get("stopReason") == "max_tokens":
            error = {"message": "The conversation does not fit the model's context window."}
        if error:
            detail = status.transcript.sanitize(f"It said: {RpcError(error)}", 600)
            block = errors.block_for(RpcError(error), detail, status.state.block, time.time(), self._delays)
        if not (block or self._why_cut_off(cycle)):
            self.cycles.model_answered(cycle)
            self.cycles.note_model(self._agent.acp.model if self._row.names_no_model else None)
        elif cycle.prompt and cycle.ending and not cycle.is_answered:
            reached_provider = block is not None and block.reason not in (
                Reason.AGENT_ERROR,
                Reason.DISK_FULL,
            )
            is_version_2 = self._agent.acp.version == 2
            if cycle.has_begun and (is_version_2 or (self._row.keeps_failed_prompts and reached_provider)):
                cycle.prompt.on_receipt()
                status.journal.try_save(mark_received(status.state, cycle.prompt, answered=False))
        return block

    def _why_cut_off(self, cycle: Cycle) -> str | None:
        """Returns why the agent stopped early, or None after a normal end."""
        if cycle.ending is None:
            return "it ignored a cancellation"
        if (reason := cycle.ending.get("stopReason") or "end_turn") != "end_turn":
            return f"stop reason {reason}"
        if self._row.hides_errors and not cycle.ended_with_message:
            return "the model's reply was empty or invalid"
        return "a tool call had not ended" if cycle.left_a_call_open else None

    def _record_answer(self, cycle: Cycle) -> bool:
        """Stores the agent's answer. Returns True if it has stopped and no text is left to send to it."""
        status = self._status
        assert status.state.turn
        summary = (
            status.transcript.sanitize(cycle.last_message.strip(), MAX_SUMMARY) or status.state.turn.summary
        )
        state = status.state.with_turn(summary=summary)
        is_cut_off = not cycle.prompt and has_pending_text(state.with_turn(postscript=""))
        if not (self.cycles.own_cycle or is_cut_off):
            state = state.with_turn(stage="answered").replace(block=None)
        status.journal.try_save(state)
        return not (self.cycles.own_cycle or has_pending_text(state))
