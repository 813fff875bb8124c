"""A client for one conversation in the Agent Client Protocol. It hides how versions 1 and 2 differ."""

import asyncio
from collections.abc import Callable, Coroutine
from pathlib import Path

from agentsession.domain.base import Json
from agentsession.runner.agent.rpc import RpcError, RpcPeer
from agentsession.runner.failure import FailureError

AUTH_REQUIRED = -32000
_NOT_FOUND = -32002
_CLIENT = {"name": "agentsession", "version": "1"}


class AcpClient:
    def __init__(
        self,
        writer: asyncio.StreamWriter,
        on_update: Callable[[Json, str], None],
        permit: Callable[[Json], Coroutine[None, None, Json]],
    ) -> None:
        self.peer = RpcPeer(writer, self._handle_notification, {"session/request_permission": permit})
        self.version = 1
        self.session = ""
        self.model: str | None = None
        """The model that the conversation is set to, if the agent reports it."""
        self._on_update = on_update
        self._capabilities: Json = {}
        self._session_info: Json = {}

    async def initialize(self) -> None:
        agent = await self.peer.call(
            "initialize", protocolVersion=2, info=_CLIENT, clientInfo=_CLIENT, clientCapabilities={}
        )
        if agent.get("protocolVersion") not in (1, 2):
            raise FailureError("It speaks neither version 1 nor version 2 of the Agent Client Protocol.")
        self.version = agent["protocolVersion"]
        self._capabilities = agent.get("agentCapabilities") or agent.get("capabilities") or {}

    async def log_in(self, method: str) -> None:
        await self.peer.call("auth/login" if self.version == 2 else "authenticate", methodId=method)

    async def open(self, cwd: Path, servers: list[Json], meta: Json, earlier: str | None) -> None:
        """Opens a new conversation, or resumes the one with the id `earlier`. Raises if the agent refuses."""
        if self.version == 2:  # Only version 2 wants a type on a stdio server.
            servers = [{"type": "stdio", **server} for server in servers]
        setup = {"cwd": str(cwd), "mcpServers": servers, **({"_meta": meta} if meta else {})}
        if earlier is None:
            self._session_info = await self.peer.call("session/new", **setup)
        else:
            resumes = self.version == 2 or "resume" in (self._capabilities.get("sessionCapabilities") or {})
            method = "session/resume" if resumes else "session/load"
            self._session_info = await self.peer.call(method, sessionId=earlier, **setup)
        self.session = earlier or self._session_info.get("sessionId", "")
        if not self.session:
            raise FailureError("It gave its conversation no id.")
        self.model = next((each.get("currentValue") for each in self._options("model")), None)

    async def choose(self, category: str, value: str) -> None:
        """Sets the conversation's `mode` or `model`."""
        if category == "model":
            self.model = value
        options = self._options(category)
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

    async def prompt(self, text: str, on_accepted: Callable[[], None]) -> Json:
        """Sends a prompt.

        Version 1 responds when the agent stops, and version 2 once it has accepted the prompt.
        """
        content = [{"type": "text", "text": text}]
        return await self.peer.call("session/prompt", on_accepted, sessionId=self.session, prompt=content)

    def cancel(self) -> None:
        self.peer.notify("session/cancel", sessionId=self.session)
        self.peer.withdraw_requests()

    async def has_closed(self) -> bool:
        """Tells whether the conversation can take no more prompts. False if the agent can't be asked."""
        if "status" not in (self._capabilities.get("session") or {}):
            return False
        try:
            answer = await self.peer.call("session/status", sessionId=self.session)
        except RpcError as error:
            return error.code == _NOT_FOUND
        return answer.get("status") != "open"

    def _options(self, category: str) -> list[Json]:
        return [
            each for each in self._session_info.get("configOptions") or [] if each.get("category") == category
        ]

    def _handle_notification(self, method: str, params: Json) -> None:
        if method == "session/update":
            # An update for another conversation comes from a subagent.
            self._on_update(
                params["update"], "" if params["sessionId"] == self.session else params["sessionId"]
            )
