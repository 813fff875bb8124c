"""Proxies git's smart HTTP protocol. It allows any fetch, and pushes of the session's branch only."""

import re
import shlex
from collections.abc import AsyncIterator

from aiohttp import web

from agentsession.domain.repository import Repository
from agentsession.gate.git import pktline
from agentsession.gate.git.guard import ask_runner
from agentsession.gate.git.upstream import Upstream, forwarded_headers, relay
from agentsession.gate.refusal import GateRefusalError

FETCH = "git-upload-pack"
PUSH = "git-receive-pack"

_DEFAULT_BRANCH = re.compile(rb"[\0 ]symref=HEAD:(\S+)")


class SmartHttpProxy:
    def __init__(self, upstream: Upstream, branch: str, guard_port: int) -> None:
        self._guard_port = guard_port
        self._upstream = upstream
        self._branch = branch
        self._ref = f"refs/heads/{branch}".encode()
        # Like git, send later requests to wherever the first one was redirected.
        self._moved: dict[Repository, str] = {}

    async def advertise(
        self, repository: Repository, service: str, request: web.Request
    ) -> web.StreamResponse:
        url = f"{repository.url}/info/refs?service={service}"
        async with self._upstream.request(repository, "GET", url, forwarded_headers(request)) as response:
            if response.content_type != f"application/x-{service}-advertisement":
                raise GateRefusalError(
                    f"{repository.url} does not answer as a git repository. Check the URL."
                )
            self._moved[repository] = str(response.url.with_query(None)).removesuffix("/info/refs")
            return await relay(response, request)

    async def fetch(self, repository: Repository, request: web.Request) -> web.StreamResponse:
        try:
            return await self._post(repository, FETCH, request, request.content)
        except GateRefusalError as refusal:
            return await _answer(request, FETCH, pktline.packet(f"ERR {refusal}".encode()))

    async def push(self, repository: Repository, request: web.Request) -> web.StreamResponse:
        if "Content-Encoding" in request.headers:
            raise GateRefusalError("The gate passes no compressed push. Use plain `git push`.", 415)
        push = await pktline.read_push(request.content.readexactly)
        if not push.updates:  # Git probes like this before it sends a large pack.
            return await _answer(request, PUSH, b"")

        async def body() -> AsyncIterator[bytes]:
            yield push.raw
            async for chunk in request.content.iter_any():
                yield chunk

        try:
            if objection := self._local_objection(push) or await self._default_branch_objection(repository):
                return await _answer(request, PUSH, push.refusal(objection))
            async with ask_runner(self._guard_port, push.updates[0]) as objection:
                if objection:
                    return await _answer(request, PUSH, push.refusal(objection))
                return await self._post(repository, PUSH, request, body())
        except GateRefusalError as refusal:
            return await _answer(request, PUSH, pktline.fatal(str(refusal)))

    def _local_objection(self, push: pktline.PushRequest) -> str | None:
        if [update.ref for update in push.updates] != [self._ref]:
            refspec = shlex.quote(f"HEAD:{self._branch}")
            return f"this session may push only its own branch: git push origin {refspec}"
        if push.updates[0].deletes:
            return "this session may not delete its branch"
        if b"push-options" in push.capabilities:  # Push options make some forges merge or change settings.
            return "this session may not send push options"
        return None

    async def _default_branch_objection(self, repository: Repository) -> str | None:
        """Returns an objection if the push would create or change the repository's default branch."""
        url = f"{repository.url}/info/refs?service={FETCH}"
        async with self._upstream.request(
            repository, "GET", url, {"User-Agent": "git/agentsession"}
        ) as response:
            first = await pktline.read_packet(response.content.readexactly)
            if first and first.startswith(b"# service="):
                await pktline.read_packet(response.content.readexactly)
                first = await pktline.read_packet(response.content.readexactly)
        if not first or b" capabilities^{}\0" in first:
            return "the repository is empty, so this push would make its default branch; push a first commit"
        if (default := _DEFAULT_BRANCH.search(first)) and default[1] == self._ref:
            return f"{self._branch} is the repository's default branch, which no session may push"
        return None

    async def _post(
        self, repository: Repository, service: str, request: web.Request, body: object
    ) -> web.StreamResponse:
        url = f"{self._moved.get(repository, repository.url)}/{service}"
        async with self._upstream.request(
            repository, "POST", url, forwarded_headers(request), body
        ) as response:
            return await relay(response, request, open_ended=service == PUSH)


async def _answer(request: web.Request, service: str, body: bytes) -> web.Response:
    """Responds in git's own protocol after reading the whole request.

    Otherwise git doesn't show the message.
    """
    await request.release()
    return web.Response(body=body, content_type=f"application/x-{service}-result")
