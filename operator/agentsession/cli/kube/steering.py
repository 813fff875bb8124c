"""Builds and writes every edit that the CLI and the board make to a session's spec.

An edit is built from the session as it was read, and written with that `resourceVersion` as a precondition.
After a conflict it is built again, so two people who send a message at once lose nothing.
"""

import random
import time
from collections.abc import Callable
from typing import NamedTuple

from agentsession.cli.errors import CliError, HttpStatusError
from agentsession.cli.kube import gitops
from agentsession.cli.kube.cluster import SESSIONS, Cluster
from agentsession.cli.naming import nonce
from agentsession.domain.limits import MAX_MESSAGE, MAX_MESSAGES
from agentsession.domain.read_model.steering import (
    DeliveryDelay,
    delivery_delay,
    is_workspace_reclaimed,
    permission_request,
    queued_answer,
)
from agentsession.domain.read_model.view import Json, desired_state, has_ended, undelivered

_ID_PREFIX = "cli-"
_ATTEMPTS = 40
_DELAY_WARNINGS = {
    DeliveryDelay.UNTIL_ANSWERED: "{name} is asking for permission, and reads this once that is answered.",
    DeliveryDelay.UNTIL_RESUMED: "{name} is {state}, and reads this once resumed.",
}


class SpecEdit(NamedTuple):
    """A merge patch for `spec`, and what to tell the user once it is written."""

    spec: Json
    confirmation: str
    warning: str | None = None


class EditResult(NamedTuple):
    confirmation: str
    warnings: tuple[str, ...] = ()


def write_edit(cluster: Cluster, session: Json, build: Callable[[Json], SpecEdit]) -> EditResult:
    """Writes the edit that `build` returns for the session, and retries after each conflict."""
    path, name = SESSIONS.path_of(session), _name(session)
    for attempt in range(_ATTEMPTS):
        edit = build(session)
        try:
            if edit.spec:
                precondition = {"resourceVersion": session["metadata"]["resourceVersion"]}
                cluster.patch(path, {"metadata": precondition, "spec": edit.spec})
        except HttpStatusError as error:
            if error.status != 409:
                raise
            time.sleep(random.uniform(0, 0.02 * attempt))
            session = cluster.get(path)
            continue
        gitops_warnings = [
            f"{tool} manages spec.{field} of {name}, and may undo this. Change it at the source too."
            for field in edit.spec
            if (tool := gitops.owner(session, field))
        ]
        return EditResult(edit.confirmation, tuple(filter(None, [edit.warning, *gitops_warnings])))
    raise CliError(f"Session {name} keeps changing, so nothing was written. Try again.")


def send(session: Json, text: str, *, interrupt: bool = False) -> SpecEdit:
    require_live(session)
    if not text.strip():
        raise CliError("The message is empty. Say what the agent should do.")
    if len(text) > MAX_MESSAGE:
        raise CliError(f"The message is longer than {MAX_MESSAGE:,} characters. Shorten it.")
    return _add_message(session, {"text": text, "interrupt": interrupt}, "message queued")


def answer(session: Json, verdict: str, request_id: str | None) -> SpecEdit:
    """Answers the permission request that the user saw, and never one that has replaced it."""
    require_live(session)
    name, request = _name(session), permission_request(session)
    if not request:
        raise CliError(
            f"Session {name} is not asking for permission. To send it a message, use `kubectl agent send`."
        )
    if request["id"] != request_id:
        raise CliError(f"Session {name} now asks for something else. Read it: `kubectl agent show {name}`.")
    if given := queued_answer(session, request["id"]):
        raise CliError(f"That request of {name} has been answered already: {given}.")
    confirmation = f"{'allowed' if verdict == 'allow' else 'denied'}: {request['title']}"
    return _add_message(session, {"request": request_id, "answer": verdict}, confirmation)


def suspend(session: Json) -> SpecEdit:
    require_live(session)
    return _set_state(session, "Suspended", "suspended")


def resume(session: Json) -> SpecEdit:
    require_live(session)
    return _set_state(session, "Running", "resumed")


def kill(session: Json) -> SpecEdit:
    return _set_state(session, "Killed", "killed")


def restore(session: Json) -> SpecEdit:
    if not has_ended(session):
        raise CliError(
            f"Session {_name(session)} has not ended. If it is suspended, use `kubectl agent resume`."
        )
    state = {} if desired_state(session) == "Running" else {"state": "Running"}
    warning = None
    if is_workspace_reclaimed(session):
        warning = (
            f"The workspace of {_name(session)} was reclaimed, so a new conversation starts from the task "
            "and the pushed branch."
        )
    return SpecEdit(state | {"restores": session["spec"].get("restores", 0) + 1}, "restored", warning)


def hold(session: Json) -> SpecEdit:
    require_live(session)
    return SpecEdit({"state": "Held"}, "held")


def release(session: Json, earlier_state: str, text: str | None) -> SpecEdit:
    """Ends a hold, unless someone else has changed the state, and sends the agent `text` in that write."""
    state = {"state": earlier_state} if desired_state(session) == "Held" else {}
    message = send(session, text).spec if text and not has_ended(session) else {}
    return SpecEdit(state | message, "released")


def require_live(session: Json) -> None:
    if has_ended(session):
        name = _name(session)
        raise CliError(f"Session {name} has ended. Reopen it first: `kubectl agent restore {name}`.")


def _set_state(session: Json, state: str, confirmation: str) -> SpecEdit:
    if desired_state(session) == state:
        return SpecEdit({}, f"unchanged: already {state.lower()}")
    return SpecEdit({"state": state}, confirmation)


def _add_message(session: Json, message: Json, confirmation: str) -> SpecEdit:
    """Appends the message to `spec.messages`, and drops the CLI's messages that have been delivered."""
    name, waiting = _name(session), undelivered(session)
    if len(waiting) >= MAX_MESSAGES:
        raise CliError(f"Session {name} has {MAX_MESSAGES} unread messages. Let it read them first.")
    # Delivered messages from a manifest stay while there is room, since the next apply would put them back.
    present = session["spec"].get("messages", ())
    kept = [each for each in present if each in waiting or not each["id"].startswith(_ID_PREFIX)]
    kept = kept if len(kept) < MAX_MESSAGES else waiting
    delay = delivery_delay(session, message)
    warning = delay and _DELAY_WARNINGS[delay].format(name=name, state=desired_state(session).lower())
    return SpecEdit({"messages": [*kept, {"id": _ID_PREFIX + nonce(12), **message}]}, confirmation, warning)


def _name(session: Json) -> str:
    return str(session["metadata"]["name"])
