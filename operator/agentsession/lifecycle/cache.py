"""Each observer's latest report, by session. A fact that is news queues the session's key."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from agentsession.domain.facts import Claim, Dependency, ForgeRead, Link, Pod, PodRead, Refusal
from agentsession.domain.names import Key
from agentsession.domain.resources.session import AgentSession
from agentsession.lifecycle.roster import Groups

_REMEMBERED_DELETIONS = 20_000


@dataclass(slots=True)
class Entry:
    session: AgentSession | None = None
    unreadable: bool = False
    """The session exists, in a form that this version can't read. Nothing of it is touched."""
    pods: dict[str, Pod] = field(default_factory=dict)
    claims: dict[str, Claim] = field(default_factory=dict)
    refusals: dict[str, Refusal] = field(default_factory=dict)
    pod_read: PodRead | None = None
    link: Link | None = None
    forge: ForgeRead | None = None
    arrived: frozenset[str] = frozenset()
    decided: tuple[str, Key] | None = None
    """The UID and the project of the session that the latest pass was for."""
    meaning: Dependency | None = None
    """What the session meant to its dependents when they were last woken."""
    waits_for: tuple[str, ...] = ()

    def is_orphan(self, claim: Claim) -> bool:
        return not self.unreadable and (self.session is None or self.session.identity != claim.name)

    def begin_anew(self, session: AgentSession | None) -> None:
        self.session, self.unreadable, self.refusals = session, False, {}
        self.pod_read, self.link, self.forge, self.arrived = None, None, None, frozenset()


class Cache:
    """The Observer. A watch and the answer to a write race each other, so older news is dropped."""

    def __init__(self) -> None:
        self.entries: defaultdict[Key, Entry] = defaultdict(Entry)
        self.on_news: Callable[[Key], None] = lambda key: None
        self._by_project = Groups[Key]()
        self._deleted: OrderedDict[str, None] = OrderedDict()

    def session(self, key: Key) -> AgentSession | None:
        entry = self.entries.get(key)
        return entry.session if entry else None

    def sessions_of(self, project: Key) -> list[AgentSession]:
        return [session for key in self._by_project[project] if (session := self.session(key))]

    def has_seen(self, key: Key, version: int) -> bool:
        session = self.session(key)
        return session is not None and session.metadata.version >= version

    def saw_session(self, session: AgentSession, *, own_write: bool = False) -> None:
        """A status that was just decided needs no second pass."""
        key, metadata = session.key, session.metadata
        if metadata.uid in self._deleted or self.has_seen(key, metadata.version):
            return
        if metadata.deletion_timestamp:
            self.saw_deletion(key, metadata.uid)
            return
        entry = self.entries[key]
        if entry.session is None or entry.session.metadata.uid != metadata.uid:
            entry.begin_anew(session)
            self._by_project.place(key, [session.project_key])
        entry.session, entry.unreadable = session, False
        if not own_write:
            self.on_news(key)

    def saw_unreadable(self, key: Key, *, exists: bool) -> None:
        self.entries[key].unreadable = exists
        self.on_news(key)

    def saw_pod(self, key: Key, pod: Pod) -> None:
        entry = self.entries[key]
        if self._is_news(pod, entry.pods.get(pod.name)):
            entry.pods[pod.name] = pod
            if entry.session and pod.name == entry.session.identity:
                entry.pod_read = None
            self.on_news(key)

    def saw_claim(self, key: Key, claim: Claim) -> None:
        claims = self.entries[key].claims
        if self._is_news(claim, claims.get(claim.name)):
            claims[claim.name] = claim
            self.on_news(key)

    def saw_deletion(self, key: Key, uid: str) -> None:
        self._deleted[uid] = None
        if len(self._deleted) > _REMEMBERED_DELETIONS:
            self._deleted.popitem(last=False)
        entry = self.entries[key]
        if entry.session and entry.session.metadata.uid == uid:
            entry.begin_anew(None)
            self._by_project.place(key, ())
        entry.pods = {name: pod for name, pod in entry.pods.items() if pod.uid != uid}
        entry.claims = {name: claim for name, claim in entry.claims.items() if claim.uid != uid}
        self.on_news(key)

    def read_pod(self, key: Key, name: str, *, failed: bool) -> None:
        entry, outcome = self.entries[key], PodRead.FAILED if failed else PodRead.GONE
        if not failed and (pod := entry.pods.get(name)):
            self.saw_deletion(key, pod.uid)
        if entry.pod_read != outcome:
            entry.pod_read = outcome
            self.on_news(key)

    def saw_refusal(self, key: Key, name: str, refusal: Refusal | None) -> None:
        refusals = self.entries[key].refusals
        known = refusals.pop(name, None)
        if refusal:
            refusals[name] = refusal
            # The words can differ each time (a quota's usage), which is no reason to try again at once.
            if known is None or (known.cause.reason, known.permanent) != (
                refusal.cause.reason,
                refusal.permanent,
            ):
                self.on_news(key)

    def saw_link(self, key: Key, link: Link) -> None:
        self.entries[key].link = link
        self.on_news(key)

    def saw_forge(self, key: Key, read: ForgeRead, *, awaited: bool) -> None:
        entry = self.entries[key]
        known = entry.forge
        if known is None or read.began_at >= known.began_at:
            entry.forge = read
        if awaited or known is None or known.pull_request != read.pull_request:
            self.on_news(key)

    def saw_arrival(self, key: Key, notice_id: str) -> None:
        entry = self.entries[key]
        outbox = entry.session.status.outbox if entry.session else ()
        entry.arrived = (entry.arrived | {notice_id}) & {notice.id for notice in outbox}
        self.on_news(key)

    def _is_news(self, seen: Pod | Claim, known: Pod | Claim | None) -> bool:
        return seen.uid not in self._deleted and (known is None or seen.version > known.version)
