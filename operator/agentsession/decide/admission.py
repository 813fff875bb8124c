"""Who gets a running slot, and who gets a branch: wakes first, then the oldest."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from agentsession.domain.names import Key
from agentsession.domain.resources.session import AgentSession
from agentsession.domain.resources.status import SessionStatus
from agentsession.domain.states import Reason


class Ticket(NamedTuple):
    """A place in a line. Lower goes first."""

    first_start: bool
    created_at: datetime
    key: Key


class Want(Enum):
    NOTHING = auto()
    WAITS = auto()
    HOLDS = auto()


def ticket(session: AgentSession, status: SessionStatus) -> Ticket:
    return Ticket(status.runtime.pod_uid is None, session.metadata.creation_timestamp, session.key)


def admits(candidate: Ticket, holders: Collection[Key], line: Sequence[Ticket], places: int) -> bool:
    """`line` is sorted, and may or may not have the candidate in it."""
    return candidate.key in holders or bisect_left(line, candidate) < places - len(holders)


def slot_want(status: SessionStatus, *, has_pod: bool) -> Want:
    """A pod that is still shutting down keeps its slot."""
    return _want(has_pod or not status.runtime.stopped, status, Reason.QUEUED)


def branch_want(status: SessionStatus) -> Want:
    return _want(status.holds_branch, status, Reason.AWAITING_BRANCH)


def _want(holds: bool, status: SessionStatus, waiting: Reason) -> Want:
    if holds:
        return Want.HOLDS
    return Want.WAITS if status.session and status.session.reason == waiting else Want.NOTHING
