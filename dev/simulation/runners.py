"""Simulates the runners of thousands of pods with one server. Deliveries use the real runner's inbox code.

A simulated agent reads only these words of its task:

    commit     each turn makes a commit, which is pushed when the turn ends
    dirty      it leaves a file uncommitted
    hang       its turn never ends
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from aiohttp import WSMsgType, web
from pydantic import TypeAdapter

from agentsession.domain.protocol.conversation import Work
from agentsession.domain.protocol.launch import RunnerConfig
from agentsession.domain.protocol.link import PATH, Command, Delivery, Report, Turn, token_hash
from agentsession.domain.states import ActivityState
from agentsession.runner.state.inbox import take
from agentsession.runner.state.journal import State
from dev.simulation.forge import Forge, commit_id

_COMMAND: TypeAdapter[Command] = TypeAdapter(Command)


class Prompt(NamedTuple):
    text: str
    by_person: bool
    at: float


@dataclass
class Volume:
    """A simulated workspace. It outlives its pods, and records all that happened on it."""

    session: str
    journal: State
    commits: int
    pushed: int
    has_untracked_file: bool = False
    prompts: list[Prompt] = field(default_factory=list)
    agents: int = 0
    max_mounts: int = 0
    """The most pods, agents and inspections together, that had it mounted at the same time."""

    @property
    def unsaved(self) -> tuple[str, ...]:
        found = {
            "an untracked file": self.has_untracked_file,
            "a commit not pushed": self.commits > self.pushed,
        }
        return tuple(what for what, is_present in found.items() if is_present)

    def mount(self) -> None:
        self.max_mounts = max(self.max_mounts, self.agents + 1)


class Runner:
    def __init__(self, config: RunnerConfig, volume: Volume, forge: Forge, turn_seconds: float) -> None:
        self.volume, self._forge, self._turn_seconds = volume, forge, turn_seconds
        self._branch, self._guidance = config.remote.branch, config.guidance
        self.socket: web.WebSocketResponse | None = None
        self._turn: asyncio.Task[None] | None = None
        volume.mount()
        volume.agents += 1
        self._start_turn()

    def cancel_turn(self) -> None:
        if self._turn:
            self._turn.cancel()

    async def stop(self) -> None:
        self.volume.agents -= 1
        self.cancel_turn()
        await self._replace_socket(None)

    async def serve(self, socket: web.WebSocketResponse) -> None:
        await self._replace_socket(socket)
        await self._report()
        async for frame in socket:
            if frame.type == WSMsgType.TEXT and socket is self.socket:
                self._handle(_COMMAND.validate_json(frame.data))
                await self._report()

    async def _replace_socket(self, socket: web.WebSocketResponse | None) -> None:
        earlier, self.socket = self.socket, socket
        if earlier is not None:
            await earlier.close(drain=False)

    def _handle(self, command: Command) -> None:
        volume = self.volume
        if not isinstance(command, Delivery):
            self._guidance = command
        elif not self._guidance.paused and (taken := take(volume.journal, command)):
            volume.journal = taken
            volume.prompts.append(
                Prompt(f"{command.brief}\n{command.text}", command.ledger.by_person, time.monotonic())
            )
            volume.commits += self._task_has("commit")
            volume.has_untracked_file |= self._task_has("dirty")
        else:
            return
        self._start_turn()

    def _task_has(self, word: str) -> bool:
        return word in self.volume.journal.brief.rpartition("\n")[2].split()

    def _start_turn(self) -> None:
        self.cancel_turn()
        if self.volume.journal.open_turn and not self._guidance.paused and not self._task_has("hang"):
            self.volume.journal = self.volume.journal.with_turn(stage="prompted")
            self._turn = asyncio.create_task(self._finish_turn())

    async def _finish_turn(self) -> None:
        await asyncio.sleep(self._turn_seconds)
        volume = self.volume
        self._forge.push(self._branch, volume.commits)
        volume.pushed, volume.journal = volume.commits, volume.journal.with_turn(stage="finished")
        await self._report()

    async def _report(self) -> None:
        volume, journal, merged_head = self.volume, self.volume.journal, self._guidance.merged_head
        work = Work(
            head=commit_id(self._branch, volume.pushed),
            commits=0 if merged_head else volume.pushed,
            subject="Change a file",
            uncommitted="?? untracked.txt" if volume.has_untracked_file else "",
            merged_head=merged_head,
        )
        report = Report(
            activity=ActivityState.ACTIVE if journal.open_turn else ActivityState.READY,
            briefed=journal.briefed,
            ledger=journal.ledger,
            turn=journal.turn and Turn(number=journal.turn.number, finished=journal.open_turn is None),
            work=work,
            totals=journal.totals,
            guidance=self._guidance,
        )
        if self.socket is not None:
            with suppress(ConnectionError):
                await self.socket.send_str(report.model_dump_json(exclude_none=True))


class Runners:
    def __init__(self, forge: Forge, turn_seconds: float) -> None:
        self._forge, self._turn_seconds = forge, turn_seconds
        self.volumes: dict[str, Volume] = {}
        """By the claim's UID."""
        self.running: dict[str, Runner] = {}
        """By the pod's UID."""
        self.links = 0
        self._by_token: dict[str, Runner] = {}

    def start(self, pod_uid: str, claim_uid: str, config: RunnerConfig) -> None:
        cloned, name = self._forge.commits.get(config.remote.branch, 0), config.session.partition("/")[2]
        volume = self.volumes.setdefault(
            claim_uid, Volume(name, State(totals=config.earlier_totals), commits=cloned, pushed=cloned)
        )
        runner = Runner(config, volume, self._forge, self._turn_seconds)
        self.running[pod_uid] = self._by_token[config.token_hash] = runner

    async def stop(self, pod_uid: str, config: RunnerConfig) -> None:
        self._by_token.pop(config.token_hash, None)
        await self.running.pop(pod_uid).stop()

    def inspect(self, claim_uid: str) -> tuple[str, ...]:
        if volume := self.volumes.get(claim_uid):
            volume.mount()
        return volume.unsaved if volume else ()

    def application(self) -> web.Application:
        app = web.Application()
        app.router.add_get(PATH, self._connect)
        return app

    async def _connect(self, request: web.Request) -> web.WebSocketResponse:
        hashed = token_hash(request.headers["Authorization"].removeprefix("Bearer "))
        if (runner := self._by_token.get(hashed)) is None:
            raise web.HTTPServiceUnavailable  # A real pod's port would be closed.
        socket = web.WebSocketResponse(compress=False, timeout=0.3)
        try:
            await socket.prepare(request)
        except ConnectionError:  # The operator was killed meanwhile.
            raise web.HTTPServiceUnavailable from None
        self.links += 1
        try:
            await runner.serve(socket)
        finally:
            self.links -= 1
        return socket
