"""Collects the metrics for /metrics. Gauges are computed from the cache at each scrape, so they can't drift.

To keep the number of series small, a label's value is a namespace, an existing project or one of a fixed set.
It is never a session's name.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

import prometheus_client
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from agentsession.domain.read_model.display import display_word
from agentsession.domain.resources.status import SessionStatus
from agentsession.domain.states import Reason, SessionState, WorkspaceState
from agentsession.handlers.events import EventHandler
from agentsession.lifecycle.manager import Lifecycle
from agentsession.process.status_metrics import StatusMetrics

Samples = Iterable[tuple[tuple[str, ...], float]]

_PROJECT = ("namespace", "project")


class Metrics(Collector):
    def __init__(self, now: Callable[[], datetime]) -> None:
        self.handler: EventHandler | None = None
        """Set while this replica leads. A standby has no session gauges, so that sums count nothing twice."""
        self._now = now
        self.registry = prometheus_client.CollectorRegistry()
        self.status = StatusMetrics(self.registry, now)
        self.webhooks = prometheus_client.Counter(
            "agentsession_webhooks",
            "Webhooks received, by the response's status code.",
            ["code"],
            registry=self.registry,
        )
        self.registry.register(self)
        prometheus_client.ProcessCollector(registry=self.registry)

    def collect(self) -> Iterator[Metric]:
        yield _gauge("leader", "1 on the replica that holds the Lease.", (), [((), self.handler is not None)])
        if self.handler is None:
            return
        lifecycle = self.handler.lifecycle
        depth = [((), lifecycle.queue.depth)]
        yield _gauge("queue_depth", "Sessions in the work queue, running or waiting.", (), depth)
        unreadable = Counter((each.key.namespace, each.kind) for each in self.handler.unreadable.values())
        yield _gauge(
            "unreadable_objects",
            "Objects that the operator can't parse, and so ignores.",
            ("namespace", "kind"),
            unreadable.items(),
        )
        yield from _session_gauges(lifecycle)
        yield from self._project_metrics(lifecycle)

    def _project_metrics(self, lifecycle: Lifecycle) -> Iterator[Metric]:
        projects, today, spent = lifecycle.projects.items(), self._now().date(), self.status.cost
        conditions = (
            ((*key, each.type), each.status == "True")
            for key, project in projects
            for each in project.resource.status.conditions
        )
        yield _gauge(
            "project_condition",
            "1 while the condition is true.",
            (*_PROJECT, "condition"),
            conditions,
        )

        forges = ((key, project.connection.forge) for key, project in projects)
        quotas = [(key, quota) for key, forge in forges if forge and (quota := forge.quota)]
        remaining = ((key, quota.remaining) for key, quota in quotas)
        yield _gauge("forge_quota_remaining", "What is left of the forge's rate limit.", _PROJECT, remaining)
        limits = ((key, quota.limit) for key, quota in quotas)
        yield _gauge("forge_quota_limit", "The forge's rate limit.", _PROJECT, limits)

        daily = ((key, float(project.spending.on(today))) for key, project in projects)
        yield _gauge("cost_today_usd", "Cost counted against limits.dailyCostUSD.", _PROJECT, daily)
        for gone in spent.keys() - lifecycle.projects.keys():
            del spent[gone]
        cost = CounterMetricFamily("agentsession_cost_usd", "Cost reported by agents.", labels=_PROJECT)
        for key in lifecycle.projects:
            cost.add_metric(key, spent[key] / 1e6)
        yield cost


def _session_gauges(lifecycle: Lifecycle) -> Iterator[Metric]:
    words, kept = Counter[tuple[str, ...]](), Counter[tuple[str, ...]]()
    for key, entry in lifecycle.cache.entries.items():
        if (session := entry.session) and not entry.unreadable:
            # A session can name any project. Only the name of one that exists is used as a label.
            project = session.spec.project if session.project_key in lifecycle.projects else ""
            words[key.namespace, project, _display_word(session.status)] += 1
        for claim in entry.claims.values():
            if claim.retention and claim.retention.state == WorkspaceState.KEPT:
                kept[key.namespace,] += 1
    yield _gauge("sessions", "Sessions, by display word.", (*_PROJECT, "word"), words.items())
    yield _gauge("workspaces_kept", "Volumes that may hold unsaved work.", ("namespace",), kept.items())


def _display_word(status: SessionStatus) -> str:
    axis = status.session
    state, reason = (axis.state, axis.reason) if axis else (SessionState.NOT_STARTED, Reason.SPAWN_REQUESTED)
    return display_word(state, reason, status.pr.state, status.pr.reason)


def _gauge(name: str, description: str, labels: tuple[str, ...], samples: Samples) -> Metric:
    gauge = GaugeMetricFamily(f"agentsession_{name}", description, labels=labels)
    for values, number in samples:
        gauge.add_metric(values, float(number))
    return gauge
