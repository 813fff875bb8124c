"""Waiting for sessions to settle, for `wait` and `run --follow`."""

from collections.abc import Callable

from agentsession.cli.kube.cluster import SESSIONS, Cluster
from agentsession.cli.kube.detail import key_of, summary
from agentsession.cli.kube.watching import key, named, watch
from agentsession.domain.read_model.view import Json, WaitResult, part

# Worst first. 1 and 2 are the command's own failures.
EXIT_CODES: dict[str, int] = {
    WaitResult.FAILED: 3,
    WaitResult.NEEDS_PERSON: 4,
    WaitResult.PENDING: 5,
    WaitResult.COMPLETE: 0,
}
_DELETED = {
    "word": "deleted",
    "outcome": str(WaitResult.FAILED),
    "message": "It was deleted before it was complete.",
}


def settle(
    cluster: Cluster,
    sessions: list[Json],
    selector: str | None,
    timeout: float,
    changed: Callable[[Json], None] = lambda _: None,
) -> list[Json]:
    """Each session's result, once none is pending or the time is up."""
    results = {key(session): _result(session) for session in sessions}
    pending = {name for name, result in results.items() if result["outcome"] == WaitResult.PENDING}
    if not pending or not timeout:
        return list(results.values())
    namespaces = {session["metadata"]["namespace"] for session in sessions}
    path = SESSIONS.path(namespaces.pop() if len(namespaces) == 1 else None)
    query = named(sessions[0]["metadata"]["name"]) if len(sessions) == 1 else {"labelSelector": selector}
    for number, changes in enumerate(watch(cluster, path, query, timeout, keep=_result)):
        present = {key_of(each): each for each in changes.present if key_of(each) in results}
        gone = {*changes.gone} if number else results.keys() - present.keys()
        for name, result in (present | {name: results[name] | _DELETED for name in gone & pending}).items():
            results[name] = result
            (pending.add if result["outcome"] == WaitResult.PENDING else pending.discard)(name)
            changed(result)
        if not pending:
            break
    return list(results.values())


def exit_code(results: list[Json]) -> int:
    outcomes = {result["outcome"] for result in results}
    return next(code for outcome, code in EXIT_CODES.items() if outcome in outcomes)


def in_words(result: Json) -> str:
    standing = f"{result['word']} ({result['reason']})"
    return "  ".join(filter(None, [standing, (result["pr"] or {}).get("url"), result["message"]]))


def _result(session: Json) -> Json:
    return summary(session) | {"summary": part(session, "result").get("summary")}
