"""Notices when the operator itself is cut off, and tells people once instead of once for each session."""

from collections.abc import Sequence
from datetime import datetime

from agentsession.background import CoalescingTask
from agentsession.decide.outage import cause_of_outage, is_outage
from agentsession.domain.names import Key
from agentsession.domain.text import digest
from agentsession.ports import Ports


class OutageDetector:
    def __init__(self, ports: Ports) -> None:
        self._ports, self._started_at = ports, ports.now()
        self._links: set[Key] = set()
        self._links_down: set[Key] = set()
        self._cut_off_since: datetime | None = None
        self._notified: set[str] = set()
        self._to_notify: set[str] = set()
        self._notifying = CoalescingTask("Notifying people of an outage", self._notify)

    def note_link(self, key: Key, *, expected: bool, down: bool) -> None:
        """Records whether a session should have a working link, and whether that link is down."""
        (self._links.add if expected else self._links.discard)(key)
        (self._links_down.add if expected and down else self._links_down.discard)(key)

    def is_outage(self) -> bool:
        now = self._ports.now()
        self._cut_off_since = (self._cut_off_since or now) if self._cause() else None
        if self._cut_off_since is None:
            self._notified.clear()
        return is_outage(self._started_at, self._cut_off_since, now)

    def notify_once(self, receivers: Sequence[str]) -> None:
        """During an outage, tells those receivers that have not been told. Projects may share receivers."""
        if self.is_outage() and self._cut_off_since:
            self._to_notify |= set(receivers) - self._notified
        if self._to_notify:
            self._notifying.request()

    def cancel(self) -> None:
        self._notifying.cancel()

    def _cause(self) -> str | None:
        return cause_of_outage(
            links=len(self._links),
            links_down=len(self._links_down),
            api_reachable=self._ports.store.reachable,
        )

    async def _notify(self) -> None:
        receivers, cause = sorted(self._to_notify), self._cause()
        if receivers and cause:
            text = f"{cause}. Agents keep working, and no session is given up.\nkubectl agent ls -A"
            notice_id = digest("outage", self._cut_off_since)
            await self._ports.notifier.notify(receivers, notice_id, "The operator can't see its agents", text)
            self._notified.update(receivers)
        self._to_notify.difference_update(receivers)
