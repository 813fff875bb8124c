"""Watches for the operator's own blindness, and tells people of it once instead of once for each session."""

from collections.abc import Sequence
from datetime import datetime

from agentsession.decide.outage import cause_of_blindness, is_blind
from agentsession.domain.names import Key
from agentsession.domain.text import digest
from agentsession.lifecycle.chore import Chore
from agentsession.ports import Ports


class Vigil:
    def __init__(self, ports: Ports) -> None:
        self._ports, self._started_at = ports, ports.now()
        self._links: set[Key] = set()
        self._down: set[Key] = set()
        self._troubled_since: datetime | None = None
        self._told: set[str] = set()
        self._untold: set[str] = set()
        self._telling = Chore("Telling people of blindness", self._tell)

    def note_link(self, key: Key, *, expected: bool, down: bool) -> None:
        (self._links.add if expected else self._links.discard)(key)
        (self._down.add if expected and down else self._down.discard)(key)

    def is_blind(self) -> bool:
        now = self._ports.now()
        self._troubled_since = (self._troubled_since or now) if self._cause() else None
        if self._troubled_since is None:
            self._told.clear()
        return is_blind(self._started_at, self._troubled_since, now)

    def warn(self, receivers: Sequence[str]) -> None:
        """For a project that has sessions in doubt. Projects may share receivers."""
        if self.is_blind() and self._troubled_since:
            self._untold |= set(receivers) - self._told
        if self._untold:
            self._telling.kick()

    def cancel(self) -> None:
        self._telling.cancel()

    def _cause(self) -> str | None:
        reachable = self._ports.store.reachable
        return cause_of_blindness(links=len(self._links), links_down=len(self._down), api_reachable=reachable)

    async def _tell(self) -> None:
        receivers, cause = sorted(self._untold), self._cause()
        if receivers and cause:
            text = f"{cause}. Agents keep working, and no session is given up.\nkubectl agent ls -A"
            notice_id = digest("blind", self._troubled_since)
            await self._ports.notifier.notify(receivers, notice_id, "The operator can't see its agents", text)
            self._told.update(receivers)
        self._untold.difference_update(receivers)
