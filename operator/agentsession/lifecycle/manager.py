"""The lifecycle as its observers and its clock see it. It never polls: they call it."""

import logging
from datetime import datetime
from functools import partial

from agentsession.domain.names import Key
from agentsession.domain.resources.project import AgentProject
from agentsession.lifecycle.cache import Cache
from agentsession.lifecycle.census import Census
from agentsession.lifecycle.errands import Errands
from agentsession.lifecycle.inspections import Inspections
from agentsession.lifecycle.project import Project
from agentsession.lifecycle.queue import WorkQueue
from agentsession.lifecycle.reducer import Reducer
from agentsession.lifecycle.roster import Roster
from agentsession.lifecycle.secrets import Secrets
from agentsession.lifecycle.vigil import Vigil
from agentsession.ports import Ports

log = logging.getLogger(__name__)


class Lifecycle:
    def __init__(self, ports: Ports, cache: Cache) -> None:
        self._ports, self.cache = ports, cache
        self._secrets = Secrets(ports.store, ports.now)
        self._started = False
        self.projects: dict[Key, Project] = {}
        self.census = Census(cache, Roster(self._wake), Vigil(ports), Errands(self._wake))
        inspections = Inspections(self._wake, ports.now)
        self.queue = WorkQueue(Reducer(ports, self.census, self.projects, inspections, self._wake))
        cache.on_news = self._wake

    def start(self) -> None:
        """Call it once every object has been listed: until then, absence means nothing."""
        if self._started:
            return
        self._started = True
        sessions = [entry.session for entry in self.cache.entries.values() if entry.session]
        for session in sorted(sessions, key=lambda each: each.metadata.creation_timestamp):
            self.census.enrol(session, session.status, None, stored=True)
            self.queue.add(session.key)
        for key in self.cache.entries:
            self.queue.add(key)
        for project in self.projects.values():
            self._adopt(project)
        self.queue.open()

    async def close(self) -> None:
        await self.queue.close()
        await self.census.errands.close()
        self.census.vigil.cancel()
        for project in self.projects.values():
            project.cancel()

    def saw_project(self, resource: AgentProject) -> None:
        key = resource.metadata.key
        known = self.projects.get(key)
        if known and known.resource.metadata.uid == resource.metadata.uid:
            known.update(resource)
            return
        if known:
            known.cancel()
        on_policy = partial(self._wake_sessions, key)
        self.projects[key] = Project(resource, self._ports, self.cache, self._secrets, on_policy)
        if self._started:
            self._adopt(self.projects[key])

    def lost_project(self, key: Key, uid: str) -> None:
        if (known := self.projects.get(key)) and known.resource.metadata.uid == uid:
            self.projects.pop(key).cancel()
            self._wake_sessions(key)

    def tick(self) -> None:
        """Call it each second."""
        now = self._ports.now()
        for key, project in self.projects.items() if self._started else ():
            try:
                self._reap(key, project, now)
                project.tick(now)
            except Exception:  # One project's trouble is its own.
                log.exception("The tick of AgentProject %s failed", key)

    def _reap(self, key: Key, project: Project, now: datetime) -> None:
        """Visits only the project's sessions that are in an episode."""
        in_doubt, probe_every = self.census.roster.in_doubt[key], project.resource.spec.timing.probe_every
        if in_doubt and (project.probed_at is None or now >= project.probed_at + probe_every):
            project.probed_at = now
            self.census.vigil.warn(project.credentials.receivers)
            for session in list(in_doubt):
                self._wake(session)

    def _adopt(self, project: Project) -> None:
        """Branches and spending are entered for all of its sessions before any of them is decided."""
        now = self._ports.now()
        for session in self.cache.sessions_of(project.resource.metadata.key):
            self.census.enrol(session, session.status, project, stored=True)
            project.tally.count(session.metadata.uid, session.status.usage, now.date(), is_new=False)
        project.tick(now)

    def _wake(self, key: Key, after: float = 0) -> None:
        if self._started:
            self.queue.add(key, after)

    def _wake_sessions(self, project: Key) -> None:
        for session in self.cache.sessions_of(project):
            self._wake(session.key)
