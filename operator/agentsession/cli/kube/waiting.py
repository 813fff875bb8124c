"""Waits until sessions are complete, have failed or need a person, for `wait` and `run --follow`."""

from collections.abc import Callable

from agentsession.cli.kube.cluster import SESSIONS, Cluster
from agentsession.cli.kube.watching import by_name, key, watch
from agentsession.cli.render.summary import summarize, summary_key
from agentsession.domain.read_model.view import Json, WaitResult, part

# The worst outcome comes first. Codes 1 and 2 are for failures of the command itself.
_EXIT_CODES: dict[str, int] = {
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


def wait_for_results(
    cluster: Cluster,
    sessions: list[Json],
    selector: str | None,
    timeout: float,
    on_change: Callable[[Json], None] = lambda _: None,
) -> list[Json]:
    """Returns each session's result once none is pending, or after the timeout."""
    results = {key(session): _result(session) for session in sessions}
    pending = {name for name, result in results.items() if result["outcome"] == WaitResult.PENDING}
    if not pending or not timeout:
        return list(results.values())
    namespaces = {session["metadata"]["namespace"] for session in sessions}
    path = SESSIONS.path(namespaces.pop() if len(namespaces) == 1 else None)
    query = by_name(sessions[0]["metadata"]["name"]) if len(sessions) == 1 else {"labelSelector": selector}
    for number, update in enumerate(watch(cluster, path, query, timeout, transform=_result)):
        present = {summary_key(each): each for each in update.present if summary_key(each) in results}
        # A session that is missing from the first list was deleted before the watch began.
        gone = {*update.gone} if number else results.keys() - present.keys()
        for name, result in (present | {name: results[name] | _DELETED for name in gone & pending}).items():
            results[name] = result
            (pending.add if result["outcome"] == WaitResult.PENDING else pending.discard)(name)
            on_change(result)
        if not pending:
            break
    return list(results.values())


def exit_code(results: list[Json]) -> int:
    """Returns the exit code of the worst outcome among the results."""
    outcomes = {result["outcome"] for result in results}
    return next(code for outcome, code in _EXIT_CODES.items() if outcome in outcomes)


def _result(session: Json) -> Json:
    return summarize(session) | {"summary": part(session, "result").get("summary")}
