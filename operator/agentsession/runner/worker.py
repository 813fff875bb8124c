"""The runner's main loop: from the journal and the guidance, it works out what to do next."""

import asyncio
import time

from agentsession.domain.launch import RunnerConfig
from agentsession.domain.states import Reason
from agentsession.runner import volume
from agentsession.runner.agent.permissions import Permissions
from agentsession.runner.agent.program import AgentDiedError, AgentProcess
from agentsession.runner.agent.turns import Turns
from agentsession.runner.layout import Layout
from agentsession.runner.setup.environment import read_secret
from agentsession.runner.setup.startup import Startup
from agentsession.runner.state.journal import Assignment, Block
from agentsession.runner.state.status import Status
from agentsession.runner.sync import BranchSync

# A new pod may have a new key, more room or a mended agent.
_MENDED_BY_A_NEW_POD = (Reason.AUTH_REJECTED, Reason.DISK_FULL, Reason.AGENT_ERROR)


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
        measuring = asyncio.create_task(self._sync.measure())
        try:
            await self.agent.ensure()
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
                    raise
                await self.agent.stop()
                self._block(Block(reason=Reason.DISK_FULL, message=volume.FULL))

    def _reconsider(self) -> None:
        """What an earlier pod left in the journal, in the light of this pod's config."""
        state = self._status.state
        if state.epoch != self._config.epoch:
            self._journal.hold(state := state.but(epoch=self._config.epoch, armed=state.totals))
        if block := state.block:
            is_allowed = block.reason == Reason.LIMIT_REACHED and not self._turns.meter.reached()
            is_lifted = is_allowed or block.reason in _MENDED_BY_A_NEW_POD
            state = state.but(block=None if is_lifted else block.but(retry_at=0))
        if state.request and self._config.agent.permissions == "allow":
            assert state.turn and state.turn.question
            state = state.with_turn(question=state.turn.question.but(answer="allow"))
        self._journal.note(state)

    async def _step(self) -> None:
        status, state = self._status, self._status.state
        turn, block = state.open_turn, state.block
        if status.guidance.rest:
            status.rest(True)
            await self._wait(None)
        elif status.resting:  # A person may have worked in the clone.
            await self._sync.measure()
            status.rest(False)
        elif block and self._has_room_again(block):
            self._disk.reserve()
            status.progressed()
            self._journal.note(state.but(block=None))
        elif turn and not state.request and (not block or _is_due(block)):
            await self._work_on(turn)
        elif self._owes_a_push() and self._sync.is_due:
            await self._sync.push()
            status.changed()
        else:
            await self._wait(self._pace.look if block or self._owes_a_push() else None)

    async def _wait(self, within: float | None) -> None:
        status = self._status
        before = status.state, status.guidance
        await self.agent.while_alive(status.until(lambda: (status.state, status.guidance) != before, within))

    def _has_room_again(self, block: Block) -> bool:
        return block.reason == Reason.DISK_FULL and self._disk.has_room() and time.time() >= block.retry_at

    def _owes_a_push(self) -> bool:
        # An agent that waits for permission is in the middle of its work.
        return not self._status.state.request and self._sync.is_owed

    async def _work_on(self, turn: Assignment) -> None:
        status, block = self._status, None
        if turn.stage != "answered" or turn.postscript:
            block = await self._turns.attempt(turn.number)
        latest = status.state.turn
        assert latest
        is_answered = latest.stage == "answered" and not latest.postscript
        if latest.number != turn.number or not (block or is_answered):
            return
        await self._sync.push()
        if status.state.turn and status.state.turn.number != turn.number:
            return
        if is_answered:
            self._journal.hold(status.state.with_turn(stage="finished", text="", question=None))
        # Some agents tell what a turn cost only as it ends.
        self._block(block or self._turns.meter.reached())

    def _block(self, block: Block | None) -> None:
        earlier = self._status.state.block
        if block and block.reason == Reason.DISK_FULL:
            # The disk that filled may be another, such as /tmp. Then the volume's room proves nothing.
            wait = 0 if self._disk.is_full() else self._pace.room
            block = block.but(retry_at=time.time() + wait)
        if block and (not earlier or earlier.message != block.message):
            self._status.transcript.note(block.message)
        self._journal.note(self._status.state.but(block=block))


def _is_due(block: Block) -> bool:
    """The blocker stays while the turn is tried again, so a long outage is one episode and not many."""
    return block.reason == Reason.PROVIDER_LIMIT and time.time() >= block.retry_at
