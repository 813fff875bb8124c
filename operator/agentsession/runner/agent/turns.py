"""One go at the open turn: prompts the agent until it has answered, is blocked, or must stop."""

import asyncio
import time

from agentsession.domain.base import Json
from agentsession.domain.conversation import MAX_SUMMARY
from agentsession.domain.launch import RunnerConfig
from agentsession.domain.states import Reason
from agentsession.runner import volume
from agentsession.runner.agent import errors, prompts
from agentsession.runner.agent.limits import Meter
from agentsession.runner.agent.listener import Listener
from agentsession.runner.agent.permissions import Permissions
from agentsession.runner.agent.program import AgentProcess
from agentsession.runner.agent.rpc import RpcError
from agentsession.runner.failure import FailureError
from agentsession.runner.layout import Layout
from agentsession.runner.state.inbox import paragraphs
from agentsession.runner.state.journal import Block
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
        self._pace = layout.pace
        self._disk = volume.Disk(layout)
        self._status = status
        self._agent = agent
        self._sync = sync
        self._permissions = permissions

    async def attempt(self, number: int) -> Block | None:
        """What blocks the turn, if anything. If the agent has answered, the journal says so."""
        status = self._status
        if obstacle := self._obstacle():
            return obstacle
        try:
            await self._agent.ensure()
        except FailureError as failure:
            return Block(reason=Reason.AGENT_ERROR, message=status.transcript.safe(str(failure)))
        news = await self._sync.news()
        shortfalls = 0
        while not self._must_yield(number):
            if obstacle := self._obstacle():
                return obstacle
            listener = Listener(status.transcript)
            try:
                shortfall = await self._prompt(number, self._compose(news), listener)
            except RpcError as error:
                return self._obstacle() or self._block_for(error)
            news = ""
            if not self._is_current(number):
                break
            if not shortfall:
                if self._note_answer(listener):
                    break
            elif self._must_yield(number) or self._obstacle():
                return self._obstacle()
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

    def _obstacle(self) -> Block | None:
        if self._disk.is_full():
            return Block(reason=Reason.DISK_FULL, message=volume.FULL)
        return self.meter.reached()

    def _compose(self, news: str) -> str:
        """The prompt. From here on, the journal counts it as sent."""
        state = self._status.state.with_brief()
        assert state.turn and state.thread
        text = prompts.compose(state, news)
        turn = state.turn
        # Once it is sent, the postscript is part of the message that a continuation gives again.
        if turn.stage == "answered":
            turn = turn.but(text="", briefs=False)
        turn = turn.but(stage="prompted", text=paragraphs(turn.text, turn.postscript), postscript="")
        thread = state.thread.but(prompted=True)
        self._status.journal.note(state.but(turn=turn, thread=thread))
        self._sync.told()
        self._status.transcript.say("message", text)
        return text

    def _note_answer(self, listener: Listener) -> bool:
        """Whether the turn is over: a person may have added words that the agent has not had."""
        summary = self._status.transcript.safe(listener.last_words.strip(), MAX_SUMMARY)
        state = self._status.state.with_turn(stage="answered", summary=summary).but(block=None)
        self._status.journal.note(state)
        return not (state.turn and state.turn.postscript)

    def _block_for(self, error: RpcError) -> Block:
        earlier = self._status.state.block
        said = self._status.transcript.safe(f"It said: {error}", 600)
        return errors.block_for(
            error, said, earlier.refusals if earlier else 0, time.time(), self._pace.provider
        )

    async def _prompt(self, number: int, text: str, listener: Listener) -> str | None:
        """Why the agent stopped short, or None after a normal end."""
        status, acp = self._status, self._agent.acp

        def hear(update: Json) -> None:
            status.progressed()
            self.meter.hear(update)
            listener.hear(update)
            if listener.model_answered and status.state.block:  # The provider serves again.
                status.journal.note(status.state.but(block=None))

        self._agent.on_update, self._permissions.turn, self._permissions.denial = hear, number, None
        status.progressed()
        prompt = asyncio.create_task(self._agent.while_alive(acp.prompt(text)))
        prompt.add_done_callback(lambda _: status.changed())
        try:
            await self._watch(number, prompt)
            if not prompt.done():
                acp.cancel()
                await asyncio.wait([prompt], timeout=self._pace.cancel)
            if not prompt.done():
                prompt.cancel()
                await self._agent.stop()
                return "it ignored a cancellation"
            ending = self._ended(number, prompt)
        finally:
            prompt.cancel()
            self._agent.on_update, self._permissions.turn = self.meter.hear, None
            self.meter.tick(working=False)
            status.transcript.flush()
        if (reason := ending.get("stopReason") or "end_turn") != "end_turn":
            return f"stop reason {reason}"
        return "a tool call had not ended" if listener.outstanding(ending.get("background") or ()) else None

    def _ended(self, number: int, prompt: asyncio.Task[Json]) -> Json:
        # While the agent lives, a request ends with its prompt. Only the pod's end leaves one pending.
        if isinstance(prompt.exception(), RpcError | None):
            self._agent.acp.peer.abandon_requests()
            if self._is_current(number) and self._status.state.request:
                self._status.journal.note(self._status.state.with_turn(question=None))
        return prompt.result()

    async def _watch(self, number: int, prompt: asyncio.Task[Json]) -> None:
        """Returns when the prompt has ended, or must be cancelled."""
        status = self._status

        def situation() -> object:
            state = status.state
            return prompt.done(), state.ledger, state.request, state.block, state.thread, status.guidance

        while not prompt.done() and not self._must_yield(number):
            state = status.state
            self.meter.tick(working=not (state.request or state.block))
            if state.request:
                status.rest(status.guidance.rest)
            elif self._obstacle():
                return
            await status.until_changed(situation, self._pace.look)
