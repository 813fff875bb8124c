"""The histograms and counters that are updated by comparing a session's status before and after a write."""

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

_BUCKET_SECONDS = (0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800)
# A session that is deleted with a reaction pending leaves its entry behind, so the entries need a limit.
_MAX_PENDING = 20_000


class StatusMetrics:
    def __init__(self, registry: CollectorRegistry, now: Callable[[], datetime]) -> None:
        self._now = now
        self._pending_since = LRUCache[tuple[str, Reaction], datetime](_MAX_PENDING)
        self.cost = Counter[Key]()
        """What each project's agents have reported spending, in millionths of a dollar."""
        self._starts = Histogram(
            "agentsession_start_seconds",
            "Time from requesting a session's pod to its runner's first report. Excludes time queued.",
            ["pod"],
            buckets=_BUCKET_SECONDS,
            registry=registry,
        )
        self._delays = Histogram(
            "agentsession_reaction_delay_seconds",
            "Time from a reaction becoming due to the runner acknowledging its message.",
            ["reaction"],
            buckets=_BUCKET_SECONDS,
            registry=registry,
        )
        # Each series starts at zero. Otherwise PromQL's `rate` would miss its first observation.
        for pod in ("first", "later"):
            self._starts.labels(pod)
        for name in SENDABLE:
            self._delays.labels(name)

    def record(self, session: AgentSession, after: SessionStatus) -> None:
        before, now = session.status, self._now()
        runtime, is_running = before.runtime, after.runtime.reason == RuntimeReason.PROCESS_RUNNING
        if is_running and runtime.reason == RuntimeReason.STARTING and runtime.since:
            self._starts.labels("later" if runtime.pod_uid else "first").observe(
                (now - runtime.since).total_seconds()
            )
        self._record_reactions(session, after, now)
        if (increase := _microdollars(after) - _microdollars(before)) > 0:
            self.cost[session.project_key] += increase

    def _record_reactions(self, session: AgentSession, after: SessionStatus, now: datetime) -> None:
        before = session.status
        delivered = after.delivered.reactions if after.delivered.count > before.delivered.count else {}
        for name in before.reactions.keys() | after.reactions.keys():
            entry = session.metadata.uid, name
            since = self._pending_since.pop(entry, None)
            if since and name in delivered:
                self._delays.labels(name).observe((now - since).total_seconds())
                since = None
            if name in after.reactions and after.reactions[name].owed:
                self._pending_since[entry] = since or now


class InstrumentedStore(KubernetesStore):
    """A store that passes each successful status write to `StatusMetrics`."""

    def __init__(self, api: Api, metrics: StatusMetrics) -> None:
        super().__init__(api)
        self._metrics = metrics

    async def write_status(self, session: AgentSession, status: SessionStatus) -> AgentSession:
        written = await super().write_status(session, status)
        self._metrics.record(session, status)
        return written


def _microdollars(status: SessionStatus) -> int:
    return round(float((status.usage and status.usage.cost_usd) or 0) * 1e6)
