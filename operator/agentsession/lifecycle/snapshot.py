"""Takes a snapshot of all that is known about a session, as the Facts that `decide` works from."""

from dataclasses import dataclass

from agentsession.domain.facts import Facts
from agentsession.domain.names import Key, reader_pod_name
from agentsession.domain.resources.session import AgentSession
from agentsession.lifecycle.cache import Cache
from agentsession.lifecycle.dependencies import DependencyGraph
from agentsession.lifecycle.outage import OutageDetector
from agentsession.lifecycle.reaper import Reaper
from agentsession.lifecycle.redaction import redacted
from agentsession.lifecycle.scheduler import Scheduler
from agentsession.project.credentials import Credentials
from agentsession.project.reconciler import ProjectReconciler
from agentsession.session.executor import Executor

_UNKNOWN_CREDENTIALS = Credentials()


@dataclass(frozen=True, slots=True)
class FactSources:
    """The parts of the operator that each know something about a session."""

    cache: Cache
    scheduler: Scheduler
    dependencies: DependencyGraph
    reaper: Reaper
    outages: OutageDetector
    executor: Executor

    def snapshot(self, session: AgentSession, project: ProjectReconciler | None) -> Facts:
        key, name, uid = session.key, session.identity, session.metadata.uid
        observed, scheduler = self.cache.get(key), self.scheduler
        credentials = project.credentials if project else _UNKNOWN_CREDENTIALS
        pod, link = redacted(observed.pods.get(name), observed.link, credentials)
        rival = scheduler.branch_rival(session, project.policy.spec) if project else None
        return Facts(
            pod=pod,
            pod_read=observed.pod_read,
            link=link,
            reports_withheld=not credentials.can_redact,
            claim=observed.claims.get(name),
            reader=observed.pods.get(reader_pod_name(name)),
            forge=observed.forge,
            sent_notices=observed.sent_notices,
            refusal=self.executor.refusal(key, uid),
            failures=self.executor.errors(key, uid),
            tick=self.reaper.last_tick(session.project_key),
            outage=self.outages.is_outage(),
            slot_free=project is None or scheduler.has_slot_for(session, project.policy.spec),
            branch_rival=None if rival is None else _describe(rival, to=key),
            others_unfinished=scheduler.has_unfinished_besides(session),
            dependencies=self.dependencies.dependencies_of(session),
            has_dependents=self.dependencies.has_dependents(key),
            dependency_cycle=self.dependencies.cycle_through(session),
        )


def _describe(rival: Key, *, to: Key) -> str:
    """A session's name is not shown outside its namespace."""
    return f"session {rival.name}" if rival.namespace == to.namespace else "a session in another namespace"
