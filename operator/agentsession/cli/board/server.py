"""The board's HTTP server, and the guards that keep it to one person's browser.

A link's token is traded, once, for a key that the page sends in a header. There is no cookie: other sites
cannot make a browser send the key, and other ports on this machine never see it.
"""

import json
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

from agentsession.cli.board import api
from agentsession.cli.board.fleet import Fleet
from agentsession.cli.errors import ApiError, CancelledError, CliError
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.verbs._selection import fetch
from agentsession.domain.read_model.view import Json

_LARGEST_BODY = 256 * 1024
_MEDIA = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Board(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, cluster: Cluster, fleet: Fleet, port: int, announce: Callable[[str], None]) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.cluster, self.fleet = cluster, fleet
        self.static = {file.name: file for file in (files(__package__) / "static").iterdir()}
        self.key = secrets.token_urlsafe(32)
        self._announce = announce
        self._token = ""
        self._lock = threading.Lock()

    def invite(self) -> str:
        """In the fragment, which a browser sends nowhere."""
        self._token = secrets.token_urlsafe(24)
        link = f"http://127.0.0.1:{self.server_port}/#token={self._token}"
        self._announce(link)
        return link

    def admit(self, token: str) -> Json:
        with self._lock:
            if not self._token or not _same(token, self._token):
                raise ApiError(HTTPStatus.UNAUTHORIZED, "This link has been used.")
            self.invite()
        return {"key": self.key}


class _Handler(BaseHTTPRequestHandler):
    server: Board
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        with suppress(ConnectionError, CancelledError):  # The page has left.
            try:
                self._route()
            except CliError as error:
                status = error.status if isinstance(error, ApiError) else HTTPStatus.CONFLICT
                self._reply(status, "application/json", json.dumps({"error": str(error)}).encode())

    do_POST = do_GET  # noqa: N815

    def log_message(self, format: str, *args: object) -> None:  # noqa: A002
        """The terminal shows links, and nothing else."""

    def _route(self) -> None:
        self._require_own_origin()
        path = self.path.partition("?")[0].split("/")[1:]
        match self.command, path:
            case "GET", [name] if file := self.server.static.get(name or "index.html"):
                self._reply(HTTPStatus.OK, _MEDIA[file.name.rpartition(".")[2]], file.read_bytes())
            case "POST", ["api", "login"]:
                self._stream(iter([self.server.admit(str(self._body().get("token")))]))
            case _, ["api", *_] if not _same(
                self.headers.get("Authorization", ""), f"Bearer {self.server.key}"
            ):
                raise ApiError(HTTPStatus.UNAUTHORIZED, "This browser has not been let in.")
            case "GET", ["api", "fleet"]:
                self._stream(self.server.fleet.updates())
            case method, ["api", "sessions", namespace, name, what] if name and namespace:
                if self.server.fleet.namespace not in (None, namespace):
                    raise ApiError(HTTPStatus.NOT_FOUND, f"This board does not show namespace {namespace}.")
                if method == "POST":
                    body, cluster = self._body(), self.server.cluster
                    self._stream(iter([api.act(cluster, fetch(cluster, name, namespace), what, body)]))
                else:
                    cluster = self._while_the_page_listens()
                    self._stream(api.read(cluster, fetch(cluster, name, namespace), what))
            case _:
                raise ApiError(HTTPStatus.NOT_FOUND, "There is no such page.")

    def _require_own_origin(self) -> None:
        """The name in Host stops DNS rebinding. Its port is free, since a tunnel may change it."""
        host = self.headers.get("Host", "")
        local = host.partition(":")[0] in ("127.0.0.1", "localhost")
        if not local or self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise ApiError(HTTPStatus.FORBIDDEN, "The board answers only its own page.")

    def _while_the_page_listens(self) -> Cluster:
        cluster = self.server.cluster.fork()

        def cancel_when_closed() -> None:
            with suppress(OSError):
                self.connection.recv(1)
            cluster.cancel()

        threading.Thread(target=cancel_when_closed, daemon=True).start()
        return cluster

    def _body(self) -> Json:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length[:10]) > _LARGEST_BODY:
            raise ApiError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "That is too long to send.")
        with suppress(ValueError, RecursionError):
            if isinstance(body := json.loads(self.rfile.read(int(length))), dict):
                return body
        raise ApiError(HTTPStatus.BAD_REQUEST, "The request is not a JSON object.")

    def _stream(self, messages: Iterator[Json]) -> None:
        """A line of JSON for each message. A failure on the way is the last line."""
        self._reply(HTTPStatus.OK, "application/x-ndjson")
        try:
            for message in messages:
                self.wfile.write(json.dumps(message).encode() + b"\n")
        except CliError as error:
            self.wfile.write(json.dumps({"error": str(error)}).encode() + b"\n")

    def _reply(self, status: int, media: str, body: bytes = b"") -> None:
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Type": f"{media}; charset=utf-8"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
