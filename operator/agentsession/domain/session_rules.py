"""Rules that both `decide` and the read model apply. They take plain values, so the CLI imports no model."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agentsession.domain.states import ActivityState

COMPLETE = "Complete"
"""The type of the condition that pipelines wait for."""


class PendingMessage(NamedTuple):
    is_answer: bool
    interrupts: bool


def deliverable_slice(pending: Sequence[PendingMessage], activity: str | None) -> slice:
    """Returns which of the pending messages an agent with this activity can take in its next delivery."""
    for index, message in enumerate(pending):
        if message.is_answer:  # The agent waits for it, so it goes first and alone.
            return slice(index, index + 1)
    for index, message in enumerate(pending):
        if message.interrupts:  # Earlier messages go with it, to keep their order.
            return slice(index + 1)
    if activity == ActivityState.BLOCKED:  # Sent one at a time, each could cost another failed turn.
        return slice(None)
    is_busy = activity in (ActivityState.ACTIVE, ActivityState.WAITING_INPUT)
    return slice(0 if is_busy else 1)


def asks_for_restore(*, killed: bool, was_killed: bool, restores: int, handled_restores: int) -> bool:
    """Whether the spec asks to reopen an ended session: it has left `Killed`, or `restores` was raised."""
    return not killed and (was_killed or restores > handled_restores)


def has_complete_condition(conditions: Iterable[tuple[str, str]]) -> bool:
    """Whether `Complete` is true among these pairs of a condition's type and status."""
    return (COMPLETE, "True") in conditions
