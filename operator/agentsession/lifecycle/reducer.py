"""The reducer: one pass over a session takes a snapshot, decides, writes the status, and only then acts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from agentsession.decide.compose import decide
from agentsession.decide.workspace.retention import ReleasedClaim, decide_retention
from agentsession.domain.decision import Decision
from agentsession.domain.effects import ClusterEffect, Effect, StartInspection, StopPod
from agentsession.domain.facts import Claim, Role
from agentsession.domain.names import Key, reader_pod_name
from agentsession.domain.resources.session import AgentSession, DesiredState
from agentsession.lifecycle.inspections import InspectionSlots
from agentsession.lifecycle.snapshot import FactSources
from agentsession.ports import ConflictError, Ports, Subject
from agentsession.project.reconciler import ProjectReconciler
from agentsession.session.context import Context, SessionContext
from agentsession.session.events import record_event

# These wishes are obeyed even while the project's Secrets are still being read.
_STOPS = (DesiredState.KILLED, DesiredState.SUSPENDED)


@dataclass(frozen=True, slots=True)
class _Plan:
    """The effects that should be under way for one session, or for one orphaned claim."""

    context: Context
    effects: Sequence[Effect]


class Reducer:
    def __init__(
        self,
        ports: Ports,
        sources: FactSources,
        projects: Mapping[Key, ProjectReconciler],
        wake: Callable[[Key, float], None],
    ) -> None:
        """`wake` queues a session for another pass after so many seconds."""
        self._ports, self._sources, self._projects, self._wake = ports, sources, projects, wake
        self._cache, self._executor = sources.cache, sources.executor
        self._inspections = InspectionSlots(lambda key: wake(key, 0), ports.now)
        self._tracked: dict[Key, tuple[str, Key]] = {}
        """The UID and the project of the session that each key was last tracked for."""

    async def run(self, key: Key) -> None:
        """Makes a pass over the session with this key, and over the claims that earlier ones left behind."""
        session = self._prune_effects(key)
        self._forget_if_gone(key, self._cache.session(key))
        plans = []
        if session and (plan := await self._reduce(session)):
            plans.append(plan)
        plans += [self._decide_orphan(key, claim) for claim in self._cache.get(key).orphans]
        for plan in self._within_inspection_limit(key, plans):
            await self._executor.start(plan.context, plan.effects)

    def cancel_unwanted(self, key: Key) -> None:
        """Cancels the effects that the latest observations have made unwanted. It writes and starts nothing.

        A pass does that too, but it may be queued behind others, or waiting for the API server.
        """
        if (session := self._prune_effects(key)) is None:
            return
        project = self._projects.get(session.project_key)
        facts = self._sources.snapshot(session, project)
        decision = decide(session, project.policy if project else None, facts, self._ports.now())
        self._executor.cancel_unlisted(key, session.metadata.uid, decision.effects)

    def track(self, session: AgentSession) -> None:
        """Enters a session's stored status in the scheduler, the dependency graph and the reaper."""
        key, sources, project = session.key, self._sources, self._projects.get(session.project_key)
        pod = self._cache.get(key).pods.get(session.identity)
        has_pod = (pod is not None and pod.role == Role.AGENT) or self._executor.is_creating_agent_pod(key)
        # If an earlier session of this name is still tracked, the next pass must find it and forget it.
        self._tracked.setdefault(key, (session.metadata.uid, session.project_key))
        sources.scheduler.update(session, project.policy.spec if project else None, has_pod=has_pod)
        sources.dependencies.update(key, session)
        sources.reaper.update(key, session)

    def _prune_effects(self, key: Key) -> AgentSession | None:
        """Cancels the effects of a session or a claim that is gone. Returns the session, if readable."""
        observed = self._cache.get(key)
        session = None if observed.unreadable else observed.session
        uids = [claim.uid for claim in observed.orphans] + ([session.metadata.uid] if session else [])
        self._executor.forget(key, except_uids=uids)
        return session

    async def _reduce(self, session: AgentSession) -> _Plan | None:
        """Decides the session and stores its status. Returns None if it has to be decided again first."""
        key, uid, project = session.key, session.metadata.uid, self._projects.get(session.project_key)
        policy = project.policy if project else None
        self._tracked[key] = uid, session.project_key
        if policy and policy.loading and session.spec.state not in _STOPS:
            # A project, its Secret and a session that were applied together must take effect together.
            self.track(session)
            return None
        project_context = project.context() if project else None
        observed, facts = self._cache.get(key), self._sources.snapshot(session, project)
        decision = decide(session, policy, facts, self._ports.now())
        self._executor.note_decision(key, uid, decision.effects)
        subject = Subject("AgentSession", key, uid, session.metadata.version)
        effects: Sequence[Effect] = decision.effects
        if decision.status != session.status:
            self._sources.scheduler.reserve(session, decision.status, policy.spec if policy else None)
            try:
                session = await self._ports.store.write_status(session, decision.status)
            except ConflictError:
                await self._read_again(session)
                return None
            if self._cache.get(key) is not observed or (project and project.policy is not policy):
                effects = _safe_despite_news(effects, session, self._cache.session(key))
                self._wake(key, 0)
            self._cache.saw_session(session, just_decided=True)
            for event in decision.events:
                record_event(self._ports, subject, event)
        self.track(session)
        self._keep_observing(session, project, decision)
        context = SessionContext(
            self._ports, self._cache, key, subject, session, facts.pod, facts.claim, project_context
        )
        return _Plan(context, effects)

    def _keep_observing(
        self, session: AgentSession, project: ProjectReconciler | None, decision: Decision
    ) -> None:
        """Sets up what will lead to the next pass: a timer, the link and the forge poller."""
        key, pod = session.key, decision.link_to
        self._requeue_at(key, decision.requeue_at)
        self._ports.messenger.follow(
            key, pod, project.policy.spec.timing.probe_every if project else timedelta(0)
        )
        observed = self._cache.get(key)
        self._sources.outages.note_link(
            key,
            expected=pod is not None and pod.uid == session.status.runtime.pod_uid and not pod.stopping,
            down=bool(observed.link and observed.link.error),
        )
        if project:
            project.spending.add(session, self._ports.now().date())
            project.poller.watch(key, decision.watch, observed.forge, refresh=decision.refresh)

    def _decide_orphan(self, key: Key, claim: Claim) -> _Plan:
        pods = self._cache.get(key).pods
        released = ReleasedClaim(claim, pods.get(claim.name), self._executor.refusal(key, claim.uid))
        decision = decide_retention(released, self._ports.now())
        effects: list[Effect] = [*decision.effects]
        if (reader := pods.get(reader_pod_name(claim.name))) and not reader.stopping:
            effects.append(StopPod(reader))
        self._executor.note_decision(key, claim.uid, effects)
        self._requeue_at(key, decision.requeue_at)
        subject = Subject("PersistentVolumeClaim", Key(key.namespace, claim.name), claim.uid, claim.version)
        return _Plan(Context(self._ports, self._cache, key, subject), effects)

    def _within_inspection_limit(self, key: Key, plans: list[_Plan]) -> list[_Plan]:
        """Leaves out the inspections if the namespace has no slot for them yet."""
        wanted = any(isinstance(effect, StartInspection) for plan in plans for effect in plan.effects)
        # A stopping pod takes no slot, because it never goes away if its node is lost.
        running = any(
            p.role == Role.INSPECTION and not p.stopping for p in self._cache.get(key).pods.values()
        )
        if self._inspections.update(key, wanted=wanted, running=running) or not wanted:
            return plans
        return [
            replace(plan, effects=[each for each in plan.effects if not isinstance(each, StartInspection)])
            for plan in plans
        ]

    async def _read_again(self, stale: AgentSession) -> None:
        current = await self._ports.store.read(stale.key)
        if current is None:
            self._cache.saw_deletion(stale.key, stale.metadata.uid)
        else:
            self._cache.saw_session(current)
        self._wake(stale.key, 0)

    def _forget_if_gone(self, key: Key, session: AgentSession | None) -> None:
        """Drops all that is tracked for a session that was deleted, or replaced by another of its name."""
        if key not in self._tracked or (session and session.metadata.uid == self._tracked[key][0]):
            return
        sources, (_, project_key) = self._sources, self._tracked.pop(key)
        if project := self._projects.get(project_key):
            project.poller.watch(key, None, None, refresh=False)
        sources.scheduler.forget(key)
        sources.dependencies.update(key, None)
        sources.reaper.update(key, None)
        sources.outages.note_link(key, expected=False, down=False)
        self._ports.messenger.follow(key, None, timedelta(0))

    def _requeue_at(self, key: Key, moment: datetime | None) -> None:
        if moment:
            self._wake(key, (moment - self._ports.now()).total_seconds())


def _safe_despite_news(
    effects: Sequence[Effect], decided: AgentSession, current: AgentSession | None
) -> Sequence[Effect]:
    """Returns the effects that may start although something was observed during the status write.

    What acts outside the cluster waits for the next pass. So does all else, if the spec has changed.
    """
    if current is None or (current.metadata.uid, current.spec) != (decided.metadata.uid, decided.spec):
        return ()
    return [effect for effect in effects if isinstance(effect, ClusterEffect)]
