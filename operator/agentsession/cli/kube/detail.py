"""Gathers all that `show` and the board's session page display: the summary, dependencies and history."""

from collections.abc import Iterator

from agentsession.cli.errors import HttpStatusError
from agentsession.cli.kube.cluster import EVENTS, SESSIONS, Cluster
from agentsession.cli.render.summary import summarize, task_text
from agentsession.domain.read_model.advice import advice
from agentsession.domain.read_model.steering import permission_request
from agentsession.domain.read_model.view import Json, desired_state, part, undelivered, view

_MOST_DEPENDENCIES = 100


def fetch_detail(cluster: Cluster, session: Json) -> Json:
    """Returns the summary, extended by what is too long for a list or takes further requests."""
    metadata, next_step = session["metadata"], advice(session)
    return summarize(session) | {
        "task": task_text(session),
        "state": desired_state(session),
        "advice": next_step.text,
        "commands": [
            f"kubectl agent {command.format(metadata['name'])} -n {metadata['namespace']}"
            for command in next_step.commands
        ],
        "request": permission_request(session),
        "checks": part(session, "pr").get("checks", []),
        "runtime": part(session, "runtime"),
        "workspace": part(session, "workspace"),
        "usage": part(session, "usage"),
        "summary": part(session, "result").get("summary"),
        "unread": [each.get("text") or each["answer"] for each in undelivered(session)],
        "dependencies": list(_dependency_tree(cluster, session)),
        "history": _history(cluster, session),
    }


def _dependency_tree(cluster: Cluster, session: Json) -> Iterator[Json]:
    """Yields the sessions that this one depends on, depth first. `prefix` holds the tree's drawn lines."""
    namespace = session["metadata"]["namespace"]
    visited: set[str] = set()

    def walk(parent: Json, ancestors: tuple[str, ...], prefix: str) -> Iterator[Json]:
        needed = parent["spec"].get("dependsOn", ())
        met = {each["name"] for each in parent.get("status", {}).get("dependencies", ())}
        for index, name in enumerate(needed, 1):
            last = index == len(needed)
            node = {"name": name, "prefix": prefix + ("└─ " if last else "├─ ")}
            node |= {"met": name in met, "lane": None}
            if name in ancestors:
                yield node | {"word": "cycle"}
            elif name in visited or len(visited) >= _MOST_DEPENDENCIES:
                yield node | {"word": "see above" if name in visited else "not followed"}
            elif found := cluster.find(SESSIONS.path(namespace, name)):
                visited.add(name)
                yield node | {"word": view(found).word, "lane": str(view(found).lane)}
                yield from walk(found, (*ancestors, name), prefix + ("   " if last else "│  "))
            else:
                yield node | {"word": "deleted" if name in met else "missing"}

    return walk(session, (session["metadata"]["name"],), "")


def _history(cluster: Cluster, session: Json) -> list[Json]:
    """Returns the session's Events, oldest first, or none if the user may not list them."""
    metadata = session["metadata"]
    try:
        selector = f"regarding.uid={metadata['uid']}"
        events = list(cluster.items(EVENTS.path(metadata["namespace"]), fieldSelector=selector))
    except HttpStatusError as error:
        if error.status != 403:
            raise
        return []
    entries = [
        {
            "time": event.get("eventTime") or event["metadata"]["creationTimestamp"],
            "reason": event.get("reason", ""),
            "note": event.get("note", ""),
            "warning": event.get("type") == "Warning",
        }
        for event in sorted(events, key=lambda event: int(event["metadata"]["resourceVersion"]))
    ]
    return sorted(entries, key=lambda entry: entry["time"])
