"""The runner's main loop: from the journal and the guidance, it works out what to do next."""

import asyncio
import time

from agentsession.domain.protocol.launch import RunnerConfig
from agentsession.domain.states import Reason
from agentsession.runner import volume
from agentsession.runner.agent import prompts
from agentsession.runner.agent.permissions import Permissions
from agentsession.runner.agent.program import AgentDiedError, AgentProcess
from agentsession.runner.agent.turns import Turns
from agentsession.runner.layout import Layout
from agentsession.runner.setup.environment import read_secret
from agentsession.runner.setup.startup import Startup
from agentsession.runner.state.journal import Assignment, Block
from agentsession.runner.state.status import Status
from agentsession.runner.sync import BranchSync

# A new pod may have a new key, another proxy or model, more room or a mended agent.
_MENDED_BY_A_NEW_POD = (
    Reason.AUTH_REJECTED,
    Reason.ACCESS_DENIED,
    Reason.CREDIT_EXHAUSTED,
    Reason.REQUEST_TOO_LARGE,
    Reason.DISK_FULL,
    Reason.AGENT_ERROR,
)


class Worker:
    def __init__(self, config: RunnerConfig, layout: Layout, status: Status, startup: Startup) -> None:
        self._config = config
        self._pace = layout.pace
        self._status = status
        self._journal = status.journal
        self._disk = volume.Disk(layout)
        permissions = Permissions(status, ask=config.agent.permissions == "ask")
        # Read once: when the Secret changes, the operator replaces the pod.
        secret = read_secret(layout.agent_secret)
        status.transcript.hide(secret.values())
        self.agent = AgentProcess(
            config.agent, layout, status, startup.environment, secret, permissions.decide
        )
        self._sync = BranchSync(layout, status, startup.branch)
        self._turns = Turns(config, layout, status, self.agent, self._sync, permissions)

    async def start(self) -> None:
        """Starts the agent, and meanwhile looks at the work: in a large repository, that takes as long."""
        self._journal.note(prompts.after_restart(self._status.state, self._config.last_death))
        measuring = asyncio.create_task(self._sync.measure())
        try:
            await self._turns.start_agent()
            await measuring
        finally:
            measuring.cancel()

    async def work(self) -> None:
        """Ends only by raising AgentDiedError."""
        self._reconsider()
        self._status.enter(None)
        while True:
            try:
                await self._step()
            except AgentDiedError as death:
                if not (self._disk.is_full() or volume.says_full(str(death))):
                    self._journal.note(self._status.state)  # With the call that was under way.
                    raise
                await self._turns.stop_agent()
                self._block(Block(reason=Reason.DISK_FULL, message=volume.FULL))

    def _reconsider(self) -> None:
        """What an earlier pod left in the journal, in the light of this pod's config."""
        state = self._status.state
        if state.epoch != self._config.epoch:
            self._journal.hold(state := state.replace(epoch=self._config.epoch, armed=state.totals))
        if block := state.block:
            is_allowed = block.reason == Reason.LIMIT_REACHED and not self._turns.meter.reached()
            is_lifted = is_allowed or block.quiet_until or block.reason in _MENDED_BY_A_NEW_POD
            state = state.replace(block=None if is_lifted else block.replace(retry_at=0))
        if state.request and self._config.agent.permissions == "allow":
            assert state.turn and state.turn.question
            state = state.with_turn(question=state.turn.question.replace(answer="allow"))
        self._journal.note(state)

    async def _step(self) -> None:
        status, state = self._status, self._status.state
        turn, block = state.open_turn, state.block
        if status.guidance.rest:
            if not state.request:
                await self._turns.halt()
            if status.guidance.rest:  # Still.
                status.rest(True)
                await self._wait(None)
        elif status.resting:  # A person may have worked in the clone.
            await self._sync.measure()
            status.rest(False)
        elif block and self._has_room_again(block):
            self._disk.reserve()
            status.progressed()
            self._journal.note(state.replace(block=None))
        elif self._turns.observer.own_cycle and (not turn or (block and not block.passes)):
            await self._turns.halt()
        elif turn and self._can_go_on(turn):
            await self._work_on(turn)
        elif turn and turn.stage == "waiting":
            await self._await_background(turn)
        elif self._push_is_due():
            await self._push()
        else:
            await self._wait(self._pace.look if block or state.background or self._sync.is_owed else None)

    async def _wait(self, within: float | None) -> None:
        status = self._status

        def situation() -> object:
            return status.state, status.guidance, self._turns.observer.own_cycle

        before = situation()
        await self.agent.while_alive(status.until(lambda: situation() != before, within))

    def _has_room_again(self, block: Block) -> bool:
        return block.reason == Reason.DISK_FULL and self._disk.has_room() and time.time() >= block.retry_at

    def _can_go_on(self, turn: Assignment) -> bool:
        state = self._status.state
        if self._turns.observer.own_cycle:
            return True
        if turn.stage == "waiting":
            return bool(turn.postscript) and not state.request
        # With a request pending, only a subagent's can leave the agent itself free to go on.
        is_free = not state.request or turn.stage == "answered"
        return is_free and (not state.block or _is_due(state.block))

    def _push_is_due(self) -> bool:
        # An agent that waits for permission is in the middle of its work.
        if self._status.state.request:
            return False
        observer = self._turns.observer
        observer.awaited()
        return self._sync.is_due or observer.background.needs_push

    async def _push(self) -> None:
        self._turns.observer.background.needs_push = False
        await self._sync.push()
        self._status.changed()

    async def _work_on(self, turn: Assignment) -> None:
        status, block = self._status, None
        if turn.stage != "answered" or (turn.postscript and not status.state.request):
            block = await self._turns.attempt(turn.number)
        if not self._is_at(turn.number) or not (block or self._is_at(turn.number, "answered")):
            return
        if block:
            await self._give_up(turn.number, block)
            return
        self._turns.observer.awaited()
        await self._push()
        if self._is_at(turn.number, "answered"):
            self._wait_or_finish()

    async def _await_background(self, turn: Assignment) -> None:
        status, awaited = self._status, self._turns.awaited()
        if awaited and (block := self._turns.obstacle()):
            await self._give_up(turn.number, block)
        elif self._push_is_due() or not (awaited or status.state.request):
            await self._push()
            if self._is_at(turn.number, "waiting"):
                self._wait_or_finish()
        else:
            if awaited and awaited != status.awaited:
                status.awaited = awaited
                status.changed()
            await self._wait(self._pace.look)

    def _wait_or_finish(self) -> None:
        """The agent has stopped, and the push was tried."""
        status, awaited = self._status, self._turns.awaited()
        assert status.state.turn
        ended_meanwhile = self._turns.observer.background.needs_push
        if awaited or ended_meanwhile or status.state.request or status.state.turn.postscript:
            status.awaited = awaited or "process"
            self._journal.note(status.state.with_turn(stage="waiting"))
        else:
            self._journal.hold(status.state.with_turn(stage="finished", given="", question=None))
            # Some agents tell what a turn cost only as it ends.
            self._block(self._turns.meter.reached())

    async def _give_up(self, number: int, block: Block) -> None:
        if not block.passes:
            await self._turns.halt()
        if block.reason == Reason.AGENT_ERROR:  # It may fail every prompt from now on. A new process may not.
            await self._turns.stop_agent()
        await self._push()
        if self._is_at(number):
            self._block(block)

    def _is_at(self, number: int, stage: str | None = None) -> bool:
        """A delivery or the agent itself may have moved the turn on, during any wait."""
        turn = self._status.state.turn
        return turn is not None and turn.number == number and stage in (None, turn.stage)

    def _block(self, block: Block | None) -> None:
        earlier = self._status.state.block
        if block and block.reason == Reason.DISK_FULL:
            # The disk that filled may be another, such as /tmp. Then the volume's room proves nothing.
            wait = 0 if self._disk.is_full() else self._pace.room
            block = block.replace(retry_at=time.time() + wait)
        if block and (not earlier or earlier.message != block.message):
            self._status.transcript.note(block.message)
        self._journal.note(self._status.state.replace(block=block))


def _is_due(block: Block) -> bool:
    """The blocker stays while the turn is tried again, so a long outage is one episode and not many."""
    return block.passes and time.time() >= block.retry_at
