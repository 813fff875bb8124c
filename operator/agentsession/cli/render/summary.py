"""Summarizes a session for `ls`, `show`, `wait` and the board's cards."""

from agentsession.cli.render import terminal
from agentsession.domain.read_model.steering import permission_request
from agentsession.domain.read_model.view import Json, Lane, Need, escalated, part, view
from agentsession.domain.states import PrState

LANE_COLOURS: dict[str, str] = {
    Lane.NEEDS_YOU: terminal.YELLOW,
    Lane.READY_TO_MERGE: terminal.GREEN,
    Lane.IN_REVIEW: terminal.CYAN,
    Lane.WORKING: terminal.BLUE,
    Lane.ENDED: terminal.DIM,
}


def summarize(session: Json) -> Json:
    """Returns the facts for a row of `ls` or a card on the board. `wait -o json` prints these keys."""
    metadata, spec, viewed = session["metadata"], session["spec"], view(session)
    pr = part(session, "pr")
    return {
        "namespace": metadata["namespace"],
        "name": metadata["name"],
        "project": spec["project"],
        "task": task_text(session)[:200].lstrip().partition("\n")[0],
        "word": viewed.word,
        "reason": viewed.reason,
        "lane": str(viewed.lane),
        "need": viewed.need and str(viewed.need),
        "outcome": str(viewed.outcome),
        "ended": viewed.ended,
        "message": _message(session, viewed.need),
        "created": metadata["creationTimestamp"],
        "since": part(session, "session").get("since", metadata["creationTimestamp"]),
        "branch": part(session, "workspace").get("branch"),
        "pr": {key: pr.get(key) for key in ("number", "url", "state", "reason")} if "number" in pr else None,
        "costUSD": part(session, "usage").get("costUSD"),
        "dependsOn": spec.get("dependsOn", []),
    }


def summary_key(summary: Json) -> str:
    """Returns the key under which a watch knows the summary's session."""
    return f"{summary['namespace']}/{summary['name']}"


def task_text(session: Json) -> str:
    issue, prompt = session["spec"].get("issue"), session["spec"].get("prompt")
    return "\n".join(filter(None, [prompt, issue and f"Issue {'#' * isinstance(issue, int)}{issue}"]))


def format_pull_request(pr: Json | None) -> str:
    if not pr:
        return "-"
    return f"#{pr['number']}" + ("" if pr["state"] == PrState.OPEN else f" {pr['state']}")


def format_cost(amount: str | None) -> str:
    return "-" if amount is None else f"${float(amount):.2f}"


def status_line(summary: Json) -> str:
    """Returns the display word, the reason, the pull request's address and the message as one line."""
    status = f"{summary['word']} ({summary['reason']})"
    return "  ".join(filter(None, [status, (summary["pr"] or {}).get("url"), summary["message"]]))


def _message(session: Json, need: Need | None) -> str | None:
    """Says in a line why the session is in its state, or what it needs from a person."""
    if need == Need.PERMISSION and (request := permission_request(session)):
        return f"Asks to: {request['title']}"
    if need == Need.ESCALATED:
        return f"Escalated: {', '.join(escalated(session))}"
    if need == Need.UNSAVED_WORK:
        return f"Unsaved: {'; '.join(part(session, 'workspace').get('unsaved', ())) or 'not known'}"
    message: str | None = part(session, "session").get("message")
    if not message and need == Need.NO_CHANGES:
        message = part(session, "result").get("summary", "")[:300]
    return message or None
