"""Decides who gets a running slot or a branch: sessions that have run before go first, then the oldest."""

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
    """A session's position in a waiting line. The lowest ticket goes first."""

    first_start: bool
    created_at: datetime
    key: Key


class Want(Enum):
    """Whether a session holds a slot or a branch, waits for it, or wants none."""

    NOTHING = auto()
    WAITS = auto()
    HOLDS = auto()


def ticket(session: AgentSession, status: SessionStatus) -> Ticket:
    return Ticket(status.runtime.pod_uid is None, session.metadata.creation_timestamp, session.key)


def admits(candidate: Ticket, holders: Collection[Key], line: Sequence[Ticket], capacity: int) -> bool:
    """Whether the candidate may go ahead. `line` is sorted, and need not include the candidate."""
    return candidate.key in holders or bisect_left(line, candidate) < capacity - len(holders)


def slot_want(status: SessionStatus, *, has_pod: bool) -> Want:
    """A session keeps its slot until its pod is gone, not just until that pod is told to stop."""
    return _want(has_pod or not status.runtime.stopped, status, Reason.QUEUED)


def branch_want(status: SessionStatus) -> Want:
    return _want(status.holds_branch, status, Reason.AWAITING_BRANCH)


def _want(holds: bool, status: SessionStatus, waiting: Reason) -> Want:
    if holds:
        return Want.HOLDS
    return Want.WAITS if status.session and status.session.reason == waiting else Want.NOTHING
