"""Adds up what a project's sessions have spent today, including sessions that have since been deleted."""

from datetime import date
from decimal import Decimal

from agentsession.domain.resources.project import Spending
from agentsession.domain.resources.session import AgentSession

_ZERO = Decimal(0)


class DailySpending:
    def __init__(self, stored: Spending | None) -> None:
        self._day = stored.day if stored else date.min
        self._total = Decimal(stored.cost_usd if stored else 0)
        self._counted: dict[str, Decimal] = {}
        """Today's cost of each session, by UID, as far as it has been counted."""
        self._counted_sum = _ZERO

    def on(self, today: date) -> Decimal:
        if today != self._day:
            self._day, self._total, self._counted, self._counted_sum = today, _ZERO, {}, _ZERO
        return self._total

    def add(self, session: AgentSession, today: date) -> None:
        """Adds what the session has spent since it was last counted."""
        more = self._count(session, today)
        self._total += more

    def restore(self, session: AgentSession, today: date) -> None:
        """Counts a session that the operator finds when it starts.

        The total in the project's status may include that cost already, so the larger sum is kept.
        """
        self._count(session, today)
        self._total = max(self._total, self._counted_sum)

    def _count(self, session: AgentSession, today: date) -> Decimal:
        """Returns the part of the session's cost for today that had not been counted."""
        uid, usage = session.metadata.uid, session.status.usage
        self.on(today)
        if usage is None or usage.day != today or usage.day_cost_usd is None:
            return _ZERO
        counted = self._counted.get(uid, _ZERO)
        more = max(Decimal(usage.day_cost_usd) - counted, _ZERO)
        self._counted[uid] = counted + more
        self._counted_sum += more
        return more
