"""Keeps a copy of some objects up to date, through closed watches, expired versions and outages."""

import json
import math
import time
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

from agentsession.cli.errors import ApiError, UnreachableError
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.render.terminal import warn
from agentsession.domain.read_model.view import Json

_LONGEST_WATCH = 300
_LONGEST_PAUSE = 8


class Changes(NamedTuple):
    present: list[Json]
    gone: list[str]
    """Their keys."""


def key(item: Json) -> str:
    return f"{item['metadata'].get('namespace')}/{item['metadata']['name']}"


def named(name: str) -> Json:
    return {"fieldSelector": f"metadata.name={name}"}


def watch(
    cluster: Cluster,
    path: str,
    query: Json,
    timeout: float = math.inf,
    trouble: Callable[[str], None] = warn,
    *,
    was_reachable: bool = False,
    keep: Callable[[Json], Json] = lambda item: item,
) -> Iterator[Changes]:
    """Yields everything there is, even if that is nothing, and then each change until the time is up.

    An outage is waited out, except at the start, where it more likely means a wrong context.
    `keep` cuts each present object down as it arrives, since thousands of whole ones take hundreds of MiB.
    """
    deadline = time.monotonic() + timeout
    known: set[str] = set()
    version, pause = "", 0.0
    if not was_reachable:
        version = yield from _list(cluster, path, query, known, keep)
    while (left := deadline - time.monotonic()) > 0:
        try:
            if not version:
                version = yield from _list(cluster, path, query, known, keep)
            pause = 0
            for kind, item in _events(cluster, path, query | {"resourceVersion": version}, left):
                version = item["metadata"].get("resourceVersion", "") if kind != "ERROR" else ""
                if kind == "DELETED":
                    known.discard(key(item))
                    yield Changes([], [key(item)])
                elif kind in ("ADDED", "MODIFIED"):
                    known.add(key(item))
                    yield Changes([keep(item)], [])
        except (UnreachableError, ApiError) as error:
            expired = isinstance(error, ApiError) and error.status == 410
            if isinstance(error, ApiError) and not expired:
                raise
            if not expired and not pause and time.monotonic() < deadline:
                trouble(f"{str(error).splitlines()[0]}. Trying again.")
            version, pause = "", min(pause * 2 or 0.25, _LONGEST_PAUSE)
            time.sleep(max(0, min(pause, deadline - time.monotonic())))


def _events(cluster: Cluster, path: str, query: Json, left: float) -> Iterator[tuple[str, Json]]:
    seconds = math.ceil(min(left, _LONGEST_WATCH))
    # Without a patience of our own, a connection that died silently would be waited on for ever.
    patience = min(left, seconds + 30)
    for block in cluster.stream(
        path, patience, watch=1, allowWatchBookmarks=1, timeoutSeconds=seconds, **query
    ):
        for event in map(json.loads, block.split("\n")[:-1]):
            yield event["type"], {"metadata": {}} | event["object"]


def _list(
    cluster: Cluster, path: str, query: Json, known: set[str], keep: Callable[[Json], Json]
) -> Generator[Changes, None, str]:
    """Returns the version to watch from."""
    items: dict[str, Json] = {}
    for page in cluster.pages(path, **query):
        items |= {key(item): keep(item) for item in page["items"]}
    gone = sorted(known - items.keys())
    known.clear()
    known.update(items)
    yield Changes(list(items.values()), gone)
    return str(page["metadata"]["resourceVersion"])
