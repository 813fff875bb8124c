"""The board's HTTP server, and the checks that let only the user's own browser in.

The page exchanges a link's one-time token for a key, which it then sends in a header. The key is not a
cookie, so other sites cannot make the browser send it, and other ports on this machine never see it.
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
from agentsession.cli.errors import CliError, HttpStatusError, RequestCancelledError
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.kube.sessions import fetch_session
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


class BoardServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, cluster: Cluster, fleet: Fleet, port: int, announce: Callable[[str], None]) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.cluster, self.fleet = cluster, fleet
        self.static = {file.name: file for file in (files(__package__) / "static").iterdir()}
        self.key = secrets.token_urlsafe(32)
        self._announce = announce
        self._token = ""
        self._lock = threading.Lock()

    def new_link(self) -> str:
        """Announces a link with a new token. The token is in the fragment, which browsers never send."""
        self._token = secrets.token_urlsafe(24)
        link = f"http://127.0.0.1:{self.server_port}/#token={self._token}"
        self._announce(link)
        return link

    def log_in(self, token: str) -> Json:
        """Exchanges the current link's token for the key, and announces the next link."""
        with self._lock:
            if not self._token or not _same(token, self._token):
                raise HttpStatusError(HTTPStatus.UNAUTHORIZED, "This link has been used.")
            self.new_link()
        return {"key": self.key}


class _Handler(BaseHTTPRequestHandler):
    server: BoardServer
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        with suppress(ConnectionError, RequestCancelledError):  # The page was closed.
            try:
                self._route()
            except CliError as error:
                status = error.status if isinstance(error, HttpStatusError) else HTTPStatus.CONFLICT
                self._reply(status, "application/json", json.dumps({"error": str(error)}).encode())

    do_POST = do_GET  # noqa: N815

    def log_message(self, format: str, *args: object) -> None:  # noqa: A002
        """Logs nothing, so that the terminal shows only links."""

    def _route(self) -> None:
        self._require_own_origin()
        path = self.path.partition("?")[0].split("/")[1:]
        match self.command, path:
            case "GET", [name] if file := self.server.static.get(name or "index.html"):
                self._reply(HTTPStatus.OK, _MEDIA[file.name.rpartition(".")[2]], file.read_bytes())
            case "POST", ["api", "login"]:
                self._stream(iter([self.server.log_in(str(self._body().get("token")))]))
            case _, ["api", *_] if not _same(
                self.headers.get("Authorization", ""), f"Bearer {self.server.key}"
            ):
                raise HttpStatusError(
                    HTTPStatus.UNAUTHORIZED, "This browser is not logged in. Open the newest link."
                )
            case "GET", ["api", "fleet"]:
                self._stream(self.server.fleet.updates())
            case method, ["api", "sessions", namespace, name, what] if name and namespace:
                if self.server.fleet.namespace not in (None, namespace):
                    raise HttpStatusError(
                        HTTPStatus.NOT_FOUND, f"This board does not show namespace {namespace}."
                    )
                if method == "POST":
                    body, cluster = self._body(), self.server.cluster
                    self._stream(
                        iter([api.act(cluster, fetch_session(cluster, name, namespace), what, body)])
                    )
                else:
                    cluster = self._cancellable_cluster()
                    self._stream(api.read(cluster, fetch_session(cluster, name, namespace), what))
            case _:
                raise HttpStatusError(HTTPStatus.NOT_FOUND, "There is no such page.")

    def _require_own_origin(self) -> None:
        """Checks Host against DNS rebinding, and Origin. Any port will do, since a tunnel may change it."""
        host = self.headers.get("Host", "")
        local = host.partition(":")[0] in ("127.0.0.1", "localhost")
        if not local or self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise HttpStatusError(HTTPStatus.FORBIDDEN, "The board answers only its own page.")

    def _cancellable_cluster(self) -> Cluster:
        """Returns a client whose requests are cancelled when the page closes this connection."""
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
            raise HttpStatusError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "That is too long to send.")
        with suppress(ValueError, RecursionError):
            if isinstance(body := json.loads(self.rfile.read(int(length))), dict):
                return body
        raise HttpStatusError(HTTPStatus.BAD_REQUEST, "The request is not a JSON object.")

    def _stream(self, messages: Iterator[Json]) -> None:
        """Sends each message as a line of JSON. If producing one fails, the error is the last line."""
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
