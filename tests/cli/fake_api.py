"""A fake API server with what the CLI needs: lists, watches, merge patches, conflicts, logs and errors."""

import json
import threading
import uuid
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime
from functools import reduce
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import ThreadingUnixStreamServer
from urllib.parse import parse_qsl, urlsplit

from tests.cluster.harness.objects import merged

# A server may be reached under a path, as Rancher's are.
PATH_PREFIX = "/k8s/clusters/one"


class FakeStatusError(Exception):
    """Ends a request with a status and a message."""


class FakeApi:
    def __init__(self, socket_path):
        self.objects, self.changes, self.logs = {}, [], {}
        self.forbidden = set()  # (verb, resource)
        self.fixed = {
            "/version": {"gitVersion": "v1.34.0"},
            "/apis/agentsession.dev/v1alpha1": {"resources": []},
        }
        self.failures = []  # (status, message), each for one request
        self.requests = []  # (method, path)
        self.last_headers = None
        self.cuts_logs = False  # Whether a log's connection breaks before its end.
        self.operator = lambda plural, item: None  # Called after each write by a client.
        self.watches = self.followed = self.watch_epoch = 0
        self.lock = threading.Condition()
        self.socket = str(socket_path)
        self._servers = [
            ThreadingUnixStreamServer(self.socket, Handler),
            ThreadingHTTPServer(("127.0.0.1", 0), Handler),
        ]
        self.url = f"http://127.0.0.1:{self._servers[1].server_port}"
        for server in self._servers:
            self._serve(server)

    def serve_tls(self, context):
        """Also listens with TLS, and returns that URL. kubectl sends credentials only is_finished TLS."""
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        self._servers.append(server)
        self._serve(server)
        return f"https://127.0.0.1:{server.server_port}"

    def _serve(self, server):
        server.api, server.daemon_threads = self, True
        server.socket.listen(128)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.expire_watches()
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def put(self, plural, *items):
        with self.lock:
            for item in map(deepcopy, items):
                metadata = item["metadata"]
                metadata.setdefault("uid", str(uuid.uuid4()))
                metadata.setdefault("creationTimestamp", f"{datetime.now(UTC):%FT%TZ}")
                metadata["resourceVersion"] = str(len(self.changes) + 1)
                self.objects[plural, metadata.get("namespace"), metadata["name"]] = item
                self.changes.append(("MODIFIED", plural, item))
            self.lock.notify_all()
            return item

    def add(self, *sessions):
        self.put("agentsessions", *sessions)

    def get(self, name, plural="agentsessions", namespace="demo"):
        return self.objects.get((plural, namespace, name))

    def all(self, plural="agentsessions"):
        return [item for (kind, *_), item in self.objects.items() if kind == plural]

    def change(self, name, changes, plural="agentsessions"):
        with self.lock:
            self.put(plural, merged(self.get(name, plural), changes))

    def remove(self, name, plural="agentsessions", namespace="demo"):
        with self.lock:
            item = self.objects.pop((plural, namespace, name))
            version = {"metadata": {"resourceVersion": str(len(self.changes) + 1)}}
            self.changes.append(("DELETED", plural, merged(item, version)))
            self.lock.notify_all()

    def log(self, pod, container, text):
        with self.lock:
            self.logs[pod, container] = self.logs.get((pod, container), "") + text
            self.lock.notify_all()

    def expire_watches(self):
        with self.lock:
            self.watch_epoch += 1
            self.lock.notify_all()

    def until(self, predicate):
        with self.lock:
            assert self.lock.wait_for(predicate, 60)


def matches(item, query):
    labels = item["metadata"].get("labels", {})
    by_label = (term.split("=") for term in query.get("labelSelector", "").split(",") if term)
    by_field = (term.split("=") for term in query.get("fieldSelector", "").split(",") if term)
    return all(labels.get(key) == value for key, value in by_label) and all(
        reduce(lambda part, field: part.get(field, {}), path.split("."), item) == value
        for path, value in by_field
    )


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.api, url = self.server.api, urlsplit(self.path)
        self.query = dict(parse_qsl(url.query))
        self.body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.api.requests.append((self.command, url.path))
        self.api.last_headers = self.headers
        with suppress(ConnectionError):
            try:
                answer = self.route(url.path.removeprefix(PATH_PREFIX))
            except FakeStatusError as error:
                self.start(error.args[0], {"message": error.args[1]})
            else:
                if answer is not None:
                    self.start(200, answer)

    do_POST = do_PATCH = do_DELETE = do_GET  # noqa: N815

    def start(self, status, answer=None):
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(b"" if answer is None else json.dumps(answer).encode())

    def route(self, path):
        api = self.api
        if api.failures:
            raise FakeStatusError(*api.failures.pop(0))
        if path in api.fixed:
            return api.fixed[path]
        parts = path.split("/")[3 if path.startswith("/api/") else 4 :]
        if not parts:
            raise FakeStatusError(404, "404 page not found")
        namespace, parts = (parts[1], parts[2:]) if len(parts) > 2 else (None, parts)
        plural, name, log = [*parts, None, None][:3]
        verb = {"GET": "get" if name else "list", "POST": "create"}.get(self.command, self.command.lower())
        if (verb, plural) in api.forbidden:
            raise FakeStatusError(
                403, f'{plural} is forbidden: User "viewer" cannot {verb} resource "{plural}"'
            )
        if name and not api.get(name, plural, namespace):
            raise FakeStatusError(404, f'{plural}.agentsession.dev "{name}" not found')
        if log and api.cuts_logs:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n6\r\nfirst\n\r\n")
            return None
        if log:
            return self.stream_log(name)
        if "watch" in self.query:
            return self.watch(plural, namespace)
        with api.lock:
            return getattr(self, f"on_{verb}")(plural, namespace, name)

    def on_get(self, plural, namespace, name):
        return self.api.get(name, plural, namespace)

    def on_list(self, plural, namespace, _):
        found = sorted((key, item) for key, item in self.api.objects.items() if key[0] == plural)
        items = [item for key, item in found if namespace in (None, key[1]) and matches(item, self.query)]
        start = int(self.query.get("continue", 0))
        end = start + int(self.query["limit"])
        metadata = {"resourceVersion": str(len(self.api.changes)), "continue": str(end) * (end < len(items))}
        empty = None if "PartialObjectMetadataList" in self.headers["Accept"] else []
        return {"metadata": metadata, "items": items[start:end] or empty}

    def on_create(self, plural, namespace, _):
        if plural == "selfsubjectaccessreviews":
            asked = self.body["spec"]["resourceAttributes"]
            resource = f"{asked['resource']}/{asked['subresource']}".rstrip("/")
            return {"status": {"allowed": (asked["verb"], resource) not in self.api.forbidden}}
        item = merged(self.body, {"metadata": {"namespace": namespace, "generation": 1}})
        if self.api.get(item["metadata"]["name"], plural, namespace):
            raise FakeStatusError(409, "already exists")
        return item if "dryRun" in self.query else self.write(plural, item)

    def on_patch(self, plural, namespace, name):
        before = self.api.get(name, plural, namespace)
        self.require(before, self.body.get("metadata", {}))
        after = deepcopy(merged(before, self.body))
        if after.get("spec") != before.get("spec"):
            after["metadata"]["generation"] += 1
        return self.write(plural, after)

    def on_delete(self, plural, namespace, name):
        self.require(self.api.get(name, plural, namespace), self.body["preconditions"])
        self.api.remove(name, plural, namespace)
        return {}

    def require(self, item, conditions):
        if any(
            conditions.get(f, item["metadata"][f]) != item["metadata"][f] for f in ("uid", "resourceVersion")
        ):
            raise FakeStatusError(409, "the object has been modified")

    def write(self, plural, item):
        stored = self.api.put(plural, item)
        self.api.operator(plural, stored)
        return stored

    def watch(self, plural, namespace):
        api, seen = self.api, int(self.query["resourceVersion"])
        self.start(200)
        with api.lock:
            watch_epoch, api.watches = api.watch_epoch, api.watches + 1
            api.lock.notify_all()
        while True:
            with api.lock:
                api.lock.wait_for(lambda seen=seen: len(api.changes) > seen or api.watch_epoch != watch_epoch)
                new_changes, seen = api.changes[seen:], len(api.changes)
            if api.watch_epoch != watch_epoch:
                self.wfile.write(b'{"type": "ERROR", "object": {"code": 410}}\n')
                return
            for kind, of, item in new_changes:
                if (
                    of == plural
                    and namespace in (None, item["metadata"]["namespace"])
                    and matches(item, self.query)
                ):
                    self.wfile.write(json.dumps({"type": kind, "object": item}).encode() + b"\n")

    def stream_log(self, pod):
        api, key, sent = self.api, (pod, self.query["container"]), 0
        uid, watch_epoch = api.get(pod, "pods")["metadata"]["uid"], api.watch_epoch

        def is_finished():
            current = api.get(pod, "pods")
            return (
                "follow" not in self.query
                or not current
                or current["metadata"]["uid"] != uid
                or api.watch_epoch != watch_epoch
            )

        self.start(200)
        with api.lock:
            api.followed += "follow" in self.query
            api.lock.notify_all()
        while True:
            with api.lock:
                api.lock.wait_for(lambda sent=sent: is_finished() or len(api.logs.get(key, "")) > sent)
                if sent and is_finished():
                    return
                text, last = api.logs.get(key, ""), is_finished()
            lines = text[sent:].splitlines(keepends=True)
            self.wfile.write("".join(lines[-int(self.query.get("tailLines", 0)) :]).encode())
            sent = len(text)
            if last:
                return
