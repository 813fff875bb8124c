"""A fake Kubernetes API server, with just enough behaviour to run the real kopf and the real process."""

import asyncio
import json
from base64 import b64encode
from dataclasses import dataclass
from itertools import count

from aiohttp import web

from agentsession.domain.names import API_VERSION

KINDS = {
    "v1": {"namespaces": "Namespace", "pods": "Pod", "persistentvolumeclaims": "PersistentVolumeClaim"},
    "apiextensions.k8s.io/v1": {"customresourcedefinitions": "CustomResourceDefinition"},
    "coordination.k8s.io/v1": {"leases": "Lease"},
    API_VERSION: {"agentsessions": "AgentSession", "agentprojects": "AgentProject"},
}
PAGE_SIZE = 2
EXPIRED = {"type": "ERROR", "object": {"code": 410}}


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


@dataclass(frozen=True)
class Request:
    verb: str
    plural: str
    namespace: str
    selector: str

    def selects(self, plural, body):
        metadata = body["metadata"]
        fields = {f"metadata.name={metadata['name']}", *map("=".join, metadata.get("labels", {}).items())}
        in_scope = plural == self.plural and self.namespace in ("", metadata["namespace"])
        return in_scope and self.selector in {"", *fields}


class ApiServer:
    def __init__(self):
        self.url, self.objects, self.requests = "", {}, []
        self.is_down = False
        """While this is true, each request's connection is dropped."""
        self.forbidden = set()
        """The pairs of a verb and a plural that get a 403."""
        self.watches = {}
        """The request of each open watch, by its queue of events."""
        self._history, self._uids = [], count()

    def put(self, plural, body):
        """Creates or replaces an object. A new one gets a new UID."""
        key = plural, body["metadata"]["namespace"], body["metadata"]["name"]
        old = self.objects.get(key)
        uid = old["metadata"]["uid"] if old else f"uid-{next(self._uids)}"
        self.objects[key] = self._publish(plural, "MODIFIED" if old else "ADDED", body, uid=uid)
        return self.objects[key]

    def delete(self, plural, namespace, name):
        self._publish(plural, "DELETED", self.objects.pop((plural, namespace, name)))

    def end_watches(self, last_event=None):
        """Ends every open watch. With `EXPIRED` as the last event, the client has to list again."""
        for queue in self.watches:
            queue.put_nowait(last_event)
            queue.put_nowait(None)
        self.watches.clear()

    def _publish(self, plural, event_type, body, **metadata):
        version = str(len(self._history) + 1)
        body = body | {"metadata": body["metadata"] | metadata | {"resourceVersion": version}}
        self._history.append((plural, event := {"type": event_type, "object": body}))
        for queue, request in self.watches.items():
            if request.selects(plural, body):
                queue.put_nowait(event)
        return body

    def application(self):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._serve)
        return app

    async def _serve(self, http):
        if self.is_down:
            http.transport.abort()
            return web.Response()
        root, *parts = http.path.strip("/").split("/")
        length = 1 if root == "api" else 2
        if not (rest := parts[length:]):
            return web.json_response(_discovery("/".join(parts)))
        is_namespaced = rest[0] == "namespaces" and len(rest) > 2
        namespace, plural, name, *_ = (*(rest[1:] if is_namespaced else ("", *rest)), "")
        read = "get" if name else "watch" if "watch" in http.query else "list"
        selector = http.query.get("fieldSelector") or http.query.get("labelSelector", "")
        request = Request(read if http.method == "GET" else http.method.lower(), plural, namespace, selector)
        self.requests.append(request)
        if (request.verb, plural) in self.forbidden:
            return web.json_response({}, status=403)
        match request.verb:
            case "list":
                return self._list(request, int(http.query.get("continue", 0)))
            case "watch":
                return await self._watch(request, http)
            case "post" | "put":
                return self._write(request, await http.json())
        found = self.objects.get((plural, namespace, name))
        return web.json_response(found or {}, status=200 if found else 404)

    def _write(self, request, body):
        body["metadata"]["namespace"] = request.namespace
        if strings := body.pop("stringData", None):
            body["data"] = {name: b64encode(text.encode()).decode() for name, text in strings.items()}
        return web.json_response(self.put(request.plural, body))

    def _list(self, request, start):
        items = [body for (plural, *_), body in self.objects.items() if request.selects(plural, body)]
        end = start + PAGE_SIZE
        metadata = {"resourceVersion": str(len(self._history)), "continue": str(end) if items[end:] else ""}
        return web.json_response({"metadata": metadata, "items": items[start:end]})

    async def _watch(self, request, http):
        queue, response = asyncio.Queue(), web.StreamResponse()
        for plural, event in self._history[int(http.query["resourceVersion"]) :]:
            if request.selects(plural, event["object"]):
                queue.put_nowait(event)
        self.watches[queue] = request
        try:
            await response.prepare(http)
            while event := await queue.get():
                await response.write(json.dumps(event).encode() + b"\n")
        finally:
            self.watches.pop(queue, None)
        return response


def _discovery(group_version):
    if group_version:
        verbs = ["get", "list", "watch", "patch"]
        resources = [
            {"name": plural, "kind": kind, "singularName": "", "namespaced": True, "verbs": verbs}
            for plural, kind in KINDS[group_version].items()
        ]
        return {"resources": resources}
    groups = [
        {"name": name, "versions": [{"version": version}], "preferredVersion": {"version": version}}
        for name, version in (each.split("/") for each in KINDS if "/" in each)
    ]
    return {"versions": ["v1"], "groups": groups}
