"""Assembles the gate's HTTP server, and turns refusals into responses."""

from collections.abc import AsyncIterator, Iterable
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from agentsession.domain.repository import Repository
from agentsession.gate.git.lfs import MEDIA_TYPE, is_lfs_request
from agentsession.gate.git.routes import GitRoutes, refuse_unknown
from agentsession.gate.git.upstream import Upstream
from agentsession.gate.refusal import GateRefusalError

SERVER_OPTIONS: dict[str, Any] = {
    "access_log": None,
    "auto_decompress": False,
    "handler_cancellation": True,
    "shutdown_timeout": 0.2,
}


def application(
    url: str, branch: str, also_reads: Iterable[str], *, secret: Path, guard_port: int, authorities: str = ""
) -> web.Application:
    async def serve(app: web.Application) -> AsyncIterator[None]:
        project = Repository.parse(url)
        upstream = Upstream(project, secret, authorities)
        GitRoutes(upstream, project, branch, also_reads, guard_port).add_to(app.router)
        app.router.add_route("*", "/{anything:.*}", refuse_unknown)
        yield
        await upstream.close()

    app = web.Application(middlewares=[_explain_refusals])
    app.cleanup_ctx.append(serve)
    return app


@web.middleware
async def _explain_refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Sends a refusal's message in the format that the client shows: JSON for LFS, plain text for git."""
    try:
        return await handler(request)
    except GateRefusalError as refusal:
        if is_lfs_request(request):
            return web.json_response(
                {"message": str(refusal)}, status=refusal.status, content_type=MEDIA_TYPE
            )
        return web.Response(text=f"{refusal}\n", status=refusal.status)
