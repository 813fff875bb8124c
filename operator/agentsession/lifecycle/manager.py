"""Puts the lifecycle together, and gives kopf's handlers their entry points. It runs no loop of its own."""

import asyncio
from functools import partial

from agentsession.background import log_failure
from agentsession.domain.names import Key
from agentsession.domain.resources.project import AgentProject
from agentsession.lifecycle.cache import Cache
from agentsession.lifecycle.dependencies import DependencyGraph
from agentsession.lifecycle.outage import OutageDetector
from agentsession.lifecycle.queue import WorkQueue
from agentsession.lifecycle.reaper import Reaper
from agentsession.lifecycle.reducer import Reducer
from agentsession.lifecycle.scheduler import Scheduler
from agentsession.lifecycle.snapshot import FactSources
from agentsession.ports import Ports
from agentsession.project.reconciler import ProjectReconciler
from agentsession.project.secrets import SecretReader
from agentsession.session.executor import Executor

# A timer may fire slightly early, and a pass before its deadline would be wasted.
_TIMER_SLACK = 0.01


class Lifecycle:
    def __init__(self, ports: Ports, cache: Cache) -> None:
        self._ports, self.cache = ports, cache
        self.projects: dict[Key, ProjectReconciler] = {}
        self._started = False
        self._secrets = SecretReader(ports.store, ports.now)
        self._reaper, self._outages = Reaper(self._wake), OutageDetector(ports)
        self._executor = Executor(self._wake)
        scheduler, dependencies = Scheduler(self._wake), DependencyGraph(cache, self._wake)
        sources = FactSources(cache, scheduler, dependencies, self._reaper, self._outages, self._executor)
        self._reducer = Reducer(ports, sources, self.projects, self._wake)
        self.queue = WorkQueue(self._reducer.run)
        cache.on_change = self._on_change

    def start(self) -> None:
        """Starts deciding. Call it once all objects are listed, so that an absent one is really gone."""
        if self._started:
            return
        sessions = [observed.session for observed in self.cache.entries.values() if observed.session]
        for session in sorted(sessions, key=lambda each: each.metadata.creation_timestamp):
            self._reducer.track(session)
            self.queue.add(session.key)
        for key in self.cache.entries:
            self.queue.add(key)
        self._started = True
        for project in self.projects.values():
            self._start_project(project)
        self.queue.open()

    async def close(self) -> None:
        await self.queue.close()
        await self._executor.close()
        self._outages.cancel()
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
        self.projects[key] = ProjectReconciler(resource, self._ports, self.cache, self._secrets, on_policy)
        if self._started:
            # Its sessions' branches are entered before any of them is decided, so no two get the same.
            for session in self.cache.sessions_of(key):
                self._reducer.track(session)
            self._start_project(self.projects[key])
            self._wake_sessions(key)

    def lost_project(self, key: Key, uid: str) -> None:
        if (known := self.projects.get(key)) and known.resource.metadata.uid == uid:
            self.projects.pop(key).cancel()
            self._reaper.forget_project(key)
            self._wake_sessions(key)

    def tick(self) -> None:
        """Runs the reaper, and each project's polling, where they are due. Call it once a second."""
        now = self._ports.now()
        for key, project in self.projects.items() if self._started else ():
            try:
                if self._reaper.tick(key, project.policy.spec.timing.probe_every, now):
                    self._outages.notify_once(project.credentials.receivers)
                project.tick()
            except Exception as error:  # One project must not stop the others' ticks.
                log_failure(f"The tick of AgentProject {key}", error)

    def _start_project(self, project: ProjectReconciler) -> None:
        today = self._ports.now().date()
        for session in self.cache.sessions_of(project.resource.metadata.key):
            project.spending.restore(session, today)
        project.tick()

    def _wake(self, key: Key, after: float = 0) -> None:
        if self._started:
            self.queue.add(key, after + _TIMER_SLACK if after else 0)

    def _on_change(self, key: Key) -> None:
        self._wake(key)
        if self._executor.has_cancellable(key):  # Not at once, because the caller may be that very effect.
            asyncio.get_running_loop().call_soon(self._reducer.cancel_unwanted, key)

    def _wake_sessions(self, project: Key) -> None:
        for session in self.cache.sessions_of(project):
            self._on_change(session.key)
