"""Proxies Git LFS.

A batch response gives a URL and headers for each object, and some servers put the caller's token in them. So
the gate keeps those to itself, and gives the client a random ticket for each transfer instead.
"""

import json
import secrets
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from agentsession.domain.repository import Repository
from agentsession.gate.git.upstream import Upstream, forwarded_headers, read_only, relay
from agentsession.gate.refusal import GateRefusalError

MEDIA_TYPE = "application/vnd.git-lfs+json"
TICKETS = "/lfs-tickets"

_METHODS = {"download": {"download": "GET"}, "upload": {"upload": "PUT", "verify": "POST"}}
# The client asks for a hundred objects at a time, and asks again for one whose transfer failed.
_MAX_TICKETS = 5000


def is_lfs_request(request: web.Request) -> bool:
    return "/info/lfs/" in request.path or request.path.startswith(TICKETS)


@dataclass(frozen=True)
class _Transfer:
    repository: Repository
    method: str
    url: str
    headers: dict[str, str]


class LfsProxy:
    def __init__(self, upstream: Upstream, project: Repository, branch: str) -> None:
        self._upstream = upstream
        self._project = project
        self._branch = branch
        self._tickets: OrderedDict[str, _Transfer] = OrderedDict()

    async def batch(self, repository: Repository, request: web.Request) -> web.Response:
        """Forwards a batch request, and replaces each transfer in the response with a ticket."""
        try:
            asked = await request.json()
            operation, objects = asked["operation"], asked["objects"]
            methods = _METHODS[operation]
        except (ValueError, KeyError, TypeError):
            raise GateRefusalError("This is not an LFS batch request.", 400) from None
        batch = {"operation": operation, "objects": objects, "transfers": ["basic"]}
        if operation == "upload":
            if repository != self._project:
                raise read_only(repository)
            batch["ref"] = {"name": f"refs/heads/{self._branch}"}
        url = f"{repository.url.removesuffix('.git')}.git/info/lfs/objects/batch"
        headers = {"Accept": MEDIA_TYPE, "Content-Type": MEDIA_TYPE, "User-Agent": "git-lfs/agentsession"}
        async with self._upstream.request(repository, "POST", url, headers, json.dumps(batch)) as response:
            answer = await response.read()
        try:
            found = [
                self._with_tickets(repository, methods, each, request)
                for each in json.loads(answer)["objects"]
            ]
        except (ValueError, KeyError, TypeError):
            raise GateRefusalError(f"{repository.url} does not answer as an LFS server.", 502) from None
        return web.json_response({"transfer": "basic", "objects": found}, content_type=MEDIA_TYPE)

    async def transfer(self, request: web.Request) -> web.StreamResponse:
        """Carries out the upload, download or verification that a ticket stands for."""
        transfer = self._tickets.get(request.match_info["ticket"])
        if transfer is None or transfer.method != request.method:
            raise GateRefusalError("This LFS transfer is unknown or has expired. Try again.", 404)
        headers = forwarded_headers(request) | transfer.headers
        body = request.content if request.body_exists else None
        async with self._upstream.request(
            transfer.repository, transfer.method, transfer.url, headers, body
        ) as got:
            return await relay(got, request)

    def _with_tickets(
        self, repository: Repository, methods: dict[str, str], found: dict[str, Any], request: web.Request
    ) -> dict[str, Any]:
        actions = {}
        for name, action in (found.get("actions") or {}).items():
            if name in methods:
                headers = {key.title(): value for key, value in (action.get("header") or {}).items()}
                headers.pop("Transfer-Encoding", None)
                ticket = secrets.token_hex(16)
                self._tickets[ticket] = _Transfer(repository, methods[name], action["href"], headers)
                actions[name] = {"href": f"http://{request.host}{TICKETS}/{ticket}"}
        while len(self._tickets) > _MAX_TICKETS:
            self._tickets.popitem(last=False)
        facts = {key: found[key] for key in ("oid", "size", "error") if key in found}
        return facts | ({"authenticated": True, "actions": actions} if actions else {})
