"""What a project's sessions have spent today, deleted ones too."""

from datetime import date
from decimal import Decimal

from agentsession.domain.resources.project import Spending
from agentsession.domain.resources.status import Usage


class Tally:
    def __init__(self, stored: Spending | None) -> None:
        self._day = stored.day if stored else date.min
        self._total = Decimal(stored.cost_usd if stored else 0)
        self._counted: dict[str, Decimal] = {}
        self._counted_sum = Decimal(0)

    def on(self, today: date) -> Decimal:
        if today != self._day:
            self._day, self._total, self._counted, self._counted_sum = today, Decimal(0), {}, Decimal(0)
        return self._total

    def count(self, uid: str, usage: Usage | None, today: date, *, is_new: bool) -> None:
        """A cost that a restarted operator finds is not new: the stored total may have it already."""
        if usage is None or usage.day != today or usage.day_cost_usd is None:
            return
        total = self.on(today)
        more = max(Decimal(usage.day_cost_usd) - self._counted.get(uid, 0), Decimal(0))
        self._counted[uid] = self._counted.get(uid, 0) + more
        self._counted_sum += more
        self._total = max(total + more if is_new else total, self._counted_sum)
