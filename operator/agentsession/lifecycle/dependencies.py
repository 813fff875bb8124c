"""The graph of `spec.dependsOn`: which sessions wait for which, and which to wake when one changes."""

from collections.abc import Callable

from agentsession.decide.dependencies import as_dependency, find_cycle
from agentsession.domain.facts import Dependency
from agentsession.domain.names import Key
from agentsession.domain.resources.session import AgentSession
from agentsession.lifecycle.cache import Cache
from agentsession.lifecycle.index import Index


class DependencyGraph:
    def __init__(self, cache: Cache, wake: Callable[[Key], None]) -> None:
        self._cache, self._wake = cache, wake
        self._dependents = Index[Key]()
        """The waiting sessions, by the session that they wait for."""
        self._announced: dict[Key, Dependency] = {}
        """What each session's dependents were last woken to see. Only sessions with dependents are in it."""

    def has_dependents(self, key: Key) -> bool:
        return bool(self._dependents[key])

    def dependencies_of(self, session: AgentSession) -> dict[str, Dependency]:
        """The existing sessions that this one waits for, by name."""
        found = (self._cache.session(Key(session.key.namespace, name)) for name in _waits_for(session))
        return {other.key.name: as_dependency(other) for other in found if other}

    def cycle_through(self, session: AgentSession) -> tuple[str, ...]:
        namespace, name = session.key
        if not _waits_for(session):
            return ()
        return find_cycle(name, lambda each: _waits_for(self._cache.session(Key(namespace, each))))

    def update(self, key: Key, session: AgentSession | None) -> None:
        """Records a session's stored status, or that it is gone, and wakes the sessions that this affects."""
        if self._dependents.set(key, (Key(key.namespace, name) for name in _waits_for(session))):
            # That may have made or broken a cycle, which every session in it reports.
            affected = self._transitive_dependents(key)
        else:
            affected = set()
        announced, current = self._announced.pop(key, None), None
        if session and self.has_dependents(key):
            current = self._announced[key] = as_dependency(session)
        if current is None or current != announced:
            affected.update(self._dependents[key])
        for dependent in affected:
            self._wake(dependent)

    def _transitive_dependents(self, key: Key) -> set[Key]:
        unvisited, reached = [key], set[Key]()
        while unvisited:
            found = self._dependents[unvisited.pop()] - reached
            reached |= found
            unvisited += found
        return reached


def _waits_for(session: AgentSession | None) -> tuple[str, ...]:
    """A session that has started, or has ended, waits for none."""
    if session is None or session.status.holds_branch or session.status.ended:
        return ()
    return session.spec.depends_on
