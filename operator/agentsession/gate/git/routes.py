"""The gate's routes for git and LFS.

A request's URL only selects a route, and is never passed to the remote.
"""

from collections.abc import Iterable

from aiohttp import web

from agentsession.domain.repository import Repository
from agentsession.gate.git.lfs import TICKETS, LfsProxy
from agentsession.gate.git.smart_http import FETCH, PUSH, SmartHttpProxy
from agentsession.gate.git.upstream import Upstream, read_only
from agentsession.gate.refusal import GateRefusalError


class GitRoutes:
    def __init__(
        self, upstream: Upstream, project: Repository, branch: str, others: Iterable[str], guard_port: int
    ) -> None:
        self._project = project
        self._known = {each.gate_path.lower(): each for each in [*map(Repository.parse, others), project]}
        self._git = SmartHttpProxy(upstream, branch, guard_port)
        self._lfs = LfsProxy(upstream, project, branch)

    def add_to(self, router: web.UrlDispatcher) -> None:
        router.add_route("*", TICKETS + "/{ticket}", self._lfs.transfer)
        router.add_get("/{repository:.+}/info/refs", self._advertise, allow_head=False)
        router.add_post("/{repository:.+}/" + FETCH, self._fetch)
        router.add_post("/{repository:.+}/" + PUSH, self._push)
        router.add_post("/{repository:.+}/info/lfs/objects/batch", self._batch)

    async def _advertise(self, request: web.Request) -> web.StreamResponse:
        service = request.query.get("service", "")
        if service not in (FETCH, PUSH):
            return await refuse_unknown(request)
        return await self._git.advertise(self._repository(request, writes=service == PUSH), service, request)

    async def _fetch(self, request: web.Request) -> web.StreamResponse:
        return await self._git.fetch(self._repository(request), request)

    async def _push(self, request: web.Request) -> web.StreamResponse:
        return await self._git.push(self._repository(request, writes=True), request)

    async def _batch(self, request: web.Request) -> web.StreamResponse:
        return await self._lfs.batch(self._repository(request), request)

    def _repository(self, request: web.Request, *, writes: bool = False) -> Repository:
        name = request.match_info["repository"].rstrip("/").lower().removesuffix(".git")
        repository = self._known.get(f"/{name}")
        if repository is None:
            raise GateRefusalError(
                f"This session may not reach {name}. Add it to the project's spec.repository.alsoReads."
            )
        if writes and repository != self._project:
            raise read_only(repository)
        return repository


async def refuse_unknown(request: web.Request) -> web.StreamResponse:
    # git-lfs takes 404 to mean that the server doesn't support locks, and continues.
    status = 404 if "/info/lfs/locks" in request.path else 403
    raise GateRefusalError("The gate passes only git's fetches and pushes, and LFS transfers.", status)
