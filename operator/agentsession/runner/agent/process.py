"""Starts the agent's process, opens its conversation, and detects its death."""

import asyncio
import signal
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

from agentsession.domain.base import Json
from agentsession.domain.resources.agent import Agent
from agentsession.runner import child_process
from agentsession.runner.agent import mcp
from agentsession.runner.agent.acp import AUTH_REQUIRED, AcpClient
from agentsession.runner.agent.catalog import CATALOG
from agentsession.runner.agent.rpc import MAX_LINE, RpcError
from agentsession.runner.failure import FailureError
from agentsession.runner.layout import Layout
from agentsession.runner.state.inbox import without_conversation
from agentsession.runner.state.journal import AgentConversation
from agentsession.runner.state.status import RunnerStatus
from agentsession.runner.volume import write_atomically

T = TypeVar("T")
_CODEX_EXITED = 1001
_ONLY_ADAPTER_LEFT = "The agent's own process ended, and left only its adapter running."


class AgentDiedError(FailureError):
    """The agent's process has exited, or only its protocol adapter is still running."""


class AgentProcess:
    acp: AcpClient

    def __init__(
        self,
        spec: Agent,
        layout: Layout,
        status: RunnerStatus,
        environment: Mapping[str, str],
        secret: Mapping[str, str],
        permit: Callable[[Json], Coroutine[None, None, Json]],
    ) -> None:
        self.on_update: Callable[[Json, str], None] = lambda _, __: None
        self.on_request: Callable[[], None] = lambda: None
        """Is called when the main agent, not a subagent, asks for permission."""
        self._row = CATALOG[spec.type]
        self._spec = spec
        self._layout = layout
        self._status = status
        self._path = environment["PATH"]
        self._secret = secret
        self._environment = {**environment, **secret}
        self._permit = permit
        self._running = AsyncExitStack()
        self._is_only_adapter_left = False
        self._death: asyncio.Future[str] | None = None

    async def load_early(self) -> None:
        """Starts the process ahead of `start`. A failure is ignored here, since `start` tries again."""
        if self._row.loads_early:
            with suppress(OSError):
                await self._spawn(self._layout.home)

    @property
    def is_running(self) -> bool:
        """The agent's conversation is open and `stop` has not been called. The process may have died."""
        return bool(self._death and self.acp.session)

    async def start(self) -> None:
        """Starts the process if necessary, and opens or resumes the conversation."""
        try:
            self._write_settings()
            if not self._death or self._death.done():
                await self.stop()
                await self._spawn(self._layout.clone)
            async with asyncio.timeout(self._layout.delays.handshake):
                await self.while_alive(self._open_conversation())
        except (FailureError, OSError) as error:
            await self.stop()
            cause = str(error) or "It does not answer in the Agent Client Protocol."
            raise FailureError(f"The agent did not start. Check the project's spec.agent. {cause}") from None
        self._running.callback(asyncio.create_task(self._probe()).cancel)

    async def stop(self) -> None:
        self._death = None
        # Also ignores the history that the next process replays while it starts.
        self.on_update = lambda _, __: None
        await self._running.aclose()

    async def while_alive(self, work: Awaitable[T]) -> T:
        """Awaits the work. Raises AgentDiedError if the process dies first."""
        task, death = asyncio.ensure_future(work), self._death
        if death is None:
            return await task
        try:
            either: list[asyncio.Future[Any]] = [task, death]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                raise AgentDiedError(death.result())
            return task.result()
        finally:
            task.cancel()

    async def check_alive(self, error: RpcError) -> None:
        """Raises AgentDiedError if the error means that the agent can take no more prompts."""
        if error.code == _CODEX_EXITED or await self.acp.has_closed():
            raise AgentDiedError(self._note_only_adapter_left())

    async def _probe(self) -> None:
        while not await self.acp.has_closed():  # noqa: ASYNC110 (the adapter gives no notice)
            await asyncio.sleep(self._layout.delays.probe)
        self._note_only_adapter_left()

    def _handle_update(self, update: Json, subagent: str) -> None:
        # This is how Codex's adapter reports that Codex, and all that ran in it, has died.
        if not subagent and (update.get("sessionUpdate"), update.get("state")) == ("state_update", "unknown"):
            self._note_only_adapter_left()
        self.on_update(update, subagent)

    async def _handle_permission_request(self, request: Json) -> Json:
        if request.get("sessionId") == self.acp.session:
            self.on_request()
        return await self._permit(request)

    def _note_only_adapter_left(self) -> str:
        self._is_only_adapter_left = True
        self._died(_ONLY_ADAPTER_LEFT)
        return _ONLY_ADAPTER_LEFT

    def _died(self, cause: str) -> None:
        if self._death and not self._death.done():
            self._death.set_result(cause)

    def _write_settings(self) -> None:
        for name, text in self._row.files.items():
            if not (path := self._layout.home / name).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, text.encode())

    async def _spawn(self, folder: Path) -> None:
        self._is_only_adapter_left = False
        spec, row, running, command = self._spec, self._row, self._running, self._command()
        model = {row.model_variable: spec.model} if row.model_variable and spec.model else {}
        env = {**row.env(spec, self._environment), **self._environment, **model}
        stdout, stderr = await child_process.Pipe(MAX_LINE).open(), await child_process.Pipe().open()
        running.callback(stdout.close)
        running.callback(stderr.close)
        child = await child_process.spawn(command, folder, env, asyncio.subprocess.PIPE, stdout, stderr)
        assert child.stdin
        running.callback(child.stdin.close)
        running.push_async_callback(self._stop_child, child)
        self.acp = AcpClient(child.stdin, self._handle_update, self._handle_permission_request)
        last_lines: deque[bytes] = deque(maxlen=8)

        async def read_stderr() -> None:
            while not stderr.reader.at_eof():
                with suppress(ValueError):  # The line exceeds the reader's limit.
                    last_lines.append(await stderr.reader.readline())

        async def await_exit() -> None:
            code = await child.wait()
            await child_process.drain(*readers)
            tail = self._status.transcript.sanitize(b"".join(last_lines).decode(errors="replace")).strip()[
                -600:
            ]
            last_output = f" Its last output:\n{tail}" if tail else ""
            self._died(f"The agent's process {child_process.describe_exit(code)}.{last_output}")

        readers = [
            asyncio.create_task(self.acp.peer.listen(stdout.reader)),
            asyncio.create_task(read_stderr()),
        ]
        self._death = asyncio.get_running_loop().create_future()
        for task in (*readers, asyncio.create_task(await_exit())):
            running.callback(task.cancel)

    async def _stop_child(self, child: asyncio.subprocess.Process) -> None:
        """Stops the process. After a clean exit, records that the agent has saved its running cost."""
        await child_process.stop(child)
        state = self._status.state
        exited_cleanly = child.returncode not in (None, -signal.SIGKILL) and not self._is_only_adapter_left
        if state.conversation and self.acp.session and exited_cleanly and self._row.crash_forgets_cost:
            self._status.journal.try_save(
                state.replace(
                    conversation=state.conversation.replace(stored_cost_usd=state.conversation.cost_usd)
                )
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
        """Returns the command for the runner's own Node.

        The image's Node comes first in PATH, and may be too old.
        """
        # NODE_COMPILE_CACHE would do the same, but every program that the agent runs would inherit it.
        use_cache = (
            f"--import=data:text/javascript,(await import('node:module')).enableCompileCache('{cache}')"
        )
        return [f"{self._layout.tools}/bin/node", *([use_cache] if cache.is_dir() else [])]

    async def _open_conversation(self) -> None:
        await self.acp.initialize()
        # Log in at every start, because an agent that remembers a login would not notice a new key.
        if methods := [
            method for variable, method in self._row.logins.items() if self._environment.get(variable)
        ]:
            await self.acp.log_in(methods[0])
        journal, spec = self._status.journal, self._spec
        earlier = (
            journal.state.conversation
            if journal.state.conversation and journal.state.conversation.prompted
            else None
        )
        if earlier and earlier.agent == spec.type and await self._resume(earlier):
            if self._row.crash_forgets_cost:
                journal.try_save(
                    journal.state.replace(conversation=earlier.replace(cost_usd=earlier.stored_cost_usd))
                )
        else:
            await self._open(None)
            if earlier:
                self._status.transcript.note("The conversation could not be resumed. A new one starts.")
            state = without_conversation(journal.state) if earlier else journal.state
            journal.try_save(
                state.replace(conversation=AgentConversation(id=self.acp.session, agent=spec.type))
            )
        if mode := self._row.modes.get(spec.permissions):
            await self.acp.choose("mode", mode)
        if spec.model and not self._row.model_variable:
            await self.acp.choose("model", spec.model)

    async def _resume(self, thread: AgentConversation) -> bool:
        """Resumes the conversation. Returns False if the agent refuses."""
        try:
            await self._open(thread.id)
        except RpcError as error:
            if error.code == AUTH_REQUIRED:  # The key is at fault, so don't drop the conversation.
                raise
            self._status.transcript.note(f"The agent refused to resume: {error}")
            return False
        return True

    async def _open(self, earlier: str | None) -> None:
        clone, path = self._layout.clone, self._path
        servers = [mcp.describe(server, self._secret, clone, path) for server in self._spec.mcp_servers]
        await self.acp.open(clone, servers, self._row.meta, earlier)
