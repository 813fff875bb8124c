"""Parses each watched object and passes it to the lifecycle.

An object that can't be parsed is reported and ignored. It affects no other object.
"""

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
"""The kinds that the operator creates for a session, and labels with the session's name."""
_KINDS = {SESSIONS: "AgentSession", PROJECTS: "AgentProject", PODS: "Pod", CLAIMS: "PersistentVolumeClaim"}


class _NewerFormatError(Exception):
    """A later version of the operator wrote the session's status."""


def key_of(plural: str, metadata: Json) -> Key | None:
    """Returns a session's or project's own key. For a pod or claim, returns its session's, if it has one."""
    name = metadata.get("labels", {}).get(SESSION_LABEL) if plural in OWNED else metadata["name"]
    return Key(metadata["namespace"], name) if name else None


@dataclass(frozen=True)
class EventHandler:
    lifecycle: Lifecycle
    events: Events
    on_new_project: Callable[[str], object]
    """Called with the namespace of each project that is seen for the first time."""
    unreadable: dict[str, Subject] = field(default_factory=dict)
    """The objects that can't be parsed at present, by UID."""

    def on_change(self, plural: str, key: Key, body: Json) -> None:
        cache, metadata = self.lifecycle.cache, body["metadata"]
        parsers: dict[str, Callable[[], None]] = {
            SESSIONS: lambda: self._on_session(key, body),
            PROJECTS: lambda: self._on_project(key, body),
            PODS: lambda: cache.saw_pod(key, pod_fact(body)),
            CLAIMS: lambda: cache.saw_claim(key, claim_fact(body)),
        }
        try:
            parsers[plural]()
            self.unreadable.pop(metadata["uid"], None)
        except Exception as error:  # kopf would log the whole error, which quotes the object's content.
            self._report_unreadable(plural, key, metadata, _advice(error))

    def on_deletion(self, plural: str, key: Key, uid: str) -> None:
        self.unreadable.pop(uid, None)
        if plural == PROJECTS:
            self.lifecycle.lost_project(key, uid)
            return
        self.lifecycle.cache.saw_deletion(key, uid)
        if plural == SESSIONS:
            # The deletion can arrive after a new session with the same name has.
            has_unreadable_successor = any(
                (each.kind, each.key) == (_KINDS[plural], key) for each in self.unreadable.values()
            )
            self.lifecycle.cache.saw_unreadable(key, exists=has_unreadable_successor)

    def _on_session(self, key: Key, body: Json) -> None:
        if self.lifecycle.cache.has_seen(key, int(body["metadata"]["resourceVersion"])):
            return
        if body.get("status", {}).get("version", FORMAT) > FORMAT:
            raise _NewerFormatError
        self.lifecycle.cache.saw_session(AgentSession.model_validate(body))

    def _on_project(self, key: Key, body: Json) -> None:
        project, known = AgentProject.model_validate(body), self.lifecycle.projects.get(key)
        if known is None or known.resource.metadata.uid != project.metadata.uid:
            self.on_new_project(key.namespace)
        self.lifecycle.saw_project(project)

    def _report_unreadable(self, plural: str, key: Key, metadata: Json, advice: str) -> None:
        own_key = Key(key.namespace, metadata["name"])
        subject = Subject(_KINDS[plural], own_key, metadata["uid"], metadata.get("generation", 0))
        if self.unreadable.get(subject.uid) != subject:
            self.unreadable[subject.uid] = subject
            note = f"The operator can't read {subject.kind} {own_key}, so it ignores it. {advice}"
            log.error("%s", note, extra={} if plural == PROJECTS else {"session": key})
            self.events.record(subject, Event("Unreadable", note, warning=True))
        if plural == SESSIONS:
            self.lifecycle.cache.saw_unreadable(key, exists=True)


def _advice(error: Exception) -> str:
    """Says how to fix the object. It omits the error's text, which may quote a prompt or a secret."""
    if isinstance(error, _NewerFormatError):
        return "A later version of the operator wrote its status: upgrade to that version"
    if isinstance(error, ValidationError):
        fields = (f"{'.'.join(map(str, each['loc']))} ({each['type']})" for each in error.errors()[:3])
        return f"Correct {', '.join(fields)}"
    return f"Reading it raised {type(error).__name__}: undo the last change to it"
