"""One pass over one key: load, decide, write, act."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

from agentsession.decide.compose import decide
from agentsession.decide.workspace.retention import Release, rule
from agentsession.domain.decision import Decision
from agentsession.domain.effects import (
    Effect,
    Event,
    MergePullRequest,
    OpenPullRequest,
    PostNotice,
    StartAgentPod,
    StartInspection,
    StopPod,
)
from agentsession.domain.facts import Claim, Role
from agentsession.domain.names import Key, reader_pod_name
from agentsession.domain.resources.session import AgentSession
from agentsession.lifecycle.cache import Entry
from agentsession.lifecycle.census import Census
from agentsession.lifecycle.inspections import Inspections
from agentsession.lifecycle.project import Project
from agentsession.ports import ConflictError, PortError, Ports, Subject
from agentsession.session.courier import Courier
from agentsession.session.steps import Steps

log = logging.getLogger(__name__)

_RECHECK_PROJECT_AFTER = 5.0

S = TypeVar("S")


@dataclass(frozen=True, slots=True)
class Reducer:
    ports: Ports
    census: Census
    projects: Mapping[Key, Project]
    inspections: Inspections
    wake: Callable[[Key, float], None]
    """Queues a key after so many seconds."""

    async def __call__(self, key: Key) -> None:
        entry = self.census.cache.entries[key]
        try:
            if not entry.unreadable:
                await self._pass(key, entry)
        finally:
            # One that is stopping may never go, if its node is lost.
            inspecting = any(pod.role == Role.INSPECTION and not pod.stopping for pod in entry.pods.values())
            self.inspections.settle(key, has_pod=inspecting)

    async def _pass(self, key: Key, entry: Entry) -> None:
        session = entry.session
        current = (session.metadata.uid, session.project_key) if session else None
        if session is None or entry.decided not in (None, current):
            self._forget(key, entry)
        entry.decided = current
        if session:
            await self._session(session)
        for claim in list(entry.claims.values()):
            if entry.is_orphan(claim):
                await self._orphan(key, claim)
        if not (entry.session or entry.pods or entry.claims or entry.unreadable):
            del self.census.cache.entries[key]

    async def _session(self, session: AgentSession) -> None:
        key, census, project = session.key, self.census, self.projects.get(session.project_key)
        if project and not (project.policy and project.policy.spec == project.resource.spec):
            # Its Secrets are being read. What was applied together must take effect together.
            census.enrol(session, session.status, project, stored=True)
            self.wake(key, _RECHECK_PROJECT_AFTER)
            return
        policy, facts = project.policy if project else None, census.facts(session, project)
        decision = decide(session, policy, facts, self.ports.now())
        subject = Subject("AgentSession", key, session.metadata.uid, session.metadata.version)
        events = decision.events
        if decision.status != session.status:
            census.enrol(session, decision.status, project, stored=False)
            try:
                session = await self.ports.store.write_status(session, decision.status)
            except ConflictError:
                await self._read_again(session)
                return
            census.cache.saw_session(session, own_write=True)
            self._record(subject, events)
            events = ()
        self._act(session, project, decision)
        steps = Steps(self.ports, census.cache, key)
        for step in self._admitted(key, decision.steps):
            await steps.for_session(step, session, policy, facts.claim)
        self._record(subject, events)

    def _act(self, session: AgentSession, project: Project | None, decision: Decision) -> None:
        """All that follows from a stored status and needs no waiting."""
        key, census, entry = session.key, self.census, self.census.cache.entries[session.key]
        census.enrol(session, session.status, project, stored=True)
        self._look_again(key, decision.look_again_at)
        for dependent in census.affected_dependents(key):
            self.wake(dependent, 0)
        self._follow(session, project)
        if not any(isinstance(step, StartAgentPod | StartInspection) for step in decision.steps):
            entry.refusals.pop(session.identity, None)
        if project is None:
            return
        project.tally.count(session.metadata.uid, session.status.usage, self.ports.now().date(), is_new=True)
        project.sweep.watch(key, decision.watch, entry.forge, refresh=decision.refresh)
        census.errands.pursue(key, decision.errands, partial(self._run_errand, session, project))

    def _follow(self, session: AgentSession, project: Project | None) -> None:
        entry, runtime = self.census.cache.entries[session.key], session.status.runtime
        pod = entry.pods.get(session.identity)
        ours = pod is not None and (pod.role, pod.serves) == (Role.AGENT, session.metadata.uid)
        if not (pod and ours and pod.address and not pod.death and not runtime.stopped):
            pod = None
        probe_every = project.resource.spec.timing.probe_every if project else timedelta(0)
        self.ports.messenger.follow(session.key, pod, probe_every)
        expected = pod is not None and pod.uid == runtime.pod_uid and not pod.stopping
        self.census.vigil.note_link(
            session.key, expected=expected, down=bool(entry.link and entry.link.error)
        )

    async def _run_errand(self, session: AgentSession, project: Project, errand: Effect) -> None:
        assert project.policy is not None
        credentials, forge = project.credentials, project.connection.forge
        courier = Courier(
            self.ports,
            self.census.cache,
            session,
            project.policy.spec,
            forge,
            credentials.receivers,
            credentials.redact,
        )
        party = _party(errand)
        try:
            await courier.run(errand)
        except PortError as error:
            project.errand_problems[party] = str(error)
            raise
        project.errand_problems.pop(party, None)

    async def _orphan(self, key: Key, claim: Claim) -> None:
        entry = self.census.cache.entries[key]
        release = Release(claim, entry.pods.get(claim.name), entry.refusals.pop(claim.name, None))
        ruling, steps = rule(release, self.ports.now()), Steps(self.ports, self.census.cache, key)
        self._look_again(key, ruling.look_again_at)
        if (reader := entry.pods.get(reader_pod_name(claim.name))) and not reader.stopping:
            await steps.for_volume(StopPod(reader))
        for step in self._admitted(key, ruling.steps):
            await steps.for_volume(step)
        subject = Subject("PersistentVolumeClaim", Key(key.namespace, claim.name), claim.uid, claim.version)
        self._record(subject, ruling.events)

    def _admitted(self, key: Key, steps: Iterable[S]) -> list[S]:
        return [
            step for step in steps if not isinstance(step, StartInspection) or self.inspections.admits(key)
        ]

    async def _read_again(self, stale: AgentSession) -> None:
        current = await self.ports.store.read(stale.key)
        if current is None:
            self.census.cache.saw_deletion(stale.key, stale.metadata.uid)
        else:
            self.census.cache.saw_session(current)
        self.wake(stale.key, 0)

    def _forget(self, key: Key, entry: Entry) -> None:
        """Lets go of the session that had this key, if there was one."""
        census = self.census
        if entry.decided and (project := self.projects.get(entry.decided[1])):
            project.sweep.watch(key, None, None, refresh=False)
        census.roster.leave(key)
        census.errands.abandon(key)
        census.vigil.note_link(key, expected=False, down=False)
        self.ports.messenger.follow(key, None, timedelta(0))
        for dependent in census.affected_dependents(key):
            self.wake(dependent, 0)

    def _record(self, subject: Subject, events: Iterable[Event]) -> None:
        for event in events:
            log.info("%s: %s", event.reason, event.note, extra={"session": subject.key})
            self.ports.events.record(subject, event)

    def _look_again(self, key: Key, moment: datetime | None) -> None:
        if moment:  # A timer may fire a hair early, and a pass before the deadline would be wasted.
            self.wake(key, (moment - self.ports.now()).total_seconds() + 0.01)


def _party(errand: Effect) -> str:
    if isinstance(errand, PostNotice):
        return "notify" if errand.notice.to == "people" else "forge"
    return "forge" if isinstance(errand, OpenPullRequest | MergePullRequest) else "pod"
