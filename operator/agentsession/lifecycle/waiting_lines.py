"""Waiting lines for something scarce, such as a project's running slots or a branch."""

from bisect import bisect_left, insort
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from agentsession.decide.admission import Ticket, Want, admits
from agentsession.domain.names import Key

Name = TypeVar("Name", bound=Hashable)


@dataclass(slots=True)
class _Line:
    capacity: int
    holders: set[Key] = field(default_factory=set)
    waiting: list[Ticket] = field(default_factory=list)


class WaitingLines(Generic[Name]):
    """One line for each name. A session is in at most one of them, and is woken when its turn comes."""

    def __init__(self, wake: Callable[[Key], None]) -> None:
        self._wake = wake
        self._lines: dict[Name, _Line] = {}
        self._positions: dict[Key, tuple[Name, Ticket, Want]] = {}

    def blocker(self, name: Name, ticket: Ticket, capacity: int) -> Key | None:
        """Returns a session that is ahead of this one, or None if this one may go ahead.

        In a line with no capacity, a session is its own blocker.
        """
        line = self._lines.get(name) or _Line(capacity)
        line.capacity = capacity
        if admits(ticket, line.holders, line.waiting, capacity):
            return None
        return next(iter(line.holders), line.waiting[0].key if line.waiting else ticket.key)

    def set(self, name: Name, ticket: Ticket, want: Want, capacity: int) -> None:
        """Records that a session holds a place in this line, waits for one, or wants none."""
        if want == Want.NOTHING:
            self.leave(ticket.key)
        elif self._positions.get(ticket.key) != (name, ticket, want):
            earlier_line = self._remove(ticket.key)
            self._positions[ticket.key] = name, ticket, want
            line = self._lines.setdefault(name, _Line(capacity))
            line.capacity = capacity
            if want == Want.HOLDS:
                line.holders.add(ticket.key)
            else:
                insort(line.waiting, ticket)
            for each in {name, earlier_line}:
                self._wake_next(each)

    def leave(self, key: Key) -> None:
        self._wake_next(self._remove(key))

    def _remove(self, key: Key) -> Name | None:
        if key not in self._positions:
            return None
        name, ticket, want = self._positions.pop(key)
        line = self._lines[name]
        if want == Want.HOLDS:
            line.holders.remove(key)
        else:
            del line.waiting[bisect_left(line.waiting, ticket)]
        return name

    def _wake_next(self, name: Name | None) -> None:
        """Wakes the first in line if there is room. When that one takes its place, the next is woken."""
        if name is None:
            return
        line = self._lines[name]
        if line.waiting and len(line.holders) < line.capacity:
            self._wake(line.waiting[0].key)
        elif not (line.waiting or line.holders):
            del self._lines[name]
