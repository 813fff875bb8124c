"""The agent's process: starting it into its conversation, and noticing that it died."""

import asyncio
import signal
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import TypeVar

from agentsession.domain.agent import Agent
from agentsession.domain.base import Json
from agentsession.runner import process
from agentsession.runner.agent import mcp
from agentsession.runner.agent.acp import AUTH_REQUIRED, Acp
from agentsession.runner.agent.catalog import ROWS
from agentsession.runner.agent.rpc import MAX_LINE, RpcError
from agentsession.runner.failure import FailureError
from agentsession.runner.layout import Layout
from agentsession.runner.state.journal import Thread
from agentsession.runner.state.status import Status
from agentsession.runner.volume import write_atomically

T = TypeVar("T")


class AgentDiedError(FailureError):
    pass


class AgentProcess:
    acp: Acp

    def __init__(
        self,
        spec: Agent,
        layout: Layout,
        status: Status,
        environment: Mapping[str, str],
        secret: Mapping[str, str],
        permit: Callable[[Json], Coroutine[None, None, Json]],
    ) -> None:
        self.on_update: Callable[[Json], None] = lambda _: None
        self._row = ROWS[spec.type]
        self._spec = spec
        self._layout = layout
        self._status = status
        self._path = environment["PATH"]
        self._secret = secret
        self._given = {**environment, **secret}
        self._permit = permit
        self._running = AsyncExitStack()
        self._death: asyncio.Task[str] | None = None

    async def load_early(self) -> None:
        """Starts the process ahead of `ensure`, which explains any failure."""
        if self._row.loads_early:
            with suppress(OSError):
                await self._spawn(self._layout.home)

    async def ensure(self) -> None:
        """Brings the agent into its conversation, unless it is there."""
        if self._death and self.acp.session:
            return
        self.on_update = lambda _: None  # Replayed history is not activity.
        try:
            self._write_settings()
            if not self._death or self._death.done():
                await self.stop()
                await self._spawn(self._layout.clone)
            async with asyncio.timeout(self._layout.pace.handshake):
                await self.while_alive(self._converse())
        except (FailureError, OSError) as error:
            await self.stop()
            cause = str(error) or "It does not answer in the Agent Client Protocol."
            raise FailureError(f"The agent did not start. Check the project's spec.agent. {cause}") from None

    async def stop(self) -> None:
        self._death = None
        await self._running.aclose()

    async def while_alive(self, work: Awaitable[T]) -> T:
        """Raises AgentDiedError if the process dies first."""
        task, death = asyncio.ensure_future(work), self._death
        if death is None:
            return await task
        try:
            await asyncio.wait([task, death], return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                raise AgentDiedError(death.result())
            return task.result()
        finally:
            task.cancel()

    def _write_settings(self) -> None:
        for name, text in self._row.files.items():
            if not (path := self._layout.home / name).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, text.encode())

    async def _spawn(self, folder: Path) -> None:
        spec, row, running, command = self._spec, self._row, self._running, self._command()
        model = {row.model_variable: spec.model} if row.model_variable and spec.model else {}
        env = {**row.env(spec, self._given), **self._given, **model}
        stdout, stderr = await process.Output(MAX_LINE).open(), await process.Output().open()
        running.callback(stdout.close)
        running.callback(stderr.close)
        child = await process.spawn(command, folder, env, asyncio.subprocess.PIPE, stdout, stderr)
        assert child.stdin
        running.callback(child.stdin.close)
        running.push_async_callback(self._end, child)
        self.acp = Acp(child.stdin, lambda update: self.on_update(update), self._permit)
        last_lines: deque[bytes] = deque(maxlen=8)

        async def overhear() -> None:
            while not stderr.reader.at_eof():
                with suppress(ValueError):  # A line past the limit.
                    last_lines.append(await stderr.reader.readline())

        async def epitaph() -> str:
            code = await child.wait()
            await process.drained(*readers)
            said = self._status.transcript.safe(b"".join(last_lines).decode(errors="replace")).strip()[-600:]
            return f"The agent's process {process.ending(code)}." + (
                f" Its last output:\n{said}" if said else ""
            )

        readers = [asyncio.create_task(self.acp.peer.listen(stdout.reader)), asyncio.create_task(overhear())]
        self._death = asyncio.create_task(epitaph())
        for task in (*readers, self._death):
            running.callback(task.cancel)

    async def _end(self, child: asyncio.subprocess.Process) -> None:
        await process.stop(child)
        state = self._status.state
        in_good_order = child.returncode not in (None, -signal.SIGKILL)
        if state.thread and self.acp.session and in_good_order and self._row.crash_forgets_cost:
            self._status.journal.note(
                state.but(thread=state.thread.but(stored_cost_usd=state.thread.cost_usd))
            )

    def _command(self) -> list[str]:
        if self._spec.command:
            return list(self._spec.command)
        folder = self._layout.tools / "agents" / self._spec.type
        name, *arguments = self._row.command
        program = folder / "node_modules/.bin" / name
        with program.open("rb") as file:
            is_script = file.readline(100).rstrip().endswith(b"node")
        return [*(self._node(folder / "compiled") if is_script else []), str(program), *arguments]

    def _node(self, cache: Path) -> list[str]:
        """Ours: the image's own Node comes first in PATH, and may be too old."""
        # NODE_COMPILE_CACHE would do the same, but also to every program that the agent runs.
        use_cache = (
            f"--import=data:text/javascript,(await import('node:module')).enableCompileCache('{cache}')"
        )
        return [f"{self._layout.tools}/bin/node", *([use_cache] if cache.is_dir() else [])]

    async def _converse(self) -> None:
        await self.acp.initialize()
        # At every start: an agent that remembers a login would not notice a new key.
        if methods := [method for variable, method in self._row.logins.items() if self._given.get(variable)]:
            await self.acp.log_in(methods[0])
        journal, spec = self._status.journal, self._spec
        earlier = journal.state.thread if journal.state.thread and journal.state.thread.prompted else None
        if earlier and earlier.agent == spec.type and await self._resume(earlier):
            if self._row.crash_forgets_cost:
                journal.note(journal.state.but(thread=earlier.but(cost_usd=earlier.stored_cost_usd)))
        else:
            await self._open(None)
            if earlier:
                self._status.transcript.note("The conversation could not be resumed. A new one starts.")
            thread = Thread(id=self.acp.session, agent=spec.type)
            journal.note(journal.state.but(thread=thread, briefed=journal.state.briefed and not earlier))
        if mode := self._row.modes.get(spec.permissions):
            await self.acp.choose("mode", mode)
        if spec.model and not self._row.model_variable:
            await self.acp.choose("model", spec.model)

    async def _resume(self, thread: Thread) -> bool:
        try:
            await self._open(thread.id)
        except RpcError as error:
            if error.code == AUTH_REQUIRED:  # The conversation is still there.
                raise
            self._status.transcript.note(f"The agent refused to resume: {error}")
            return False
        return True

    async def _open(self, earlier: str | None) -> None:
        clone, path = self._layout.clone, self._path
        servers = [mcp.describe(server, self._secret, clone, path) for server in self._spec.mcp_servers]
        await self.acp.open(clone, servers, earlier)
