"""A proxy between the operator and the API server that can make the operator's watches expire.

It rewrites a watch to ask for an old version, so the 410 comes from the real server.
"""

import asyncio
from contextlib import suppress

import aiohttp
from aiohttp import web

from agentsession.handlers.watches import GROUPS
from dev.simulation.api import Address, until

_FORWARDED_HEADERS = ("Accept", "Authorization", "Content-Type")
_EXPIRED_VERSION = "1"


class ApiProxy:
    def __init__(self, address: Address, http: aiohttp.ClientSession) -> None:
        self._url, self._ssl_context, self._http = address.url, address.ssl_context(), http
        self._watches: dict[aiohttp.ClientResponse, str] = {}
        self._expired: set[str] = set()
        self._open = asyncio.Event()
        self._open.set()
        self.expiries = 0

    async def wait_for_watches(self) -> None:
        """Returns once the operator watches each of its kinds from a version that exists."""
        await until(lambda: len(self._watches) > len(GROUPS) and not self._expired, "the operator's watches")

    async def expire_watches(self, seconds: float) -> None:
        """Closes all watches and blocks new ones for `seconds`, so that the changes meanwhile are missed."""
        self._open.clear()
        for answer, path in self._watches.items():
            self._expired.add(path)
            answer.close()
        await asyncio.sleep(seconds)
        self._open.set()

    def application(self) -> web.Application:
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._forward)
        return app

    async def _forward(self, request: web.Request) -> web.StreamResponse:
        query, response = dict(request.query), web.StreamResponse()
        if "watch" in query:
            await self._open.wait()
            if request.path in self._expired:
                self._expired.remove(request.path)
                query["resourceVersion"] = _EXPIRED_VERSION
        with suppress(aiohttp.ClientError, OSError):
            async with self._http.request(
                request.method,
                self._url + request.path,
                params=query,
                data=await request.read() or None,
                headers={
                    name: request.headers[name] for name in _FORWARDED_HEADERS if name in request.headers
                },
                ssl=self._ssl_context,
                timeout=aiohttp.ClientTimeout(),
            ) as answer:
                if "watch" in query:
                    self._watches[answer] = request.path
                try:
                    await self._copy(answer, request, response)
                finally:
                    self._watches.pop(answer, None)
                return response
        if request.transport:
            request.transport.abort()
        return response

    async def _copy(
        self, answer: aiohttp.ClientResponse, request: web.Request, to: web.StreamResponse
    ) -> None:
        to.set_status(answer.status)
        to.content_type = answer.content_type
        await to.prepare(request)
        async for chunk in answer.content.iter_any():
            self.expiries += b'"reason":"Expired"' in chunk
            await to.write(chunk)
