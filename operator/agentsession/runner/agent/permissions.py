"""Answers the agent's permission requests. A pending one is kept in the journal, so it outlives the pod."""

import asyncio
import secrets

from agentsession.domain.base import Json
from agentsession.domain.protocol.conversation import MAX_NOTE, PermissionRequest
from agentsession.domain.text import digest
from agentsession.runner.agent.rpc import WITHDRAWN
from agentsession.runner.state.journal import Question
from agentsession.runner.state.status import RunnerStatus

_KINDS = {"allow": ("allow_once", "allow_always"), "deny": ("reject_once", "reject_always")}


class Permissions:
    def __init__(self, status: RunnerStatus, *, ask: bool) -> None:
        self._status = status
        self._ask = ask
        self._one_at_a_time = asyncio.Lock()
        self.denial: Question | None = None
        """The latest request of this cycle, if a person has just denied it."""

    async def decide(self, request: Json) -> Json:
        """Returns the protocol's response to a request. In `ask` mode, this waits for a person."""
        answer: str | None = "allow"
        if self._ask:
            try:
                async with self._one_at_a_time:
                    answer = await self._ask_a_person(request)
            except asyncio.CancelledError:  # The protocol requires a response to a cancelled request too.
                answer = None
        options = {option["kind"]: option["optionId"] for option in reversed(request["options"])}
        chosen = [options[kind] for kind in _KINDS.get(answer or "", ()) if kind in options]
        return {
            "outcome": {"outcome": "selected", "optionId": chosen[0]} if chosen else {"outcome": "cancelled"}
        }

    async def wait_for_withdrawals(self) -> None:
        """Waits until withdrawn requests have been removed from the journal."""
        async with self._one_at_a_time:
            pass

    async def _ask_a_person(self, request: Json) -> str | None:
        """Returns "allow" or "deny", or None if the turn is over.

        A stored answer to the same request is used once.
        """
        status, journal = self._status, self._status.journal
        if not status.state.open_turn:
            return None
        number = status.state.open_turn.number
        title, fingerprint = _describe(request)
        earlier = status.state.open_turn.question
        is_new = not (earlier and earlier.answer and earlier.fingerprint == fingerprint)
        if is_new:
            asked = PermissionRequest(
                id=secrets.token_hex(5), title=status.transcript.sanitize(title, MAX_NOTE)
            )
            status.transcript.interject(f"permission request {asked.id}", title)
            question = Question(request=asked, fingerprint=fingerprint)
            journal.try_save(status.state.with_turn(question=question).replace(block=None))
            try:
                await status.until(lambda: status.state.request != asked)
            except asyncio.CancelledError as cancellation:
                # A withdrawn request is removed. It stays pending only if the agent's process has ended.
                if WITHDRAWN in cancellation.args and status.state.request == asked:
                    journal.try_save(status.state.with_turn(question=None))
                raise
        turn = status.state.turn
        if not turn or turn.number != number or not turn.question:
            return None
        status.transcript.interject(f"answer to {turn.question.request.id}", turn.question.answer or "")
        journal.try_save(status.state.with_turn(question=None))
        self.denial = turn.question if is_new and turn.question.answer == "deny" else None
        return turn.question.answer


def _describe(request: Json) -> tuple[str, str]:
    """Returns a title for people, and a fingerprint of the requested action."""
    subject = request.get("subject") or {}
    call = request.get("toolCall") or subject.get("toolCall") or {}
    given = call.get("rawInput") or {"command": subject.get("command")}
    # The description is left out, because the model phrases it differently each time.
    inputs = (
        sorted((k, v) for k, v in given.items() if k != "description") if isinstance(given, dict) else given
    )
    title = str(request.get("title") or call.get("title") or "An action that the agent did not name")
    command = given.get("command") if isinstance(given, dict) else None
    if isinstance(command, str):
        return title if command in title else f"{title}: {command}", digest(inputs, length=32)
    return title, digest(title, inputs, length=32)
