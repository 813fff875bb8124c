"""One go at the open turn: follows the agent's cycles until it has answered, is blocked, or must stop."""

import asyncio
import time
from dataclasses import replace

from agentsession.domain.protocol.conversation import MAX_SUMMARY
from agentsession.domain.protocol.launch import RunnerConfig
from agentsession.domain.protocol.link import Awaited
from agentsession.domain.states import Reason
from agentsession.runner import volume
from agentsession.runner.agent import errors, prompts
from agentsession.runner.agent.catalog import ROWS
from agentsession.runner.agent.limits import Meter
from agentsession.runner.agent.observer import Cycle, Observer
from agentsession.runner.agent.permissions import Permissions
from agentsession.runner.agent.program import AgentProcess
from agentsession.runner.agent.rpc import RpcError
from agentsession.runner.failure import FailureError
from agentsession.runner.layout import Layout
from agentsession.runner.state.journal import Block
from agentsession.runner.state.owed import Prompt, owes_words, received
from agentsession.runner.state.status import Status
from agentsession.runner.sync import BranchSync

_CONTINUATIONS = 2


class Turns:
    def __init__(
        self,
        config: RunnerConfig,
        layout: Layout,
        status: Status,
        agent: AgentProcess,
        sync: BranchSync,
        permissions: Permissions,
    ) -> None:
        self.meter = Meter(config, status.journal, layout.pace.checkpoint)
        self._row = ROWS[config.agent.type]
        self._layout = layout
        self._pace = layout.pace
        self._disk = volume.Disk(layout)
        self._status = status
        self._agent = agent
        self._sync = sync
        self._permissions = permissions
        self._news: str | None = None
        """What others did to the branch, once it is fetched for this attempt."""
        self.observer = Observer(self._row, self._pace, status, self.meter)

    async def start_agent(self) -> None:
        """Brings the agent into its conversation, unless it is there."""
        if self._agent.is_running and not self._status.state.thread:
            await self.stop_agent()
        if not self._agent.is_running:
            await self._agent.start()
            self._agent.on_update = self.observer.hear
            self._agent.on_request = self.observer.hear_request

    async def stop_agent(self) -> None:
        """Ends its process, and so all of its background work. The next one is told what was lost."""
        await self._agent.stop()
        self.meter.tick(working=False)
        self.observer = Observer(self._row, self._pace, self._status, self.meter)
        self._status.journal.note(prompts.after_restart(self._status.state))

    async def halt(self) -> None:
        """Stops whatever of the turn still runs. Cancelling a job instead would only wake the agent."""
        if self.observer.own_cycle or self.observer.awaited():
            self._status.transcript.note("The agent's background work is stopped.")
            await self.stop_agent()

    def awaited(self) -> Awaited | None:
        """What the stopped agent's turn must wait for. A subagent's time is working time."""
        awaited = self.observer.awaited()
        self.meter.tick(working=awaited == "subagent" and not self._status.state.request)
        return awaited

    def obstacle(self) -> Block | None:
        if self._disk.is_full():
            return Block(reason=Reason.DISK_FULL, message=volume.FULL)
        return self.meter.reached()

    async def attempt(self, number: int) -> Block | None:
        """What blocks the turn, if anything. If the agent has answered, the journal says so."""
        status = self._status
        if status.state.turn and status.state.turn.interrupts:
            await self.halt()
            status.journal.note(status.state.with_turn(interrupts=False))
        self._news, shortfalls = None, 0
        while not self._must_yield(number):
            if obstacle := self.obstacle() or await self._prepare():
                return obstacle
            if self._must_yield(number):
                break
            cycle = await self._run_cycle(number)
            if block := self._failure(cycle):
                return (self.obstacle() or block) if self._is_current(number) else None
            if not self._is_current(number):
                break
            if not (shortfall := self._shortfall(cycle)):
                if self._note_answer(cycle):
                    break
            elif self._must_yield(number) or self.obstacle():
                return self.obstacle()
            elif denial := self._permissions.denial:  # Some agents stop at one. They are told to go on.
                status.journal.note(status.state.with_turn(question=denial))
            elif (shortfalls := shortfalls + 1) > _CONTINUATIONS:
                words = f"The turn stopped short {shortfalls} times ({shortfall}). Send a message to go on."
                return Block(reason=Reason.TURN_CUT_OFF, message=status.transcript.safe(words))
        return None

    def _is_current(self, number: int) -> bool:
        return self._status.state.turn is not None and self._status.state.turn.number == number

    def _must_yield(self, number: int) -> bool:
        # An agent that waits for a person is at rest already, and keeps its request.
        return not self._is_current(number) or (self._status.guidance.rest and not self._status.state.request)

    async def _prepare(self) -> Block | None:
        """What a prompt needs. A cycle that the agent began by itself needs none of it."""
        try:
            await self.start_agent()
        except FailureError as failure:
            return Block(reason=Reason.AGENT_ERROR, message=self._status.transcript.safe(str(failure)))
        if self._news is None and not self.observer.own_cycle:
            self._news = await self._sync.news()
        return None

    def _compose(self) -> Prompt:
        """From here on, the journal counts the prompt as sent."""
        status = self._status
        state, prompt = prompts.compose(status.state.with_brief(), self._news or "")
        if state.keeps_prompt_short and len(prompt.words) > prompts.LONGEST_SHORT_PROMPT:
            whole = self._layout.home / "long-message.txt"
            volume.write_atomically(whole, prompt.words.encode(errors="replace"))
            prompt = replace(prompt, words=prompts.abridged(prompt.words, whole))
        status.journal.note(state)
        status.transcript.say("message", prompt.words)
        return replace(prompt, on_receipt=self._news_told)

    def _news_told(self) -> None:
        self._news = ""
        self._sync.told()

    async def _run_cycle(self, number: int) -> Cycle:
        """Follows the cycle that the agent began by itself, or else prompts one. Returns once it is over."""
        status, observer, acp = self._status, self.observer, self._agent.acp
        cycle = observer.own_cycle or observer.expect(self._compose(), has_begun=acp.version == 1)
        observer.own_cycle = self._permissions.denial = None
        status.progressed()
        ending = asyncio.create_task(self._agent.while_alive(self._until_ended(cycle)))
        ending.add_done_callback(lambda _: status.changed())
        try:
            await self._watch(number, ending)
            if not ending.done():
                acp.cancel()
                await asyncio.wait([ending], timeout=self._pace.cancel)
            if not ending.done():
                ending.cancel()
                await self.stop_agent()
                return cycle
            ending.result()
        finally:
            ending.cancel()
            self.meter.tick(working=False)
            status.transcript.flush()
        if not observer.own_cycle and observer.awaited() != "subagent":
            acp.peer.withdraw_requests()  # Nothing is left that could use an answer.
            await self._permissions.settled()
        return cycle

    async def _until_ended(self, cycle: Cycle) -> None:
        """Version 1 says how a cycle ended in its response, and version 2 in a later update."""
        observer, acp = self.observer, self._agent.acp
        try:
            if cycle.prompt:
                response = await acp.prompt(cycle.prompt.words, observer.prompt_taken)
                if acp.version == 1:
                    observer.end_cycle(response)
        except RpcError as error:
            observer.end_cycle({"stopReason": "error", "error": error.body})
        await self._status.until(lambda: cycle.ending is not None)
        assert cycle.ending is not None
        if failure := cycle.ending.get("error"):
            await self._agent.check_alive(RpcError(failure))

    async def _watch(self, number: int, ending: asyncio.Task[None]) -> None:
        """Returns when the cycle has ended, or must be cancelled."""
        status = self._status

        def situation() -> object:
            state = status.state
            return ending.done(), state.ledger, state.request, state.block, state.thread, status.guidance

        while not ending.done() and not self._must_yield(number):
            state = status.state
            self.meter.tick(working=not (state.request or state.block))
            if state.request:
                status.rest(status.guidance.rest)
            elif self.obstacle():
                return
            await status.until_changed(situation, self._pace.look)

    def _failure(self, cycle: Cycle) -> Block | None:
        """The block for the error that ended the cycle, if one did. Notes how far its prompt got."""
        status, ending, block = self._status, cycle.ending or {}, None
        error = ending.get("error")
        if self._row.hides_errors and ending.get("stopReason") == "max_tokens":
            error = {"message": "The conversation does not fit the model's context window."}
        if error:
            said = status.transcript.safe(f"It said: {RpcError(error)}", 600)
            block = errors.block_for(RpcError(error), said, status.state.block, time.time(), self._pace)
        if not (block or self._shortfall(cycle)):
            self.observer.model_answered(cycle)
            self.observer.note_model(self._agent.acp.model if self._row.names_no_model else None)
        elif cycle.prompt and cycle.ending and not cycle.is_answered:
            reached_provider = block is not None and block.reason not in (
                Reason.AGENT_ERROR,
                Reason.DISK_FULL,
            )
            is_version_2 = self._agent.acp.version == 2
            if cycle.has_begun and (is_version_2 or (self._row.keeps_failed_prompts and reached_provider)):
                cycle.prompt.on_receipt()
                status.journal.note(received(status.state, cycle.prompt, answered=False))
        return block

    def _shortfall(self, cycle: Cycle) -> str | None:
        """Why the agent stopped short, or None after a normal end."""
        if cycle.ending is None:
            return "it ignored a cancellation"
        if (reason := cycle.ending.get("stopReason") or "end_turn") != "end_turn":
            return f"stop reason {reason}"
        if self._row.hides_errors and not cycle.ended_with_words:
            return "the model's reply was empty or invalid"
        return "a tool call had not ended" if cycle.left_a_call_open else None

    def _note_answer(self, cycle: Cycle) -> bool:
        """Whether the agent has stopped with nothing owed to it."""
        status = self._status
        assert status.state.turn
        summary = status.transcript.safe(cycle.last_words.strip(), MAX_SUMMARY) or status.state.turn.summary
        state = status.state.with_turn(summary=summary)
        is_cut_off = not cycle.prompt and owes_words(state.with_turn(postscript=""))
        if not (self.observer.own_cycle or is_cut_off):
            state = state.with_turn(stage="answered").replace(block=None)
        status.journal.note(state)
        return not (self.observer.own_cycle or owes_words(state))
