"""The Agent Client Protocol, versions 2 and 1, as one conversation with prompts that end."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path

from agentsession.domain.base import Json
from agentsession.runner.agent.rpc import Peer, RpcError
from agentsession.runner.failure import FailureError

AUTH_REQUIRED = -32000
_CLIENT = {"name": "agentsession", "version": "1"}


class Acp:
    def __init__(
        self,
        writer: asyncio.StreamWriter,
        updated: Callable[[Json], None],
        permit: Callable[[Json], Coroutine[None, None, Json]],
    ) -> None:
        self.peer = Peer(writer, self._notified, {"session/request_permission": permit})
        self.version = 1
        self.session = ""
        self._updated = updated
        self._capabilities: Json = {}
        self._offers: Json = {}
        self._idle: asyncio.Future[Json] | None = None
        self._has_run = False

    async def initialize(self) -> None:
        agent = await self.peer.call(
            "initialize", protocolVersion=2, info=_CLIENT, clientInfo=_CLIENT, clientCapabilities={}
        )
        if agent.get("protocolVersion") not in (1, 2):
            raise FailureError("It speaks neither version 1 nor version 2 of the Agent Client Protocol.")
        self.version = agent["protocolVersion"]
        self._capabilities = agent.get("agentCapabilities") or {}

    async def log_in(self, method: str) -> None:
        await self.peer.call("auth/login" if self.version == 2 else "authenticate", methodId=method)

    async def open(self, cwd: Path, servers: list[Json], earlier: str | None) -> None:
        """Resumes the earlier conversation if one is given, or raises."""
        if self.version == 2:  # Version 1 gives a program no type.
            servers = [{"type": "stdio", **server} for server in servers]
        if earlier is None:
            self._offers = await self.peer.call("session/new", cwd=str(cwd), mcpServers=servers)
        else:
            resumes = self.version == 2 or "resume" in (self._capabilities.get("sessionCapabilities") or {})
            method = "session/resume" if resumes else "session/load"
            self._offers = await self.peer.call(method, sessionId=earlier, cwd=str(cwd), mcpServers=servers)
        self.session = earlier or self._offers.get("sessionId", "")
        if not self.session:
            raise FailureError("It gave its conversation no id.")

    async def choose(self, category: str, value: str) -> None:
        """Sets the `mode` or the `model`."""
        options = [
            each for each in self._offers.get("configOptions") or [] if each.get("category") == category
        ]
        if not options:
            await self.peer.call(
                f"session/set_{category}", sessionId=self.session, **{f"{category}Id": value}
            )
            return
        option = options[0].get("configId") or options[0].get("id")
        kind = {"type": "id"} if self.version == 2 else {}
        await self.peer.call(
            "session/set_config_option", sessionId=self.session, configId=option, value=value, **kind
        )

    async def prompt(self, text: str) -> Json:
        """How the turn ended: version 1 says so in its response, version 2 in a later update."""
        self._idle, self._has_run = asyncio.get_running_loop().create_future(), False
        content = [{"type": "text", "text": text}]
        response = await self.peer.call("session/prompt", sessionId=self.session, prompt=content)
        ending = response if self.version == 1 else await self._idle
        if ending.get("error"):
            raise RpcError(ending["error"])
        return ending

    def cancel(self) -> None:
        self.peer.notify("session/cancel", sessionId=self.session)
        self.peer.abandon_requests()

    def _notified(self, method: str, params: Json) -> None:
        if method != "session/update":
            return
        # A subagent's update is a sign of life and no more.
        update = params["update"] if params.get("sessionId") == self.session else {}
        self._updated(update)
        if update.get("sessionUpdate") == "state_update" and self._idle:
            if update.get("state") != "idle":
                self._has_run = True
            elif self._has_run or update.get("stopReason"):
                with suppress(asyncio.InvalidStateError):
                    self._idle.set_result(update)
