"""The runner's main loop. It picks the next step from the journal and the operator's guidance."""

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

# A new pod retries these, since it may have a new key, proxy or model, more disk space or a fixed agent.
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
        """Starts the agent and measures the work in parallel.

        In a large repository both take about as long.
        """
        self._journal.try_save(prompts.after_restart(self._status.state, self._config.last_death))
        measuring = asyncio.create_task(self._sync.measure())
        try:
            await self._turns.start_agent()
            await measuring
        finally:
            measuring.cancel()

    async def run(self) -> None:
        """Runs until the agent dies, and then raises AgentDiedError."""
        self._apply_new_config()
        self._status.set_start_stage(None)
        while True:
            try:
                await self._step()
            except AgentDiedError as death:
                if not (self._disk.is_full() or volume.mentions_full_disk(str(death))):
                    self._journal.try_save(self._status.state)  # Stores `last_call` for the next pod.
                    raise
                await self._turns.stop_agent()
                self._set_block(DISK_FULL_BLOCK)

    def _apply_new_config(self) -> None:
        """Updates the limits, block and pending request that an earlier pod stored, for this pod's config."""
        state = self._status.state
        if state.epoch != self._config.epoch:
            self._journal.set_in_memory(
                state := state.replace(epoch=self._config.epoch, limits_baseline=state.totals)
            )
        if block := state.block:
            is_within_limits = block.reason == Reason.LIMIT_REACHED and not self._turns.meter.reached()
            is_cleared = is_within_limits or block.quiet_until or block.reason in _RETRIED_BY_A_NEW_POD
            state = state.replace(block=None if is_cleared else block.replace(retry_at=0))
        if state.request and self._config.agent.permissions == "allow":
            assert state.turn and state.turn.question
            state = state.with_turn(question=state.turn.question.replace(answer="allow"))
        self._journal.try_save(state)

    async def _step(self) -> None:
        """Does the most urgent thing that is due, or waits for a change."""
        status, state = self._status, self._status.state
        turn, block = state.open_turn, state.block
        if status.guidance.paused:
            if not state.request:
                await self._turns.stop_background_work()
            if status.guidance.paused:  # The guidance may have changed during the await.
                status.set_paused(True)
                await self._wait(None)
        elif status.paused:  # The pause is over, and a person may have worked in the clone.
            await self._sync.measure()
            status.set_paused(False)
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
        """Waits until the state or the guidance changes, the agent starts a cycle, or the time is up."""
        status = self._status

        def situation() -> object:
            return status.state, status.guidance, self._turns.cycles.own_cycle

        before = situation()  # Not `until_changed`: that would start in a task, and could miss a change.
        await self.agent.while_alive(status.until(lambda: situation() != before, within))

    def _has_room_again(self, block: Block) -> bool:
        return block.reason == Reason.DISK_FULL and self._disk.has_room() and time.time() >= block.retry_at

    def _can_continue(self, turn: StoredTurn) -> bool:
        state = self._status.state
        if self._turns.cycles.own_cycle:
            return True
        if turn.stage == "waiting":
            return bool(turn.postscript) and not state.request
        # A pending request stops the agent. If the agent has already answered, the request is a subagent's.
        is_free = not state.request or turn.stage == "answered"
        return is_free and (not state.block or _is_retry_due(state.block))

    def _push_is_due(self) -> bool:
        # An agent that waits for permission is in the middle of its work, so nothing is pushed.
        if self._status.state.request:
            return False
        cycles = self._turns.cycles
        cycles.expire_jobs()  # An ended job sets `needs_push`.
        return self._sync.is_due or cycles.background.needs_push

    async def _push(self) -> None:
        self._turns.cycles.background.needs_push = False
        await self._sync.push()
        self._status.changed()

    async def _work_on(self, turn: StoredTurn) -> None:
        """Runs the agent until it answers or is blocked, and then pushes."""
        status, block = self._status, None
        if turn.stage != "answered" or (turn.postscript and not status.state.request):
            block = await self._turns.attempt(turn.number)
        if not status.state.is_at(turn.number) or not (block or status.state.is_at(turn.number, "answered")):
            return
        if block:
            await self._block_turn(turn.number, block)
            return
        self._turns.cycles.expire_jobs()  # Now, so that this push covers the jobs that have ended.
        await self._push()
        if status.state.is_at(turn.number, "answered"):
            self._wait_or_finish()

    async def _await_background(self, turn: StoredTurn) -> None:
        """Takes one step for a turn whose agent has stopped while background work is still running."""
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
        """Finishes the turn, or marks it `waiting` if work remains. Runs after the push was tried."""
        status, awaited = self._status, self._turns.awaited()
        assert status.state.turn
        ended_meanwhile = self._turns.cycles.background.needs_push
        if awaited or ended_meanwhile or status.state.request or status.state.turn.postscript:
            status.awaited = awaited or "process"
            self._journal.try_save(status.state.with_turn(stage="waiting"))
        else:
            self._journal.set_in_memory(
                status.state.with_turn(stage="finished", received_text="", question=None)
            )
            # Some agents report a turn's cost only at its end, so check the limits again.
            self._set_block(self._turns.meter.reached())

    async def _block_turn(self, number: int, block: Block) -> None:
        """Pushes what the agent has committed so far, and then records the block."""
        if not block.is_temporary:
            await self._turns.stop_background_work()
        # This process may fail every further prompt, so the retry gets a new one.
        if block.reason == Reason.AGENT_ERROR:
            await self._turns.stop_agent()
        await self._push()
        if self._status.state.is_at(number):
            self._set_block(block)

    def _set_block(self, block: Block | None) -> None:
        earlier = self._status.state.block
        if block and block.reason == Reason.DISK_FULL:
            # Another disk, such as /tmp, may be the full one. Then room on the volume proves nothing, so wait
            # before the retry.
            wait = 0 if self._disk.is_full() else self._delays.disk_retry
            block = block.replace(retry_at=time.time() + wait)
        if block and (not earlier or earlier.message != block.message):
            self._status.transcript.note(block.message)
        self._journal.try_save(self._status.state.replace(block=block))


def _is_retry_due(block: Block) -> bool:
    """Tells whether to retry the turn. The block stays during the retry, so an outage is reported once."""
    return block.is_temporary and time.time() >= block.retry_at
