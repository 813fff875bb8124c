"""The cache: the latest observation of each session, and of its pods, claims, link and pull request."""

from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from agentsession.domain.facts import Claim, ForgeRead, Link, Pod, PodRead
from agentsession.domain.names import Key
from agentsession.domain.resources.session import AgentSession
from agentsession.lifecycle.index import Index

_REMEMBERED_DELETIONS = 20_000

T = TypeVar("T", Pod, Claim)


@dataclass(frozen=True, slots=True)
class Observed:
    """All that has been observed under one session's key. Pods and claims can outlive their session."""

    session: AgentSession | None = None
    unreadable: bool = False
    """The session exists, in a form that this version can't read. Nothing of it is touched."""
    pods: Mapping[str, Pod] = field(default_factory=dict)
    claims: Mapping[str, Claim] = field(default_factory=dict)
    pod_read: PodRead | None = None
    link: Link | None = None
    forge: ForgeRead | None = None
    sent_notices: frozenset[str] = frozenset()

    @property
    def orphans(self) -> list[Claim]:
        """The claims whose session is gone, or has been replaced by one with another task."""
        own = self.session.identity if self.session else None
        return [] if self.unreadable else [claim for claim in self.claims.values() if claim.name != own]


_NOTHING = Observed()


class Cache:
    """Implements the Observer port, and calls `on_change` with a session's key when it learns something new.

    A watch and the response to a write race each other, so an observation of an older version is dropped.
    """

    def __init__(self) -> None:
        self.on_change: Callable[[Key], None] = lambda key: None
        self._entries: dict[Key, Observed] = {}
        self._by_project = Index[Key]()
        self._deleted: OrderedDict[str, None] = OrderedDict()
        """The UIDs of the latest deletions, so that a late observation brings no object back."""

    @property
    def entries(self) -> Mapping[Key, Observed]:
        return self._entries

    def get(self, key: Key) -> Observed:
        return self._entries.get(key, _NOTHING)

    def session(self, key: Key) -> AgentSession | None:
        return self.get(key).session

    def sessions_of(self, project: Key) -> list[AgentSession]:
        return [session for key in self._by_project[project] if (session := self.session(key))]

    def has_seen(self, key: Key, version: int) -> bool:
        session = self.session(key)
        return session is not None and session.metadata.version >= version

    def saw_session(self, session: AgentSession, *, just_decided: bool = False) -> None:
        """`just_decided` marks the reducer's own status write, which needs no further pass."""
        key, metadata, known = session.key, session.metadata, self.session(session.key)
        if metadata.uid in self._deleted or self.has_seen(key, metadata.version):
            return
        if metadata.deletion_timestamp:
            self.saw_deletion(key, metadata.uid)
            return
        if known is None or known.metadata.uid != metadata.uid:
            self._replace_session(key, session)
        else:
            self._update(key, session=session, unreadable=False)
        if not just_decided:
            self.on_change(key)

    def saw_unreadable(self, key: Key, *, exists: bool) -> None:
        self._update(key, unreadable=exists)
        self.on_change(key)

    def saw_pod(self, key: Key, pod: Pod) -> None:
        known = self.get(key)
        if self._is_newer(pod, known.pods):
            is_main = known.session is not None and pod.name == known.session.identity
            self._update(
                key, pods={**known.pods, pod.name: pod}, pod_read=None if is_main else known.pod_read
            )
            self.on_change(key)

    def saw_claim(self, key: Key, claim: Claim) -> None:
        claims = self.get(key).claims
        if self._is_newer(claim, claims):
            self._update(key, claims={**claims, claim.name: claim})
            self.on_change(key)

    def saw_deletion(self, key: Key, uid: str) -> None:
        self._deleted[uid] = None
        if len(self._deleted) > _REMEMBERED_DELETIONS:
            self._deleted.popitem(last=False)
        known = self.get(key)
        if known.session and known.session.metadata.uid == uid:
            self._replace_session(key, None)
        else:
            self._update(key, pods=_without(uid, known.pods), claims=_without(uid, known.claims))
        self.on_change(key)

    def saw_pod_read(self, key: Key, expected: Pod | None, result: PodRead) -> None:
        if expected and result == PodRead.GONE:
            self.saw_deletion(key, expected.uid)
        if self.get(key).pod_read != result:
            self._update(key, pod_read=result)
            self.on_change(key)

    def saw_link(self, key: Key, link: Link) -> None:
        self._update(key, link=link)
        self.on_change(key)

    def saw_forge(self, key: Key, read: ForgeRead, *, awaited: bool) -> None:
        known = self.get(key).forge
        if known is None or read.began_at >= known.began_at:
            self._update(key, forge=read)
        if awaited or known is None or known.pull_request != read.pull_request:
            self.on_change(key)

    def saw_notice_sent(self, key: Key, notice_id: str) -> None:
        known = self.get(key)
        outbox = {notice.id for notice in known.session.status.outbox} if known.session else set()
        self._update(key, sent_notices=(known.sent_notices | {notice_id}) & outbox)
        self.on_change(key)

    def _replace_session(self, key: Key, session: AgentSession | None) -> None:
        """Keeps the key's pods and claims, and forgets all that was observed of its earlier session."""
        known = self.get(key)
        self._store(key, Observed(session, pods=known.pods, claims=known.claims))
        self._by_project.set(key, [session.project_key] if session else ())

    def _update(self, key: Key, **changes: Any) -> None:
        self._store(key, replace(self.get(key), **changes))

    def _store(self, key: Key, observed: Observed) -> None:
        if observed.session or observed.unreadable or observed.pods or observed.claims:
            self._entries[key] = observed
        else:
            self._entries.pop(key, None)

    def _is_newer(self, seen: T, known: Mapping[str, T]) -> bool:
        earlier = known.get(seen.name)
        return seen.uid not in self._deleted and (earlier is None or seen.version > earlier.version)


def _without(uid: str, objects: Mapping[str, T]) -> dict[str, T]:
    return {name: each for name, each in objects.items() if each.uid != uid}
