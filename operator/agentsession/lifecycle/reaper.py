"""The reaper: has each quarantined session decided again at its project's `timing.probeEvery`.

A session is in quarantine while its agent may be dead, or has died and awaits its relaunch. The reaper
removes nothing: it only supplies the ticks that `decide` counts.
"""

from collections.abc import Callable
from datetime import datetime, timedelta

from agentsession.domain.names import Key
from agentsession.domain.resources.session import AgentSession
from agentsession.lifecycle.index import Index


class Reaper:
    def __init__(self, wake: Callable[[Key], None]) -> None:
        self._wake = wake
        self._quarantined = Index[Key]()
        """By project. Healthy sessions cost the reaper nothing."""
        self._last_ticks: dict[Key, datetime] = {}

    def last_tick(self, project: Key) -> datetime | None:
        return self._last_ticks.get(project)

    def update(self, key: Key, session: AgentSession | None) -> None:
        """Records a session's stored status, or that it is gone."""
        self._quarantined.set(key, [session.project_key] if session and session.status.detecting else ())

    def tick(self, project: Key, probe_every: timedelta, now: datetime) -> bool:
        """Wakes the project's quarantined sessions, if a probe is due. Returns whether it woke any."""
        sessions, last = self._quarantined[project], self._last_ticks.get(project)
        if not sessions or (last and now < last + probe_every):
            return False
        self._last_ticks[project] = now
        for key in list(sessions):
            self._wake(key)
        return True

    def forget_project(self, project: Key) -> None:
        self._last_ticks.pop(project, None)
