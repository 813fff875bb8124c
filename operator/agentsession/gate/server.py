"""The gate's routes. A request only chooses among them: no part of its URL is passed to the remote."""

from collections.abc import AsyncIterator, Iterable
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from agentsession.domain.repository import Repository
from agentsession.gate.lfs import MEDIA_TYPE, TICKETS, Lfs
from agentsession.gate.refusal import RefusalError
from agentsession.gate.smart_http import FETCH, PUSH, SmartHttp
from agentsession.gate.upstream import Upstream

SERVER_OPTIONS: dict[str, Any] = {
    "access_log": None,
    "auto_decompress": False,
    "handler_cancellation": True,
    "shutdown_timeout": 0.2,
}


class _Gate:
    def __init__(
        self, upstream: Upstream, project: Repository, branch: str, others: Iterable[str], guard_port: int
    ) -> None:
        self._project = project
        self._known = {each.gate_path.lower(): each for each in [*map(Repository.parse, others), project]}
        self.git = SmartHttp(upstream, branch, guard_port)
        self.lfs = Lfs(upstream, project, branch)

    async def advertise(self, request: web.Request) -> web.StreamResponse:
        service = request.query.get("service", "")
        if service not in (FETCH, PUSH):
            return await _refuse(request)
        return await self.git.advertise(self._repository(request, writes=service == PUSH), service, request)

    async def fetch(self, request: web.Request) -> web.StreamResponse:
        return await self.git.fetch(self._repository(request), request)

    async def push(self, request: web.Request) -> web.StreamResponse:
        return await self.git.push(self._repository(request, writes=True), request)

    async def batch(self, request: web.Request) -> web.StreamResponse:
        return await self.lfs.batch(self._repository(request), request)

    def _repository(self, request: web.Request, *, writes: bool = False) -> Repository:
        name = request.match_info["repository"].rstrip("/").lower().removesuffix(".git")
        repository = self._known.get(f"/{name}")
        if repository is None:
            raise RefusalError(
                f"This session may not reach {name}. Add it to the project's spec.repository.alsoReads."
            )
        if writes and repository != self._project:
            raise RefusalError(f"This session may only read {repository.url}.")
        return repository


def application(
    url: str, branch: str, also_reads: Iterable[str], *, secret: Path, guard_port: int, authorities: str = ""
) -> web.Application:
    async def serve(app: web.Application) -> AsyncIterator[None]:
        project = Repository.parse(url)
        upstream = Upstream(project, secret, authorities)
        gate = _Gate(upstream, project, branch, also_reads, guard_port)
        app.router.add_route("*", TICKETS + "/{ticket}", gate.lfs.transfer)
        app.router.add_get("/{repository:.+}/info/refs", gate.advertise, allow_head=False)
        app.router.add_post("/{repository:.+}/" + FETCH, gate.fetch)
        app.router.add_post("/{repository:.+}/" + PUSH, gate.push)
        app.router.add_post("/{repository:.+}/info/lfs/objects/batch", gate.batch)
        app.router.add_route("*", "/{anything:.*}", _refuse)
        yield
        await upstream.close()

    app = web.Application(middlewares=[_in_words])
    app.cleanup_ctx.append(serve)
    return app


async def _refuse(request: web.Request) -> web.StreamResponse:
    # To git-lfs, 404 means that the server has no locks, and it goes on.
    status = 404 if "/info/lfs/locks" in request.path else 403
    raise RefusalError("The gate passes only git's fetches and pushes, and LFS transfers.", status)


@web.middleware
async def _in_words(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except RefusalError as refusal:
        if "/info/lfs/" in request.path or request.path.startswith(TICKETS):
            return web.json_response(
                {"message": str(refusal)}, status=refusal.status, content_type=MEDIA_TYPE
            )
        return web.Response(text=f"{refusal}\n", status=refusal.status)
