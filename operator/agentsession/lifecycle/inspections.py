"""Keeps the end of a thousand sessions from asking the cluster for a thousand pods at once."""

from collections.abc import Callable
from datetime import datetime

from agentsession.decide.admission import Ticket, Want
from agentsession.domain.names import Key
from agentsession.lifecycle.roster import Lines

AT_ONCE = 50
"""In each namespace."""


class Inspections:
    def __init__(self, wake: Callable[[Key], None], now: Callable[[], datetime]) -> None:
        self._lines, self._now = Lines[str](wake), now
        self._tickets: dict[Key, Ticket] = {}
        self._turned_away: set[Key] = set()

    def admits(self, key: Key) -> bool:
        """If not, the key is woken when its turn comes."""
        ticket = self._ticket(key)
        admitted = self._lines.rival(key.namespace, ticket, AT_ONCE) is None
        self._lines.stand(key.namespace, ticket, Want.HOLDS if admitted else Want.WAITS, AT_ONCE)
        if not admitted:
            self._turned_away.add(key)
        return admitted

    def settle(self, key: Key, *, has_pod: bool) -> None:
        """After each pass. A key that did not ask in that pass gives up its place."""
        if has_pod:
            self._lines.stand(key.namespace, self._ticket(key), Want.HOLDS, AT_ONCE)
        elif key not in self._turned_away:
            self._tickets.pop(key, None)
            self._lines.leave(key)
        self._turned_away.discard(key)

    def _ticket(self, key: Key) -> Ticket:
        return self._tickets.setdefault(key, Ticket(False, self._now(), key))
