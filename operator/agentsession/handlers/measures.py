"""What can be measured only as it happens, taken from each session's status before and after a write."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime

from cachetools import LRUCache
from prometheus_client import CollectorRegistry, Histogram

from agentsession.adapters.kubernetes.api import Api
from agentsession.adapters.kubernetes.store import KubernetesStore
from agentsession.domain.names import Key
from agentsession.domain.resources.project import SENDABLE
from agentsession.domain.resources.session import AgentSession
from agentsession.domain.resources.status import SessionStatus
from agentsession.domain.states import Reaction, RuntimeReason

_SECONDS = (0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800)
# A session that is deleted while it is owed a message leaves its entry behind.
_MOST_OWED = 20_000


class Measures:
    def __init__(self, registry: CollectorRegistry, now: Callable[[], datetime]) -> None:
        self._now = now
        self._owed_since = LRUCache[tuple[str, Reaction], datetime](_MOST_OWED)
        self.cost = Counter[Key]()
        """Millionths of a dollar, by project."""
        self._starts = Histogram(
            "agentsession_start_seconds",
            "From wanting a pod to hearing its agent. Time spent queued is left out.",
            ["pod"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._delays = Histogram(
            "agentsession_reaction_delay_seconds",
            "From a reaction being owed to the agent acknowledging it.",
            ["reaction"],
            buckets=_SECONDS,
            registry=registry,
        )
        # A series that appears with its first observation would hide that one from `rate`.
        for pod in ("first", "later"):
            self._starts.labels(pod)
        for name in SENDABLE:
            self._delays.labels(name)

    def note(self, session: AgentSession, after: SessionStatus) -> None:
        before, now = session.status, self._now()
        was, came_up = before.runtime, after.runtime.reason == RuntimeReason.PROCESS_RUNNING
        if came_up and was.reason == RuntimeReason.STARTING and was.since:
            self._starts.labels("later" if was.pod_uid else "first").observe(
                (now - was.since).total_seconds()
            )
        self._note_reactions(session, after, now)
        if (more := _cost(after) - _cost(before)) > 0:
            self.cost[session.project_key] += more

    def _note_reactions(self, session: AgentSession, after: SessionStatus, now: datetime) -> None:
        before = session.status
        delivered = after.delivered.reactions if after.delivered.count > before.delivered.count else {}
        for name in before.reactions.keys() | after.reactions.keys():
            entry = session.metadata.uid, name
            since = self._owed_since.pop(entry, None)
            if since and name in delivered:
                self._delays.labels(name).observe((now - since).total_seconds())
                since = None
            if name in after.reactions and after.reactions[name].owed:
                self._owed_since[entry] = since or now


class MeasuredStore(KubernetesStore):
    def __init__(self, api: Api, measures: Measures) -> None:
        super().__init__(api)
        self._measures = measures

    async def write_status(self, session: AgentSession, status: SessionStatus) -> AgentSession:
        written = await super().write_status(session, status)
        self._measures.note(session, status)
        return written


def _cost(status: SessionStatus) -> int:
    return round(float((status.usage and status.usage.cost_usd) or 0) * 1e6)
