"""The runner's end of the link: a WebSocket server that sends reports and receives commands.

The runner works the same whether or not the operator is connected. This module avoids aiohttp, whose import
would add a tenth of a second to each start and 14 MiB to each pod.
"""

import asyncio
import hmac
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus

from pydantic import TypeAdapter, ValidationError
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from agentsession.domain.protocol.link import MAX_COMMAND_BYTES, PATH, Command, Report, token_hash
from agentsession.runner.layout import Layout
from agentsession.runner.state.status import RunnerStatus

_COMMAND: TypeAdapter[Command] = TypeAdapter(Command)
_CLOSE_SECONDS = 0.3


class _LinkServer:
    def __init__(self, status: RunnerStatus, expected_hash: str, progress_every: float) -> None:
        self._status = status
        self._expected_hash = expected_hash
        self._progress_every = progress_every
        self._socket: ServerConnection | None = None

    def authenticate(self, socket: ServerConnection, request: Request) -> Response | None:
        """Returns an error response for a wrong path or token, and None to accept the connection."""
        if request.path != PATH:
            return socket.respond(HTTPStatus.NOT_FOUND, "")
        token = "".join(request.headers.get_all("Authorization")).removeprefix("Bearer ")
        if not token.isascii() or not hmac.compare_digest(token_hash(token), self._expected_hash):
            return socket.respond(HTTPStatus.UNAUTHORIZED, "")
        return None

    async def handle_connection(self, socket: ServerConnection) -> None:
        """Serves one connection. A new connection replaces the previous one."""
        earlier, self._socket = self._socket, socket
        if earlier is not None:
            earlier.transport.abort()
        reporting = asyncio.create_task(self._send_reports(socket))
        try:
            with suppress(ConnectionClosed):
                await self._receive_commands(socket)
        finally:
            reporting.cancel()

    async def send_last_report(self) -> None:
        """Sends a final report, which tells the operator why the runner is exiting."""
        if self._socket is not None:
            with suppress(ConnectionClosed, TimeoutError):
                async with asyncio.timeout(_CLOSE_SECONDS):
                    await self._send(self._socket, self._status.report())

    async def _receive_commands(self, socket: ServerConnection) -> None:
        async for frame in socket:
            try:
                command = _COMMAND.validate_json(frame)
            except ValidationError:
                await socket.close(CloseCode.UNSUPPORTED_DATA, "not a command")
            else:
                self._status.handle_command(command)

    async def _send_reports(self, socket: ServerConnection) -> None:
        status = self._status
        sent: Report | None = None
        progress_at = 0.0

        def differs() -> bool:
            return status.report() != sent

        with suppress(ConnectionClosed):
            while True:
                if differs() or status.progress_at != progress_at:
                    sent, progress_at = status.report(), status.progress_at
                    await self._send(socket, sent)
                await status.until(differs, self._progress_every)

    async def _send(self, socket: ServerConnection, report: Report) -> None:
        quiet = round(time.monotonic() - self._status.progress_at, 3)
        await socket.send(report.replace(quiet_seconds=quiet).model_dump_json(exclude_none=True))


@asynccontextmanager
async def serving(status: RunnerStatus, expected_hash: str, layout: Layout) -> AsyncIterator[None]:
    link = _LinkServer(status, expected_hash, layout.delays.progress)
    server = await serve(
        link.handle_connection,
        layout.link_host,
        layout.link_port,
        process_request=link.authenticate,
        compression=None,
        max_size=MAX_COMMAND_BYTES,
        ping_interval=None,  # The operator pings.
        close_timeout=_CLOSE_SECONDS,
    )
    try:
        yield
    finally:
        await link.send_last_report()
        server.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(server.wait_closed(), _CLOSE_SECONDS)
