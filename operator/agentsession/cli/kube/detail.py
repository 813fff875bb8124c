"""What `ls`, `show`, `wait` and the board say about one session, as plain JSON."""

from collections.abc import Iterator

from agentsession.cli.errors import ApiError
from agentsession.cli.kube.cluster import EVENTS, SESSIONS, Cluster
from agentsession.cli.render import terminal
from agentsession.domain.read_model.view import Json, Lane, Need, advice, escalated, part, undelivered, view
from agentsession.domain.states import PrState

COLOURS: dict[str, str] = {
    Lane.NEEDS_YOU: terminal.YELLOW,
    Lane.READY_TO_MERGE: terminal.GREEN,
    Lane.IN_REVIEW: terminal.CYAN,
    Lane.WORKING: terminal.BLUE,
    Lane.ENDED: terminal.DIM,
}
_LONGEST_CHAIN = 100


def summary(session: Json) -> Json:
    """A row, a card, and the result that `wait` prints."""
    metadata, spec, seen = session["metadata"], session["spec"], view(session)
    pr = part(session, "pr")
    return {
        "namespace": metadata["namespace"],
        "name": metadata["name"],
        "project": spec["project"],
        "task": task(session)[:200].lstrip().partition("\n")[0],
        "word": seen.word,
        "reason": seen.reason,
        "lane": str(seen.lane),
        "need": seen.need and str(seen.need),
        "outcome": str(seen.outcome),
        "ended": seen.ended,
        "message": _message(session, seen.need),
        "created": metadata["creationTimestamp"],
        "since": part(session, "session").get("since", metadata["creationTimestamp"]),
        "branch": part(session, "workspace").get("branch"),
        "pr": {key: pr.get(key) for key in ("number", "url", "state", "reason")} if "number" in pr else None,
        "costUSD": part(session, "usage").get("costUSD"),
        "dependsOn": spec.get("dependsOn", []),
    }


def key_of(card: Json) -> str:
    """The key of the session that was summed up."""
    return f"{card['namespace']}/{card['name']}"


def task(session: Json) -> str:
    issue, prompt = session["spec"].get("issue"), session["spec"].get("prompt")
    return "\n".join(filter(None, [prompt, issue and f"Issue {'#' * isinstance(issue, int)}{issue}"]))


def pull_request(pr: Json | None) -> str:
    if not pr:
        return "-"
    return f"#{pr['number']}" + ("" if pr["state"] == PrState.OPEN else f" {pr['state']}")


def cost(amount: str | None) -> str:
    return "-" if amount is None else f"${float(amount):.2f}"


def detail(cluster: Cluster, session: Json) -> Json:
    """The summary, and all that takes more room or more requests."""
    metadata, next_step = session["metadata"], advice(session)
    return summary(session) | {
        "task": task(session),
        "state": session["spec"].get("state", "Running"),
        "advice": next_step.text,
        "commands": [
            f"kubectl agent {command.format(metadata['name'])} -n {metadata['namespace']}"
            for command in next_step.commands
        ],
        "request": part(session, "activity").get("request"),
        "checks": part(session, "pr").get("checks", []),
        "runtime": part(session, "runtime"),
        "workspace": part(session, "workspace"),
        "usage": part(session, "usage"),
        "summary": part(session, "result").get("summary"),
        "unread": [each.get("text") or each["answer"] for each in undelivered(session)],
        "chain": list(_chain(cluster, session)),
        "history": _history(cluster, session),
    }


def _message(session: Json, need: Need | None) -> str | None:
    if need == Need.PERMISSION and (request := part(session, "activity").get("request")):
        return f"Asks to: {request['title']}"
    if need == Need.ESCALATED:
        return f"Escalated: {', '.join(escalated(session))}"
    if need == Need.UNSAVED_WORK:
        return f"Unsaved: {'; '.join(part(session, 'workspace').get('unsaved', ())) or 'not known'}"
    said: str | None = part(session, "session").get("message")
    return said or (
        part(session, "result").get("summary", "")[:300] or None if need == Need.NO_CHANGES else None
    )


def _chain(cluster: Cluster, session: Json) -> Iterator[Json]:
    """The sessions that it depends on, depth first, each with the lines that draw it as a tree."""
    namespace = session["metadata"]["namespace"]
    visited: set[str] = set()

    def below(parent: Json, ancestors: tuple[str, ...], stem: str) -> Iterator[Json]:
        needed = parent["spec"].get("dependsOn", ())
        met = {each["name"] for each in parent.get("status", {}).get("dependencies", ())}
        for index, name in enumerate(needed, 1):
            last = index == len(needed)
            link = {"name": name, "depth": len(ancestors), "stem": stem + ("└─ " if last else "├─ ")}
            link |= {"met": name in met, "lane": None}
            if name in ancestors:
                yield link | {"word": "cycle"}
            elif name in visited or len(visited) >= _LONGEST_CHAIN:
                yield link | {"word": "see above" if name in visited else "not followed"}
            elif found := cluster.find(SESSIONS.path(namespace, name)):
                visited.add(name)
                yield link | {"word": view(found).word, "lane": str(view(found).lane)}
                yield from below(found, (*ancestors, name), stem + ("   " if last else "│  "))
            else:
                yield link | {"word": "deleted" if name in met else "missing"}

    return below(session, (session["metadata"]["name"],), "")


def _history(cluster: Cluster, session: Json) -> list[Json]:
    metadata = session["metadata"]
    try:
        about = f"regarding.uid={metadata['uid']}"
        events = list(cluster.items(EVENTS.path(metadata["namespace"]), fieldSelector=about))
    except ApiError as error:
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
