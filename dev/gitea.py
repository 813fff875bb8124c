"""A client for Gitea's API, with which the demo and the tests act as a reviewer or a CI system."""

import json
from base64 import b64decode, b64encode
from dataclasses import dataclass, replace
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

from dev.process import DevError, wait_until

Json = dict[str, Any]

# It ignores proxy settings: a proxy can't reach this machine's ports.
LOOPBACK = build_opener(ProxyHandler({}))
WEBHOOK_EVENTS = ["push", "status", "issues", "issue_comment", "pull_request", "pull_request_review"]


class GiteaError(DevError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Gitea:
    url: str
    token: str
    user: str = ""
    """The user to impersonate, with an admin's token."""

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        headers |= {"Sudo": self.user} if self.user else {}
        data = None if body is None else json.dumps(body).encode()
        try:
            with LOOPBACK.open(
                Request(f"{self.url}/api/v1{path}", data, headers, method=method), timeout=60
            ) as answer:
                return json.loads(answer.read() or "null")
        except HTTPError as error:
            raise GiteaError(
                error.code, f"Gitea: {method} {path}: {error.code} {error.read().decode()}"
            ) from None

    def find(self, path: str) -> Any:
        """Returns the object at the path, or None if it doesn't exist."""
        try:
            return self.call("GET", path)
        except GiteaError as error:
            if error.status == 404:
                return None
            raise


@dataclass(frozen=True)
class Repository:
    gitea: Gitea
    owner: str
    name: str

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}"

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        return self.gitea.call(method, f"/repos/{self}{path}", body)

    def exists(self) -> bool:
        return self.gitea.find(f"/repos/{self}") is not None

    def create(self, files: dict[str, str], writer: str) -> None:
        """Creates the repository with these files. It is private, so that a missing or wrong token fails."""
        settings = {"name": self.name, "default_branch": "main", "private": True}
        self.gitea.call("POST", f"/orgs/{self.owner}/repos", settings)
        self.allow(writer, "write")
        self.commit("main", files, "Start the project")

    def allow(self, user: str, permission: str) -> None:
        """`permission` is read, write or admin."""
        self.call("PUT", f"/collaborators/{user}", {"permission": permission})

    def as_user(self, user: str) -> "Repository":
        return replace(self, gitea=replace(self.gitea, user=user))

    def add_webhook(self, url: str, secret: str) -> None:
        config = {"url": url, "content_type": "json", "secret": secret}
        self.call(
            "POST", "/hooks", {"type": "gitea", "active": True, "events": WEBHOOK_EVENTS, "config": config}
        )

    def commit(self, branch: str, files: dict[str, str], message: str = "Change files") -> str:
        """Creates or replaces files on the branch, and returns the new commit."""
        changes = []
        for path, text in files.items():
            old = self._entry(path, branch)
            operation = {"operation": "update", "sha": old["sha"]} if old else {"operation": "create"}
            changes.append(operation | {"path": path, "content": b64encode(text.encode()).decode()})
        made = self.call("POST", "/contents", {"branch": branch, "message": message, "files": changes})
        return str(made["commit"]["sha"])

    def read(self, path: str, branch: str = "main") -> str | None:
        entry = self._entry(path, branch)
        return b64decode(entry["content"]).decode() if entry else None

    def head(self, branch: str) -> str | None:
        found = self.gitea.find(f"/repos/{self}/branches/{quote(branch)}")
        return found["commit"]["id"] if found else None

    def pull(self, number: int) -> Json:
        return dict(self.call("GET", f"/pulls/{number}"))

    def pulls(self) -> list[Json]:
        return list(self.call("GET", "/pulls?state=all"))

    def open_issue(self, title: str, body: str = "") -> int:
        return int(self.call("POST", "/issues", {"title": title, "body": body})["number"])

    def new_label(self, name: str) -> int:
        return int(self.call("POST", "/labels", {"name": name, "color": "#808080"})["id"])

    def set_labels(self, number: int, *labels: int) -> None:
        self.call("PUT", f"/issues/{number}/labels", {"labels": labels})

    def comment(self, number: int, body: str) -> None:
        self.call("POST", f"/issues/{number}/comments", {"body": body})

    def comments(self, number: int) -> list[Json]:
        return list(self.call("GET", f"/issues/{number}/comments"))

    def set_status(
        self, commit: str, state: str, description: str = "", check: str = "ci", url: str = ""
    ) -> None:
        """`state` is pending, success, failure, error or warning."""
        status = {"state": state, "context": check, "description": description, "target_url": url}
        self.call("POST", f"/statuses/{commit}", status)

    def review(
        self, number: int, verdict: str, body: str = "", lines: dict[tuple[str, int], str] | None = None
    ) -> None:
        """`verdict` is APPROVED, REQUEST_CHANGES or COMMENT. `lines` maps a file and line to a comment."""
        comments = [
            {"path": path, "new_position": line, "body": text} for (path, line), text in (lines or {}).items()
        ]
        self.call("POST", f"/pulls/{number}/reviews", {"event": verdict, "body": body, "comments": comments})

    def close(self, number: int) -> None:
        self.call("PATCH", f"/pulls/{number}", {"state": "closed"})

    def merge(self, number: int, method: str = "squash") -> None:
        def merged() -> bool:
            try:
                self.call("POST", f"/pulls/{number}/merge", {"Do": method})
            except GiteaError as error:
                if error.status == 405:  # Gitea answers this while it checks for conflicts too.
                    return False
                raise
            return True

        wait_until(merged, f"{self}#{number} to become mergeable", timeout=60, every=0.5)

    def _entry(self, path: str, branch: str) -> Json | None:
        # A repository without commits answers with an empty list.
        return self.gitea.find(f"/repos/{self}/contents/{quote(path)}?ref={quote(branch)}") or None
