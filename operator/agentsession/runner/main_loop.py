"""The runner's main loop: from the journal and the guidance, it works out what to do next."""

import asyncio
import time

from agentsession.domain.protocol.launch import RunnerConfig
from agentsession.domain.states import Reason
from agentsession.runner import volume
from agentsession.runner.agent import prompts
from agentsession.runner.agent.permissions import Permissions
from agentsession.runner.agent.process import AgentDiedError, AgentProcess
from agentsession.runner.agent.turns import TurnDriver
from agentsession.runner.git.sync import BranchSync
from agentsession.runner.layout import Layout
from agentsession.runner.setup.environment import read_secret
from agentsession.runner.setup.startup import Startup
from agentsession.runner.state.journal import DISK_FULL_BLOCK, Block, StoredTurn
from agentsession.runner.state.status import RunnerStatus

# A new pod may have a new key, another proxy or model, more room or a mended agent.
_RETRIED_BY_A_NEW_POD = (
    Reason.AUTH_REJECTED,
    Reason.ACCESS_DENIED,
    Reason.CREDIT_EXHAUSTED,
    Reason.REQUEST_TOO_LARGE,
    Reason.DISK_FULL,
    Reason.AGENT_ERROR,
)


class MainLoop:
    def __init__(self, config: RunnerConfig, layout: Layout, status: RunnerStatus, startup: Startup) -> None:
        self._config = config
        self._delays = layout.delays
        self._status = status
        self._journal = status.journal
        self._disk = volume.Disk(layout)
        permissions = Permissions(status, ask=config.agent.permissions == "ask")
        # Read once: when the Secret changes, the operator replaces the pod.
        secret = read_secret(layout.agent_secret)
        status.transcript.add_secrets(secret.values())
        self.agent = AgentProcess(
            config.agent, layout, status, startup.environment, secret, permissions.decide
        )
        self._sync = BranchSync(layout, status, startup.branch)
        self._turns = TurnDriver(config, layout, status, self.agent, self._sync, permissions)

    async def start(self) -> None:
        """Starts the agent, and meanwhile looks at the work: in a large repository, that takes as long."""
        self._journal.try_save(prompts.after_restart(self._status.state, self._config.last_death))
        measuring = asyncio.create_task(self._sync.measure())
        try:
            await self._turns.start_agent()
            await measuring
        finally:
            measuring.cancel()

    async def run(self) -> None:
        """Ends only by raising AgentDiedError."""
        self._apply_new_config()
        self._status.set_start_stage(None)
        while True:
            try:
                await self._step()
            except AgentDiedError as death:
                if not (self._disk.is_full() or volume.mentions_full_disk(str(death))):
                    self._journal.try_save(self._status.state)  # With the call that was under way.
                    raise
                await self._turns.stop_agent()
                self._set_block(DISK_FULL_BLOCK)

    def _apply_new_config(self) -> None:
        """What an earlier pod left in the journal, in the light of this pod's config."""
        state = self._status.state
        if state.epoch != self._config.epoch:
            self._journal.set_in_memory(state := state.replace(epoch=self._config.epoch, armed=state.totals))
        if block := state.block:
            is_within_limits = block.reason == Reason.LIMIT_REACHED and not self._turns.meter.reached()
            is_cleared = is_within_limits or block.quiet_until or block.reason in _RETRIED_BY_A_NEW_POD
            state = state.replace(block=None if is_cleared else block.replace(retry_at=0))
        if state.request and self._config.agent.permissions == "allow":
            assert state.turn and state.turn.question
            state = state.with_turn(question=state.turn.question.replace(answer="allow"))
        self._journal.try_save(state)

    async def _step(self) -> None:
        status, state = self._status, self._status.state
        turn, block = state.open_turn, state.block
        if status.guidance.rest:
            if not state.request:
                await self._turns.stop_background_work()
            if status.guidance.rest:  # Still.
                status.set_resting(True)
                await self._wait(None)
        elif status.resting:  # A person may have worked in the clone.
            await self._sync.measure()
            status.set_resting(False)
        elif block and self._has_room_again(block):
            self._disk.reserve()
            status.note_progress()
            self._journal.try_save(state.replace(block=None))
        elif self._turns.cycles.own_cycle and (not turn or (block and not block.is_temporary)):
            await self._turns.stop_background_work()
        elif turn and self._can_continue(turn):
            await self._work_on(turn)
        elif turn and turn.stage == "waiting":
            await self._await_background(turn)
        elif self._push_is_due():
            await self._push()
        else:
            await self._wait(
                self._delays.poll if block or state.background or self._sync.is_pending else None
            )

    async def _wait(self, within: float | None) -> None:
        status = self._status

        def situation() -> object:
            return status.state, status.guidance, self._turns.cycles.own_cycle

        before = situation()
        await self.agent.while_alive(status.until(lambda: situation() != before, within))

    def _has_room_again(self, block: Block) -> bool:
        return block.reason == Reason.DISK_FULL and self._disk.has_room() and time.time() >= block.retry_at

    def _can_continue(self, turn: StoredTurn) -> bool:
        state = self._status.state
        if self._turns.cycles.own_cycle:
            return True
        if turn.stage == "waiting":
            return bool(turn.postscript) and not state.request
        # With a request pending, only a subagent's can leave the agent itself free to go on.
        is_free = not state.request or turn.stage == "answered"
        return is_free and (not state.block or _is_retry_due(state.block))

    def _push_is_due(self) -> bool:
        # An agent that waits for permission is in the middle of its work.
        if self._status.state.request:
            return False
        cycles = self._turns.cycles
        cycles.awaited()
        return self._sync.is_due or cycles.background.needs_push

    async def _push(self) -> None:
        self._turns.cycles.background.needs_push = False
        await self._sync.push()
        self._status.changed()

    async def _work_on(self, turn: StoredTurn) -> None:
        status, block = self._status, None
        if turn.stage != "answered" or (turn.postscript and not status.state.request):
            block = await self._turns.attempt(turn.number)
        if not status.state.is_at(turn.number) or not (block or status.state.is_at(turn.number, "answered")):
            return
        if block:
            await self._block_turn(turn.number, block)
            return
        self._turns.cycles.awaited()
        await self._push()
        if status.state.is_at(turn.number, "answered"):
            self._wait_or_finish()

    async def _await_background(self, turn: StoredTurn) -> None:
        status, awaited = self._status, self._turns.awaited()
        if awaited and (block := self._turns.resource_block()):
            await self._block_turn(turn.number, block)
        elif self._push_is_due() or not (awaited or status.state.request):
            await self._push()
            if status.state.is_at(turn.number, "waiting"):
                self._wait_or_finish()
        else:
            if awaited and awaited != status.awaited:
                status.awaited = awaited
                status.changed()
            await self._wait(self._delays.poll)

    def _wait_or_finish(self) -> None:
        """The agent has stopped, and the push was tried."""
        status, awaited = self._status, self._turns.awaited()
        assert status.state.turn
        ended_meanwhile = self._turns.cycles.background.needs_push
        if awaited or ended_meanwhile or status.state.request or status.state.turn.postscript:
            status.awaited = awaited or "process"
            self._journal.try_save(status.state.with_turn(stage="waiting"))
        else:
            self._journal.set_in_memory(status.state.with_turn(stage="finished", given="", question=None))
            # Some agents tell what a turn cost only as it ends.
            self._set_block(self._turns.meter.reached())

    async def _block_turn(self, number: int, block: Block) -> None:
        if not block.is_temporary:
            await self._turns.stop_background_work()
        if block.reason == Reason.AGENT_ERROR:  # It may fail every prompt from now on. A new process may not.
            await self._turns.stop_agent()
        await self._push()
        if self._status.state.is_at(number):
            self._set_block(block)

    def _set_block(self, block: Block | None) -> None:
        earlier = self._status.state.block
        if block and block.reason == Reason.DISK_FULL:
            # The disk that filled may be another, such as /tmp. Then the volume's room proves nothing.
            wait = 0 if self._disk.is_full() else self._delays.disk_retry
            block = block.replace(retry_at=time.time() + wait)
        if block and (not earlier or earlier.message != block.message):
            self._status.transcript.note(block.message)
        self._journal.try_save(self._status.state.replace(block=block))


def _is_retry_due(block: Block) -> bool:
    """The blocker stays while the turn is tried again, so a long outage is one episode and not many."""
    return block.is_temporary and time.time() >= block.retry_at
