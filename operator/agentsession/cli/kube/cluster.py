"""The few Kubernetes requests that the verbs need, on plain JSON."""

import json
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from typing import NamedTuple
from urllib.parse import quote, urlencode

from agentsession.cli.errors import ApiError, CancelledError, UnreachableError
from agentsession.cli.kube.proxy import Kubectl
from agentsession.domain.names import API_VERSION, GROUP
from agentsession.domain.read_model.view import Json

# Not `kubectl-...`: Flux undoes whatever a manager of that name has written.
FIELD_MANAGER = "agentsession-cli"
_PAGE = 500
_JSON = "application/json"
TIMEOUT = 120
_BLOCK = 256 * 1024
_ONLY_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"


class Kind(NamedTuple):
    root: str
    plural: str

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        within = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        return f"{self.root}{within}/{self.plural}" + ("" if name is None else f"/{quote(name, safe='')}")

    def path_of(self, item: Json) -> str:
        return self.path(item["metadata"].get("namespace"), item["metadata"]["name"])


SESSIONS = Kind(f"/apis/{API_VERSION}", "agentsessions")
PROJECTS = Kind(f"/apis/{API_VERSION}", "agentprojects")
EVENTS = Kind("/apis/events.k8s.io/v1", "events")
PODS = Kind("/api/v1", "pods")
CLAIMS = Kind("/api/v1", "persistentvolumeclaims")
SECRETS = Kind("/api/v1", "secrets")
_ACCESS_REVIEWS = Kind("/apis/authorization.k8s.io/v1", "selfsubjectaccessreviews")


class Cluster:
    def __init__(self, kubectl: Kubectl, namespace: str | None = None) -> None:
        self.kubectl = kubectl
        self._namespace = namespace
        self._sockets: set[socket.socket] = set()
        self._cancelled = False

    @property
    def namespace(self) -> str:
        return self._namespace or self.kubectl.default_namespace

    def get(self, path: str, **query: object) -> Json:
        return self._call("GET", path, query)

    def find(self, path: str) -> Json | None:
        try:
            return self.get(path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def pages(self, path: str, accept: str = _JSON, **query: object) -> Iterator[Json]:
        while True:
            yield (page := self._call("GET", path, query | {"limit": _PAGE}, accept=accept))
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return

    def items(self, path: str, **query: object) -> Iterator[Json]:
        return (item for page in self.pages(path, _JSON, **query) for item in page["items"])

    def names(self, path: str) -> Iterator[str]:
        pages = self.pages(path, _ONLY_METADATA)  # In this form, an empty list is null.
        return (item["metadata"]["name"] for page in pages for item in page["items"] or ())

    def create(self, path: str, body: Json, *, dry_run: bool = False) -> Json:
        query = {"fieldManager": FIELD_MANAGER, "fieldValidation": "Strict", "dryRun": dry_run and "All"}
        return self._call("POST", path, query, body)

    def patch(self, path: str, changes: Json) -> Json:
        return self._call("PATCH", path, {"fieldManager": FIELD_MANAGER}, changes)

    def delete(self, path: str, preconditions: Json) -> None:
        self._call("DELETE", path, {}, {"preconditions": preconditions})

    def may(self, verb: str, resource: str, namespace: str, group: str = "") -> bool:
        resource, _, subresource = resource.partition("/")
        asked = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
        review = {"spec": {"resourceAttributes": asked | {"namespace": namespace}}}
        return bool(self.create(_ACCESS_REVIEWS.path(), review)["status"]["allowed"])

    def stream(self, path: str, patience: float | None, **query: object) -> Iterator[str]:
        """A log or a watch as it arrives, in blocks of whole lines. Only the last may lack its end."""
        with self._request("GET", path, query, None, patience, "*/*") as response:
            unfinished = bytearray()
            while block := response.read1(_BLOCK):
                lines, end, rest = block.rpartition(b"\n")
                if end:
                    yield (unfinished + lines + end).decode(errors="replace")
                    unfinished.clear()
                unfinished += rest
            if unfinished:
                yield unfinished.decode(errors="replace")

    def fork(self) -> "Cluster":
        """The same connection, with requests that can be cancelled apart from this one's."""
        return Cluster(self.kubectl, self._namespace)

    def cancel(self) -> None:
        """Makes every request, under way or to come, raise CancelledError."""
        self._cancelled = True
        for each in list(self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _call(
        self, method: str, path: str, query: Json, body: Json | None = None, accept: str = _JSON
    ) -> Json:
        with self._request(method, path, query, body, TIMEOUT, accept) as response:
            answer: Json = json.loads(response.read())
            return answer

    @contextmanager
    def _request(
        self, method: str, path: str, query: Json, body: Json | None, timeout: float | None, accept: str
    ) -> Iterator[BufferedReader]:
        """HTTP/1.0 to our own proxy is a few lines. Importing http.client would take a sixth of `ls`."""
        target = f"{path}?{urlencode({key: value for key, value in query.items() if value})}"
        media = "application/merge-patch+json" if method == "PATCH" else _JSON
        payload = "" if body is None else json.dumps(body)
        head = (
            f"Host: localhost\r\nAccept: {accept}\r\nContent-Type: {media}\r\nContent-Length: {len(payload)}"
        )
        while True:
            with self._connection(timeout) as link, link.makefile("rb") as response:
                link.sendall(f"{method} {target} HTTP/1.0\r\n{head}\r\n\r\n{payload}".encode("ascii"))
                if not (first := response.readline()):
                    raise ConnectionError("the connection was closed")
                status = int(first.split()[1])
                headers = dict(line.split(b":", 1) for line in iter(lambda: response.readline().strip(), b""))
                if status < 300:
                    yield response
                    return
                pause = headers.get(b"Retry-After", b"").strip()
                if status != 429 or not pause.isdigit():
                    raise _refusal(path, status, response.read().decode(errors="replace"))
            time.sleep(int(pause))

    @contextmanager
    def _connection(self, timeout: float | None) -> Iterator[socket.socket]:
        with socket.socket(socket.AF_UNIX) as link:
            self._sockets.add(link)
            try:
                link.connect(self.kubectl.socket)
                link.settimeout(timeout)
                if self._cancelled:
                    raise CancelledError
                yield link
            except (OSError, json.JSONDecodeError) as error:
                if not self._cancelled:
                    raise _unreachable(str(error)) from error
            finally:
                self._sockets.discard(link)
        if self._cancelled:
            raise CancelledError


def _unreachable(cause: str) -> UnreachableError:
    return UnreachableError(
        f"The cluster did not answer: {cause}\nCheck `kubectl cluster-info` and --context."
    )


def _refusal(path: str, status: int, body: str) -> ApiError | UnreachableError:
    try:
        message = json.loads(body)["message"]
    except (ValueError, KeyError, TypeError):
        message = " ".join(body.split())[:300] or f"HTTP {status}"
    if status >= 500:
        return _unreachable(message)
    if status == 401:
        return ApiError(status, "The cluster refused your credentials. Log in again, or check --context.")
    if status == 403 and " cannot " in message:
        return ApiError(status, f"{message}\n`kubectl agent doctor` names the role to ask for.")
    if status == 404 and GROUP in path and GROUP not in message and "namespaces" not in message:
        return ApiError(status, "agentsession is not installed in this cluster. Install its Helm chart.")
    return ApiError(status, message)
