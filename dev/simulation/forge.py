"""Simulates one Gitea repository, with just enough API to follow pull requests and their checks."""

import hashlib
import hmac
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

import orjson
from aiohttp import web

from agentsession.domain.base import Json
from dev.simulation.serving import FaultyService

REPOSITORY = "simulated/app"
WEBHOOK_SECRET = "simulated-webhook-secret"
_BASE = "0" * 40


def commit_id(branch: str, number: int) -> str:
    return hashlib.sha1(f"{branch}~{number}".encode()).hexdigest() if number else _BASE


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass
class Pull:
    number: int
    branch: str
    body: str = ""
    merged: bool = False
    updated_at: str = field(default_factory=_now)


class Forge(FaultyService):
    def __init__(self) -> None:
        super().__init__()
        self.commits: dict[str, int] = {}
        """The number of commits on each branch."""
        self.pulls: list[Pull] = []
        self.check_state: Callable[[str], str] = lambda branch: "pending"
        """Returns the state that the check of a branch's new commit reports."""
        self.on_webhook: Callable[[bytes, dict[str, str]], None] = lambda body, headers: None
        self._latest: dict[str, Pull] = {}
        self._checks: dict[str, Json] = {}

    def head(self, branch: str) -> str:
        return commit_id(branch, self.commits.get(branch, 0))

    def pull_of(self, branch: str) -> Pull | None:
        return self._latest.get(branch)

    def push(self, branch: str, commits: int) -> None:
        if commits != self.commits.get(branch, 0):
            self.commits[branch] = commits
            if pull := self.pull_of(branch):
                pull.updated_at = _now()
            self.report_check(branch, self.check_state(branch))

    def report_check(self, branch: str, state: str) -> None:
        earlier = self._checks.get(head := self.head(branch), {"id": 0})
        check = {"id": earlier["id"] + 1, "context": "ci", "status": state}
        self._checks[head] = check | {"description": "", "target_url": ""}
        self._send_webhook({"sha": head, "context": "ci", "branches": [{"name": branch}]})

    def merge(self, pull: Pull) -> None:
        pull.merged, pull.updated_at = True, _now()
        self._send_webhook({"pull_request": {"number": pull.number}})

    def application(self) -> web.Application:
        app, root = web.Application(middlewares=[self.middleware()]), f"/api/v1/repos/{REPOSITORY}"
        readers: dict[str, Callable[[web.Request], object]] = {
            "": lambda _: {"default_branch": "main"},
            "/branches/main": lambda _: {"effective_branch_protection_name": ""},
            "/pulls": self._list,
            "/pulls/{number}": lambda request: self._to_json(
                self.pulls[int(request.match_info["number"]) - 1]
            ),
            "/pulls/{number}/reviews": lambda _: [],
            "/issues/{number}/comments": lambda _: [],
            "/commits/{sha}/status": lambda request: {"statuses": [self._checks[request.match_info["sha"]]]},
        }

        async def read(request: web.Request) -> web.Response:
            assert request.match_info.route.resource
            reader = readers[request.match_info.route.resource.canonical.removeprefix(root)]
            return web.Response(body=orjson.dumps(reader(request)), content_type="application/json")

        app.add_routes(
            [*(web.get(root + path, read) for path in readers), web.post(f"{root}/pulls", self._open)]
        )
        return app

    async def _open(self, request: web.Request) -> web.Response:
        """Opens a pull request. Unlike Gitea, it accepts a duplicate, so that such a bug would show."""
        body = await request.json()
        self._latest[body["head"]] = pull = Pull(len(self.pulls) + 1, body["head"], body["body"])
        self.pulls.append(pull)
        return web.json_response(self._to_json(pull), status=201)

    def _list(self, request: web.Request) -> list[Json]:
        query = request.query
        pulls = [pull for pull in self.pulls if query.get("state") == "all" or not pull.merged]
        if query.get("sort") == "recentupdate":
            pulls.sort(key=lambda pull: pull.updated_at, reverse=True)
        page, size = int(query.get("page", 1)), int(query["limit"])
        return [self._to_json(pull) for pull in pulls[(page - 1) * size : page * size]]

    def _to_json(self, pull: Pull) -> Json:
        return {
            "number": pull.number,
            "html_url": f"{self.url}/{REPOSITORY}/pulls/{pull.number}",
            "state": "closed" if pull.merged else "open",
            "body": pull.body,
            "merged": pull.merged,
            "mergeable": True,
            "draft": False,
            "comments": 0,
            "updated_at": pull.updated_at,
            "merge_base": _BASE,
            "head": {"label": pull.branch, "ref": pull.branch, "sha": self.head(pull.branch), "repo_id": 1},
            "base": {"ref": "main", "sha": _BASE, "repo_id": 1},
        }

    def _send_webhook(self, payload: Json) -> None:
        """Sends a webhook, unless the forge is failing. Then the webhook is lost for good."""
        if self.failure is None:
            body = orjson.dumps(payload)
            signature = hmac.new(WEBHOOK_SECRET.encode(), body, "sha256").hexdigest()
            headers = {"X-Hub-Signature-256": f"sha256={signature}", "Content-Type": "application/json"}
            self.on_webhook(body, headers)
