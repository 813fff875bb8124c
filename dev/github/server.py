"""The stand-in's two hosts: the API, at Enterprise Server's paths, and the storage that holds logs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from functools import cached_property, partial
from hashlib import sha256
from typing import Any, Self

from aiohttp import web
from aiohttp.typedefs import Handler
from graphql import GraphQLError

from dev.github import rest
from dev.github.apps import Grant, Installation
from dev.github.repository import Repository
from dev.github.resolver import FieldError, Json, execute
from dev.github.schema import schema, validate_query
from dev.simulation.serving import serving

TOKEN = "ghp_of_the_agent"


class GitHub:
    def __init__(self) -> None:
        self.url = self.storage_url = ""
        self.ahead = timedelta()
        """How far its clock is ahead of the real one."""
        self.points = 0
        """The total of GraphQL points spent."""
        self.hourly_points = 5000
        self.rest_requests = 0
        """The REST requests that count against the quota. A 304 doesn't."""
        self.storage_headers: list[dict[str, str]] = []
        self.tokens = {TOKEN: Grant("agent")}
        self._repositories: dict[str, Repository] = {}
        self._nodes: dict[str, Json] = {}
        self._resets_at, self._used = self.now(), 0

    def now(self) -> datetime:
        return datetime.now(UTC) + self.ahead

    @cached_property
    def installation(self) -> Installation:
        return Installation(self.tokens, self.now)

    def create(self, full_name: str) -> Repository:
        repository = Repository(full_name, f"{self.url}/{full_name}", self._nodes, self.now)
        self._repositories[full_name.lower()] = repository
        return repository

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[Self]:
        schema()
        api, storage = web.Application(middlewares=[self._authenticate]), web.Application()
        api.add_routes([*rest.routes, web.post("/api/graphql", self._graphql)])
        api.on_response_prepare.append(self._set_date)
        storage.router.add_get("/{owner}/{name}/{job}", self._log)
        async with serving(api) as self.url, serving(storage) as self.storage_url:
            yield self

    async def _set_date(self, _: web.Request, response: web.StreamResponse) -> None:
        response.headers["Date"] = format_datetime(self.now(), usegmt=True)

    @web.middleware
    async def _authenticate(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path.startswith("/api/v3/app/"):
            return await self.installation.answer(request, _token(request))
        grant = self.tokens.get(_token(request))
        if grant is None or (grant.expires_at and grant.expires_at <= self.now()):
            return rest.error_response(401, "Bad credentials")
        if "owner" in request.match_info:
            if not (found := self._find(grant, request.match_info["owner"], request.match_info["name"])):
                return rest.error_response(404, "Not Found")
            request[rest.REPOSITORY], request[rest.VIEWER] = found, grant.login
            request[rest.STORAGE] = self.storage_url
            return await self._handle_with_etag(request, handler)
        return await handler(request)

    async def _handle_with_etag(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self.rest_requests += 1
        response = await handler(request)
        if request.method == "GET" and isinstance(response, web.Response) and response.text:
            tag = response.headers["ETag"] = f'"{sha256(response.text.encode()).hexdigest()}"'
            if request.headers.get("If-None-Match") == tag:
                self.rest_requests -= 1
                return web.Response(status=304, headers={"ETag": tag})
        return response

    def _find(self, grant: Grant, owner: str, name: str) -> Repository | None:
        may_see = grant.repositories is None or name in grant.repositories
        return self._repositories.get(f"{owner}/{name}".lower()) if may_see else None

    async def _graphql(self, request: web.Request) -> web.Response:
        body, grant = await request.json(), self.tokens[_token(request)]
        try:
            document, cost = validate_query(body["query"])
        except GraphQLError as error:
            return web.json_response({"errors": [error.formatted]})
        if self.now() >= self._resets_at:
            self._resets_at, self._used = self.now() + timedelta(hours=1), 0
        if self._used >= self.hourly_points:
            answer: Json = {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded."}]}
        else:
            self._used += cost
            self.points += cost
            root = {
                "repository": partial(self._repository, grant),
                "node": lambda **given: self._nodes[given["id"]],
                "mergePullRequest": lambda **given: self._merge(given["input"]),
            }
            answer = execute(document, body["variables"], root, grant.login.removesuffix("[bot]"))
        quota = {
            "Resource": "graphql",
            "Limit": self.hourly_points,
            "Remaining": max(self.hourly_points - self._used, 0),
            "Reset": int(self._resets_at.timestamp()),
        }
        return web.json_response(answer, headers={f"X-RateLimit-{k}": str(v) for k, v in quota.items()})

    def _repository(self, grant: Grant, owner: str, name: str, **_: Any) -> Json:
        if not (found := self._find(grant, owner, name)):
            raise FieldError("NOT_FOUND", f"Could not resolve to a Repository with the name '{name}'.")
        return found.node

    def _merge(self, given: Json) -> Json:
        pull = self._nodes[given["pullRequestId"]]
        if given.get("expectedHeadOid", pull["headRefOid"]) != pull["headRefOid"]:
            raise FieldError("UNPROCESSABLE", "Head branch was modified. Review and try the merge again.")
        if pull["state"] != "OPEN" or pull["isDraft"] or pull["mergeable"] != "MERGEABLE":
            raise FieldError("UNPROCESSABLE", "Pull Request is not mergeable")
        pull.update(state="MERGED", mergeable="UNKNOWN")
        return {"clientMutationId": None}

    async def _log(self, request: web.Request) -> web.StreamResponse:
        self.storage_headers.append(dict(request.headers))
        repository = self._repositories["{owner}/{name}".format_map(request.match_info).lower()]
        return web.Response(body=repository.logs[int(request.match_info["job"])](), content_type="text/plain")


def _token(request: web.Request) -> str:
    return request.headers.get("Authorization", "").removeprefix("Bearer ")
