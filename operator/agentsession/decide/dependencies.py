"""Decides whether a session's dependencies are met, have failed, or form a cycle."""

from collections import deque
from collections.abc import Callable

from agentsession.domain.facts import Dependency
from agentsession.domain.resources.session import AgentSession
from agentsession.domain.states import PrState


def as_dependency(session: AgentSession) -> Dependency:
    status = session.status
    complete = status.complete and status.pr.state in (PrState.NONE, PrState.MERGED)
    may_yet_merge = status.pr.state == PrState.OPEN and status.complete
    summary = status.result.summary if status.result else ""
    return Dependency(complete, failed=status.ended and not (complete or may_yet_merge), summary=summary)


def find_cycle(start: str, waits_for: Callable[[str], tuple[str, ...]]) -> tuple[str, ...]:
    """Returns the shortest chain of dependencies from a session back to itself, or () if there is none."""
    paths, seen = deque[tuple[str, ...]]([(start,)]), set[str]()
    while paths:
        path = paths.popleft()
        for name in waits_for(path[-1]):
            if name == start:
                return (*path, start)
            if name not in seen:
                seen.add(name)
                paths.append((*path, name))
    return ()
