"""Limits how many inspection pods run at once, so that a thousand sessions can end together."""

from collections.abc import Callable
from datetime import datetime

from agentsession.decide.admission import Ticket, Want
from agentsession.domain.names import Key
from agentsession.lifecycle.waiting_lines import WaitingLines

AT_ONCE = 50
"""Most sessions with an inspection pod in one namespace."""


class InspectionSlots:
    def __init__(self, wake: Callable[[Key], None], now: Callable[[], datetime]) -> None:
        self._lines, self._now = WaitingLines[str](wake), now
        self._tickets: dict[Key, Ticket] = {}

    def update(self, key: Key, *, wanted: bool, running: bool) -> bool:
        """Records whether a session wants or has an inspection pod, and returns whether it may start one.

        If it has to wait, it is woken when its turn comes.
        """
        if not (wanted or running):
            self._tickets.pop(key, None)
            self._lines.leave(key)
            return False
        ticket = self._tickets.setdefault(key, Ticket(False, self._now(), key))
        admitted = running or self._lines.blocker(key.namespace, ticket, AT_ONCE) is None
        self._lines.set(key.namespace, ticket, Want.HOLDS if admitted else Want.WAITS, AT_ONCE)
        return admitted
