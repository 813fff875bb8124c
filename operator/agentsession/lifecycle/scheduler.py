"""The scheduler: which sessions hold or wait for a running slot, and which for a branch.

It stores nothing. After a restart it is rebuilt from the sessions' statuses.
"""

from collections.abc import Callable

from agentsession.decide.admission import Want, branch_want, slot_want, ticket
from agentsession.domain.names import Key
from agentsession.domain.resources.project import ProjectSpec
from agentsession.domain.resources.session import AgentSession
from agentsession.domain.resources.status import SessionStatus
from agentsession.lifecycle.index import Index
from agentsession.lifecycle.waiting_lines import WaitingLines


class Scheduler:
    def __init__(self, wake: Callable[[Key], None]) -> None:
        self._slots = WaitingLines[Key](wake)
        """A line for each project."""
        self._branches = WaitingLines[tuple[str, str]](wake)
        """A line for each repository and branch, across all projects and namespaces."""
        self._unfinished = Index[Key]()
        """By project."""

    def has_slot_for(self, session: AgentSession, project: ProjectSpec) -> bool:
        place = ticket(session, session.status)
        return self._slots.blocker(session.project_key, place, project.limits.running) is None

    def branch_rival(self, session: AgentSession, project: ProjectSpec) -> Key | None:
        """The session that has this one's branch, or will get it first."""
        return self._branches.blocker(_branch(session, project), ticket(session, session.status), 1)

    def has_unfinished_besides(self, session: AgentSession) -> bool:
        unfinished = self._unfinished[session.project_key]
        return len(unfinished) > (session.key in unfinished)

    def reserve(self, session: AgentSession, status: SessionStatus, project: ProjectSpec | None) -> None:
        """Takes the slot and the branch that a status claims, before that status is written.

        Other sessions are decided during the write, and must not take the same. Nothing is released here,
        because the write may fail.
        """
        place = ticket(session, status)
        self._note_unfinished(session, status)
        if slot_want(status, has_pod=False) == Want.HOLDS:
            self._slots.set(session.project_key, place, Want.HOLDS, project.limits.running if project else 0)
        if project and branch_want(status) == Want.HOLDS:
            self._branches.set(_branch(session, project), place, Want.HOLDS, 1)

    def update(self, session: AgentSession, project: ProjectSpec | None, *, has_pod: bool) -> None:
        """Records what the session's stored status holds or waits for, and releases the rest."""
        status, place = session.status, ticket(session, session.status)
        self._note_unfinished(session, status)
        slot, branch = slot_want(status, has_pod=has_pod), branch_want(status)
        self._slots.set(session.project_key, place, slot, project.limits.running if project else 0)
        if project:
            self._branches.set(_branch(session, project), place, branch, 1)
        elif branch == Want.NOTHING:
            self._branches.leave(session.key)

    def forget(self, key: Key) -> None:
        self._slots.leave(key)
        self._branches.leave(key)
        self._unfinished.set(key, ())

    def _note_unfinished(self, session: AgentSession, status: SessionStatus) -> None:
        self._unfinished.set(session.key, () if status.ended or status.complete else [session.project_key])


def _branch(session: AgentSession, project: ProjectSpec) -> tuple[str, str]:
    return project.repository.address.identity, session.branch
