"""JSON-RPC over a child's standard streams, with one message per line.

The protocol's own library is not used. Importing its schema costs each pod 24 MiB and half a second, and it
doesn't keep notifications and responses in order.
"""

import asyncio
import itertools
import json
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from agentsession.domain.base import Json
from agentsession.runner.failure import FailureError

METHOD_NOT_FOUND = -32601
MAX_LINE = 64 * 2**20
WITHDRAWN = "withdrawn"
"""The message with which a request's handler is cancelled when the request is withdrawn.

A cancellation without it means that the child has exited.
"""


class RpcError(FailureError):
    def __init__(self, error: Json) -> None:
        self.body = error
        self.code = error.get("code")
        self.data: Json = data if isinstance(data := error.get("data"), dict) else {"details": data}
        details = self.data.get("details") or self.data.get("message")
        super().__init__(": ".join(str(part) for part in (error.get("message"), details) if part))


class RpcPeer:
    def __init__(
        self,
        writer: asyncio.StreamWriter,
        on_notification: Callable[[str, Json], None],
        methods: dict[str, Callable[[Json], Coroutine[None, None, Json]]],
    ) -> None:
        self._writer = writer
        self._on_notification = on_notification
        self._methods = methods
        self._ids = itertools.count(1)
        self._calls: dict[object, tuple[asyncio.Future[Json], Callable[[], None]]] = {}
        self._answering: dict[object, asyncio.Task[None]] = {}

    async def call(
        self, method: str, on_result: Callable[[], None] = lambda: None, /, **params: object
    ) -> Json:
        """Sends a request and returns its result.

        If the child dies this never returns, so the caller must watch for that.

        `on_result` runs before the next message is handled, whereas the caller may resume only later.
        """
        number = next(self._ids)
        result: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._calls[number] = result, on_result
        self._send(id=number, method=method, params=params)
        try:
            return await result
        finally:
            del self._calls[number]

    def notify(self, method: str, **params: object) -> None:
        self._send(method=method, params=params)

    async def listen(self, reader: asyncio.StreamReader) -> None:
        try:
            while not reader.at_eof():
                # Agents also print other text. Lines that are not valid messages are skipped.
                with suppress(ValueError, TypeError, AttributeError, LookupError):
                    self._receive(json.loads(await reader.readline()))
        finally:
            for task in self._answering.values():
                task.cancel()

    def withdraw_requests(self) -> None:
        for task in self._answering.values():
            task.cancel(WITHDRAWN)

    def _receive(self, message: Json) -> None:
        method, params = message.get("method"), message.get("params") or {}
        if method is None:
            call, on_result = self._calls[message["id"]]
            if not call.done():
                if message.get("error"):
                    call.set_exception(RpcError(message["error"]))
                else:
                    call.set_result(message.get("result") or {})
                    on_result()
        elif method == "$/cancel_request":
            self._answering[params["requestId"]].cancel(WITHDRAWN)
        elif "id" not in message:
            self._on_notification(method, params)
        elif method in self._methods:
            self._answering[message["id"]] = asyncio.create_task(self._answer(message["id"], method, params))
        else:
            self._send(id=message["id"], error={"code": METHOD_NOT_FOUND, "message": "Method not found"})

    async def _answer(self, number: object, method: str, params: Json) -> None:
        try:
            self._send(id=number, result=await self._methods[method](params))
        except (TypeError, AttributeError, LookupError):
            self._send(id=number, error={"code": -32602, "message": "Invalid params"})
        finally:
            self._answering.pop(number, None)

    def _send(self, **message: Any) -> None:
        if not self._writer.is_closing():
            self._writer.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
