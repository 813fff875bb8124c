"""Turns watched objects into facts. One that can't be read harms only itself."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import ValidationError

from agentsession.adapters.kubernetes.claims import CLAIMS, claim_fact
from agentsession.adapters.kubernetes.pod_facts import pod_fact
from agentsession.domain.base import Json
from agentsession.domain.effects import Event
from agentsession.domain.names import SESSION_LABEL, Key
from agentsession.domain.resources.project import AgentProject
from agentsession.domain.resources.session import AgentSession
from agentsession.domain.resources.status import FORMAT
from agentsession.lifecycle.manager import Lifecycle
from agentsession.ports import Events, Subject

log = logging.getLogger(__name__)

SESSIONS, PROJECTS, PODS = "agentsessions", "agentprojects", "pods"
OWNED = (PODS, CLAIMS)
_KINDS = {SESSIONS: "AgentSession", PROJECTS: "AgentProject", PODS: "Pod", CLAIMS: "PersistentVolumeClaim"}


class _LaterFormatError(Exception):
    pass


def key_of(plural: str, metadata: Json) -> Key | None:
    name = metadata.get("labels", {}).get(SESSION_LABEL) if plural in OWNED else metadata["name"]
    return Key(metadata["namespace"], name) if name else None


@dataclass(frozen=True)
class Eyes:
    lifecycle: Lifecycle
    events: Events
    on_new_project: Callable[[str], object]
    """Is given its namespace."""
    unreadable: dict[str, Subject] = field(default_factory=dict)
    """By UID."""

    def saw(self, plural: str, key: Key, body: Json) -> None:
        cache, metadata = self.lifecycle.cache, body["metadata"]
        readers: dict[str, Callable[[], None]] = {
            SESSIONS: lambda: self._saw_session(key, body),
            PROJECTS: lambda: self._saw_project(key, body),
            PODS: lambda: cache.saw_pod(key, pod_fact(body)),
            CLAIMS: lambda: cache.saw_claim(key, claim_fact(body)),
        }
        try:
            readers[plural]()
            self.unreadable.pop(metadata["uid"], None)
        except Exception as error:  # kopf would log it whole, with the object's content in it.
            self._leave_alone(plural, key, metadata, _without_content(error))

    def lost(self, plural: str, key: Key, uid: str) -> None:
        self.unreadable.pop(uid, None)
        if plural == PROJECTS:
            self.lifecycle.lost_project(key, uid)
            return
        self.lifecycle.cache.saw_deletion(key, uid)
        if plural == SESSIONS:
            # A deletion can be noticed after the next session of that name was.
            successor = any(
                (each.kind, each.key) == (_KINDS[plural], key) for each in self.unreadable.values()
            )
            self.lifecycle.cache.saw_unreadable(key, exists=successor)

    def _saw_session(self, key: Key, body: Json) -> None:
        if self.lifecycle.cache.has_seen(key, int(body["metadata"]["resourceVersion"])):
            return
        if body.get("status", {}).get("version", FORMAT) > FORMAT:
            raise _LaterFormatError
        self.lifecycle.cache.saw_session(AgentSession.model_validate(body))

    def _saw_project(self, key: Key, body: Json) -> None:
        project, known = AgentProject.model_validate(body), self.lifecycle.projects.get(key)
        if known is None or known.resource.metadata.uid != project.metadata.uid:
            self.on_new_project(key.namespace)
        self.lifecycle.saw_project(project)

    def _leave_alone(self, plural: str, key: Key, metadata: Json, advice: str) -> None:
        own_key = Key(key.namespace, metadata["name"])
        subject = Subject(_KINDS[plural], own_key, metadata["uid"], metadata.get("generation", 0))
        if self.unreadable.get(subject.uid) != subject:
            self.unreadable[subject.uid] = subject
            note = f"The operator can't read {subject.kind} {own_key}, and leaves it alone. {advice}"
            log.error("%s", note, extra={} if plural == PROJECTS else {"session": key})
            self.events.record(subject, Event("Unreadable", note, warning=True))
        if plural == SESSIONS:
            self.lifecycle.cache.saw_unreadable(key, exists=True)


def _without_content(error: Exception) -> str:
    """An error's own words quote the value, which may be a prompt or a secret."""
    if isinstance(error, _LaterFormatError):
        return "A later version of the operator wrote its status: upgrade to that version"
    if isinstance(error, ValidationError):
        faults = (f"{'.'.join(map(str, each['loc']))} ({each['type']})" for each in error.errors()[:3])
        return f"Correct {', '.join(faults)}"
    return f"Reading it raised {type(error).__name__}: undo the last change to it"
