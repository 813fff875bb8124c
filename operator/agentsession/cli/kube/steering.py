"""Every change that the CLI and the board make to a session's spec.

Each is worked out from the session as it was read, and written on condition that it is still so. On a
conflict it is worked out again, which is why two people who send at once lose nothing.
"""

import random
import time
from collections.abc import Callable
from typing import NamedTuple

from agentsession.cli.errors import ApiError, CliError
from agentsession.cli.kube import gitops
from agentsession.cli.kube.cluster import SESSIONS, Cluster
from agentsession.cli.naming import nonce
from agentsession.domain.limits import MAX_MESSAGE, MAX_MESSAGES
from agentsession.domain.read_model.view import Json, has_ended, part, undelivered
from agentsession.domain.states import WorkspaceState

_OURS = "cli-"
_ATTEMPTS = 40


class Steered(NamedTuple):
    said: str
    warnings: tuple[str, ...] = ()


class Edit(NamedTuple):
    spec: Json
    said: str
    warning: str | None = None


def steer(cluster: Cluster, session: Json, decide: Callable[[Json], Edit]) -> Steered:
    path, name = SESSIONS.path_of(session), _name(session)
    for attempt in range(_ATTEMPTS):
        edit = decide(session)
        try:
            if edit.spec:
                revision = {"resourceVersion": session["metadata"]["resourceVersion"]}
                cluster.patch(path, {"metadata": revision, "spec": edit.spec})
        except ApiError as error:
            if error.status != 409:
                raise
            time.sleep(random.uniform(0, 0.02 * attempt))
            session = cluster.get(path)
            continue
        undone = [
            f"{tool} manages spec.{field} of {name}, and may undo this. Change it at the source too."
            for field in edit.spec
            if (tool := gitops.owner(session, field))
        ]
        return Steered(edit.said, tuple(filter(None, [edit.warning, *undone])))
    raise CliError(f"Session {name} keeps changing, so nothing was written. Try again.")


def send(session: Json, text: str, *, interrupt: bool = False) -> Edit:
    require_live(session)
    if not text.strip():
        raise CliError("The message is empty. Say what the agent should do.")
    if len(text) > MAX_MESSAGE:
        raise CliError(f"The message is longer than {MAX_MESSAGE:,} characters. Shorten it.")
    warning = _resting(session)
    if _request(session) and not interrupt and not any("answer" in each for each in undelivered(session)):
        warning = f"{_name(session)} waits for a permission, and reads this once that is answered."
    return Edit(_with_message(session, {"text": text, "interrupt": interrupt}), "message queued", warning)


def answer(session: Json, verdict: str, request_id: str | None) -> Edit:
    """Answers the request that the person saw, and no later one."""
    require_live(session)
    name, request = _name(session), _request(session)
    if not request:
        raise CliError(
            f"Session {name} asks for no permission. To tell it something, use `kubectl agent send`."
        )
    if request["id"] != request_id:
        raise CliError(f"Session {name} now asks for something else. Read it: `kubectl agent show {name}`.")
    if given := [each["answer"] for each in undelivered(session) if each.get("request") == request_id]:
        raise CliError(f"That request of {name} has been answered already: {given[0]}.")
    said = f"{'allowed' if verdict == 'allow' else 'denied'}: {request['title']}"
    return Edit(_with_message(session, {"request": request_id, "answer": verdict}), said, _resting(session))


def suspend(session: Json) -> Edit:
    require_live(session)
    return _into(session, "Suspended", "suspended")


def resume(session: Json) -> Edit:
    require_live(session)
    return _into(session, "Running", "resumed")


def kill(session: Json) -> Edit:
    return _into(session, "Killed", "killed")


def restore(session: Json) -> Edit:
    if not has_ended(session):
        raise CliError(
            f"Session {_name(session)} has not ended. If it is suspended, use `kubectl agent resume`."
        )
    state = {} if session["spec"].get("state") == "Running" else {"state": "Running"}
    warning = None
    if part(session, "workspace").get("state") == WorkspaceState.RECLAIMED:
        warning = (
            f"The workspace of {_name(session)} was reclaimed, so a new conversation starts from the task "
            "and the pushed branch."
        )
    return Edit(state | {"restores": session["spec"].get("restores", 0) + 1}, "restored", warning)


def require_live(session: Json) -> None:
    if has_ended(session):
        name = _name(session)
        raise CliError(f"Session {name} has ended. Reopen it first: `kubectl agent restore {name}`.")


def _into(session: Json, state: str, said: str) -> Edit:
    if session["spec"].get("state") == state:
        return Edit({}, f"unchanged: already {state.lower()}")
    return Edit({"state": state}, said)


def _with_message(session: Json, message: Json) -> Json:
    waiting = undelivered(session)
    if len(waiting) >= MAX_MESSAGES:
        raise CliError(
            f"Session {_name(session)} has {MAX_MESSAGES} unread messages. Let it read them first."
        )
    # A manifest's own messages stay while there is room: whoever applies it would only put them back.
    kept = [m for m in session["spec"].get("messages", ()) if m in waiting or not m["id"].startswith(_OURS)]
    kept = kept if len(kept) < MAX_MESSAGES else waiting
    return {"messages": [*kept, {"id": _OURS + nonce(12), **message}]}


def _resting(session: Json) -> str | None:
    state = session["spec"].get("state", "Running")
    return (
        None if state == "Running" else f"{_name(session)} is {state.lower()}, and reads this once resumed."
    )


def _request(session: Json) -> Json | None:
    return part(session, "activity").get("request")


def _name(session: Json) -> str:
    return str(session["metadata"]["name"])
