"""Serves HTTP on loopback, and injects failures into a server."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from enum import Enum, auto

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

LOOPBACK = "127.0.0.1"


class FailureMode(Enum):
    BAD_GATEWAY = auto()
    DROP_CONNECTION = auto()
    LOSE_RESPONSE = auto()
    """The request takes effect, and the caller is told that it failed."""


class FaultyService:
    """A service that works while `failure` is None."""

    def __init__(self) -> None:
        self.failure: FailureMode | None = None
        self.failed_requests = 0
        self.url = ""

    def middleware(self) -> Middleware:
        @web.middleware
        async def fail(request: web.Request, handler: Handler) -> web.StreamResponse:
            if self.failure is None:
                return await handler(request)
            self.failed_requests += 1
            if self.failure is FailureMode.LOSE_RESPONSE:
                await handler(request)
            elif self.failure is FailureMode.DROP_CONNECTION and request.transport:
                request.transport.abort()
            raise web.HTTPBadGateway

        return fail


@asynccontextmanager
async def serving(app: web.Application, port: int = 0) -> AsyncIterator[str]:
    """Serves the app for the block, and yields its URL."""
    server = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
    await server.setup()
    try:
        await web.TCPSite(server, LOOPBACK, port, backlog=4096).start()
        yield f"http://{LOOPBACK}:{server.addresses[0][1]}"
    finally:
        await server.cleanup()
