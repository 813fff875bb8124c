"""Lists and watches objects, and keeps going after closed watches, expired versions and outages."""

import json
import math
import time
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

from agentsession.cli.errors import ClusterUnreachableError, HttpStatusError
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.render.terminal import warn
from agentsession.domain.backoff import Backoff
from agentsession.domain.read_model.view import Json

_LONGEST_WATCH = 300
_RETRY = Backoff(0.25, 8)


class WatchUpdate(NamedTuple):
    present: list[Json]
    """The objects that were listed, added or changed."""
    gone: list[str]
    """The keys of the objects that were deleted."""


def key(item: Json) -> str:
    return f"{item['metadata'].get('namespace')}/{item['metadata']['name']}"


def by_name(name: str) -> Json:
    """Returns the query that limits a list or a watch to one object."""
    return {"fieldSelector": f"metadata.name={name}"}


def watch(
    cluster: Cluster,
    path: str,
    query: Json,
    timeout: float = math.inf,
    on_outage: Callable[[str], None] = warn,
    *,
    was_reachable: bool = False,
    transform: Callable[[Json], Json] = lambda item: item,
) -> Iterator[WatchUpdate]:
    """Yields all matching objects, even if there are none, and then each change until the timeout.

    An outage is reported once and retried. If the first request fails, the context is more likely wrong, so
    that error is raised, unless the caller knows that the cluster `was_reachable`.
    `transform` shrinks each object as it arrives, since thousands of whole ones take hundreds of MiB.
    """
    deadline = time.monotonic() + timeout
    known: set[str] = set()
    version, failures = "", 0
    if not was_reachable:
        version = yield from _list(cluster, path, query, known, transform)
    while (left := deadline - time.monotonic()) > 0:
        try:
            if not version:
                version = yield from _list(cluster, path, query, known, transform)
            failures = 0
            for kind, item in _events(cluster, path, query | {"resourceVersion": version}, left):
                version = item["metadata"].get("resourceVersion", "") if kind != "ERROR" else ""
                if kind == "DELETED":
                    known.discard(key(item))
                    yield WatchUpdate([], [key(item)])
                elif kind in ("ADDED", "MODIFIED"):
                    known.add(key(item))
                    yield WatchUpdate([transform(item)], [])
        except (ClusterUnreachableError, HttpStatusError) as error:
            expired = isinstance(error, HttpStatusError) and error.status == 410
            if isinstance(error, HttpStatusError) and not expired:
                raise
            if not expired and not failures and time.monotonic() < deadline:
                on_outage(f"{str(error).splitlines()[0]}. Trying again.")
            version, failures = "", failures + 1
            time.sleep(max(0, min(_RETRY.after(failures), deadline - time.monotonic())))


def _events(cluster: Cluster, path: str, query: Json, left: float) -> Iterator[tuple[str, Json]]:
    """Yields the type and the object of each event of one watch request."""
    seconds = math.ceil(min(left, _LONGEST_WATCH))
    # Without a timeout on our side too, a connection that died silently would block for ever.
    timeout = min(left, seconds + 30)
    for block in cluster.stream(
        path, timeout, watch=1, allowWatchBookmarks=1, timeoutSeconds=seconds, **query
    ):
        for event in map(json.loads, block.split("\n")[:-1]):
            yield event["type"], {"metadata": {}} | event["object"]


def _list(
    cluster: Cluster, path: str, query: Json, known: set[str], transform: Callable[[Json], Json]
) -> Generator[WatchUpdate, None, str]:
    """Yields one update with every object, refreshes `known`, and returns the version to watch from."""
    items: dict[str, Json] = {}
    for page in cluster.pages(path, **query):
        items |= {key(item): transform(item) for item in page["items"]}
    gone = sorted(known - items.keys())
    known.clear()
    known.update(items)
    yield WatchUpdate(list(items.values()), gone)
    return str(page["metadata"]["resourceVersion"])
