"""A small Kubernetes client with the requests that the verbs need. Objects are plain JSON."""

import json
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import NamedTuple
from urllib.parse import quote, urlencode

from agentsession.cli.errors import ClusterUnreachableError, HttpStatusError, RequestCancelledError
from agentsession.cli.kube.kubeconfig import default_namespace
from agentsession.cli.kube.proxy import KubectlProxy
from agentsession.domain.names import API_VERSION, GROUP
from agentsession.domain.read_model.view import Json

# It must not start with `kubectl`: Flux undoes whatever such a field manager has written.
FIELD_MANAGER = "agentsession-cli"
REQUEST_TIMEOUT = 120
_PAGE_SIZE = 500
_BLOCK_BYTES = 256 * 1024
_JSON = "application/json"
_MERGE_PATCH = "application/merge-patch+json"
_ONLY_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
# How the proxy's answer starts when a credential plugin has failed.
_NO_CREDENTIALS = "getting credentials: "


class ResourceType(NamedTuple):
    """Builds the API paths of one kind of object."""

    root: str
    plural: str

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        within = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        return f"{self.root}{within}/{self.plural}" + ("" if name is None else f"/{quote(name, safe='')}")

    def path_of(self, item: Json) -> str:
        return self.path(item["metadata"].get("namespace"), item["metadata"]["name"])


SESSIONS = ResourceType(f"/apis/{API_VERSION}", "agentsessions")
PROJECTS = ResourceType(f"/apis/{API_VERSION}", "agentprojects")
EVENTS = ResourceType("/apis/events.k8s.io/v1", "events")
PODS = ResourceType("/api/v1", "pods")
CLAIMS = ResourceType("/api/v1", "persistentvolumeclaims")
SECRETS = ResourceType("/api/v1", "secrets")
_ACCESS_REVIEWS = ResourceType("/apis/authorization.k8s.io/v1", "selfsubjectaccessreviews")


class Cluster:
    """Sends requests through the proxy. Threads may share it, since each request has its own connection."""

    def __init__(self, proxy: KubectlProxy, namespace: str | None = None) -> None:
        self.proxy = proxy
        self._namespace = namespace
        self._sockets: set[socket.socket] = set()
        self._cancelled = False

    @property
    def namespace(self) -> str:
        self._namespace = self._namespace or default_namespace(self.proxy.flags)
        return self._namespace

    def get(self, path: str, **query: object) -> Json:
        return self._call("GET", path, query)

    def find(self, path: str) -> Json | None:
        """Like `get`, but returns None if the object does not exist."""
        try:
            return self.get(path)
        except HttpStatusError as error:
            if error.status != 404:
                raise
            return None

    def pages(self, path: str, accept: str = _JSON, **query: object) -> Iterator[Json]:
        while True:
            yield (page := self._call("GET", path, query | {"limit": _PAGE_SIZE}, accept=accept))
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return

    def items(self, path: str, **query: object) -> Iterator[Json]:
        return (item for page in self.pages(path, _JSON, **query) for item in page["items"])

    def names(self, path: str) -> Iterator[str]:
        pages = self.pages(path, _ONLY_METADATA)  # In this format, an empty list has `items: null`.
        return (item["metadata"]["name"] for page in pages for item in page["items"] or ())

    def create(self, path: str, body: Json, *, dry_run: bool = False) -> Json:
        query = {"fieldManager": FIELD_MANAGER, "fieldValidation": "Strict", "dryRun": dry_run and "All"}
        return self._call("POST", path, query, body)

    def patch(self, path: str, changes: Json) -> Json:
        return self._call("PATCH", path, {"fieldManager": FIELD_MANAGER}, changes)

    def delete(self, path: str, preconditions: Json) -> None:
        self._call("DELETE", path, {}, {"preconditions": preconditions})

    def can_i(self, verb: str, resource: str, namespace: str, group: str = "") -> bool:
        """Asks the API server whether the user has this permission, like `kubectl auth can-i`."""
        resource, _, subresource = resource.partition("/")
        asked = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
        review = {"spec": {"resourceAttributes": asked | {"namespace": namespace}}}
        return bool(self.create(_ACCESS_REVIEWS.path(), review)["status"]["allowed"])

    def stream(self, path: str, timeout: float | None, **query: object) -> Iterator[str]:
        """Yields a log or a watch as it arrives, in blocks of whole lines.

        Only the last block may lack its line end. `timeout` limits each silence, not the whole stream.
        """
        with self._request("GET", path, query, None, timeout, "*/*") as response:
            unfinished = bytearray()
            while block := response.read1(_BLOCK_BYTES):
                lines, end, rest = block.rpartition(b"\n")
                if end:
                    yield (unfinished + lines + end).decode(errors="replace")
                    unfinished.clear()
                unfinished += rest
            if unfinished:
                yield unfinished.decode(errors="replace")

    def fork(self) -> "Cluster":
        """Returns a client on the same proxy, whose requests can be cancelled separately."""
        return Cluster(self.proxy, self._namespace)

    def cancel(self) -> None:
        """Makes every running and future request of this client raise RequestCancelledError."""
        self._cancelled = True
        for each in list(self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _call(
        self, method: str, path: str, query: Json, body: Json | None = None, accept: str = _JSON
    ) -> Json:
        with self._request(method, path, query, body, REQUEST_TIMEOUT, accept) as response:
            answer: Json = json.loads(response.read())
            return answer

    @contextmanager
    def _request(
        self, method: str, path: str, query: Json, body: Json | None, timeout: float | None, accept: str
    ) -> Iterator[HTTPResponse]:
        """Yields a successful response and raises on any other. A throttled request is retried."""
        target = f"{path}?{urlencode({key: value for key, value in query.items() if value})}"
        payload = b"" if body is None else json.dumps(body).encode()
        while True:
            with self._connection(timeout) as connection:
                # Without Accept-Encoding, the proxy asks the API server for gzip and unpacks it for us.
                connection.putrequest(method, target, skip_accept_encoding=True)
                connection.putheader("Accept", accept)
                connection.putheader("Content-Type", _MERGE_PATCH if method == "PATCH" else _JSON)
                connection.putheader("Content-Length", str(len(payload)))
                connection.endheaders(payload)
                with connection.getresponse() as response:
                    if response.status < 300:
                        yield response
                        return
                    retry_after = response.getheader("Retry-After", "")
                    if response.status != 429 or not retry_after.isdecimal():
                        raise _error_for(path, response.status, response.read().decode(errors="replace"))
            time.sleep(int(retry_after))

    @contextmanager
    def _connection(self, timeout: float | None) -> Iterator[HTTPConnection]:
        """Yields a new connection to the proxy, and translates what goes wrong on it into our errors."""
        connection = HTTPConnection("localhost")
        with socket.socket(socket.AF_UNIX) as unix:
            self._sockets.add(unix)
            try:
                unix.connect(self.proxy.socket_path())
                unix.settimeout(timeout)
                connection.sock = unix
                if not self._cancelled:
                    yield connection
            except (OSError, HTTPException, json.JSONDecodeError) as error:
                if not self._cancelled:
                    cause = "the connection was closed" if isinstance(error, HTTPException) else str(error)
                    raise _unreachable(cause) from error
            finally:
                self._sockets.discard(unix)
        if self._cancelled:
            raise RequestCancelledError


def _unreachable(cause: str) -> ClusterUnreachableError:
    return ClusterUnreachableError(
        f"The cluster did not answer: {cause}\nCheck `kubectl cluster-info` and --context."
    )


def _error_for(path: str, status: int, body: str) -> HttpStatusError | ClusterUnreachableError:
    """Turns a failed response into an error that names the next step."""
    try:
        message = json.loads(body)["message"]
    except (ValueError, KeyError, TypeError):
        message = " ".join(body.split())[:300] or f"HTTP {status}"
    if status >= 500 and message.startswith(_NO_CREDENTIALS):
        cause = message.removeprefix(_NO_CREDENTIALS)
        return ClusterUnreachableError(
            f"kubectl could not get your credentials: {cause}\nLog in again, or check --context."
        )
    if status >= 500:
        return _unreachable(message)
    if status == 401:
        message = "The cluster refused your credentials. Log in again, or check --context."
    elif status == 403 and " cannot " in message:
        message += "\nRun `kubectl agent doctor` to see which role to ask for."
    elif status == 404 and GROUP in path and GROUP not in message and "namespaces" not in message:
        message = "agentsession is not installed in this cluster. Install its Helm chart."
    return HttpStatusError(status, message)
