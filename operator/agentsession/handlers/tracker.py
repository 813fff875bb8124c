"""Passes watch events on to the `EventHandler`, and works out three things that kopf does not report.

- When the first lists are complete, so that the lifecycle can start. kopf's own signal for that, the wait
  behind `kopf.index`, takes time that is quadratic in the number of objects.
- Which objects were deleted between a broken watch and the next list. kopf sends no event for those.
- Which watches keep failing. kopf retries those without telling any handler.
"""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field

from agentsession.domain.base import Json
from agentsession.domain.names import Key
from agentsession.handlers.events import EventHandler, key_of

WATCH_TIMEOUT = 120
"""Seconds after which the API server ends a watch request, and kopf makes the next."""
FAILED_AFTER = 2.5 * WATCH_TIMEOUT
"""Seconds without an accepted watch request, after which the watch counts as failed."""


def _clock() -> float:
    return asyncio.get_running_loop().time()


@dataclass(slots=True)
class _WatchState:
    """The state of the watch of one kind, in one namespace or in all. Objects are identified by UID."""

    known: dict[str, Key] = field(default_factory=dict)
    """The objects that the `EventHandler` has been given, and that have not been deleted since."""
    listed: set[str] = field(default_factory=set)
    """The objects on the pages received so far of the list in progress."""
    unhandled: set[str] = field(default_factory=set)
    """The listed objects for which kopf has not yet called the handler."""
    is_list_complete: bool = False
    has_started: bool = False
    accepted_at: float = field(default_factory=_clock)


class WatchTracker:
    def __init__(self, handler: EventHandler, plurals: Iterable[str], namespaces: tuple[str, ...]) -> None:
        """Tracks each kind in each namespace. With no namespaces, it tracks each kind cluster-wide."""
        self._handler, self._cluster_wide = handler, not namespaces
        self._watches = {(plural, each): _WatchState() for plural in plurals for each in namespaces or ("",)}

    @property
    def failed(self) -> list[str]:
        """The watches that the API server has not accepted for `FAILED_AFTER` seconds."""
        oldest = _clock() - FAILED_AFTER
        return _describe(scope for scope, watch in self._watches.items() if watch.accepted_at < oldest)

    @property
    def pending(self) -> list[str]:
        """The watches that the API server has never accepted."""
        return _describe(scope for scope, watch in self._watches.items() if not watch.has_started)

    def tracks(self, plural: str, namespace: str) -> bool:
        return (plural, namespace) in self._watches

    def on_event(self, plural: str, body: Json, *, deleted: bool) -> None:
        metadata = body["metadata"]
        uid, key = metadata["uid"], key_of(plural, metadata)
        watch = self._watches[plural, "" if self._cluster_wide else metadata["namespace"]]
        if key and deleted:
            watch.known.pop(uid, None)
            self._handler.on_deletion(plural, key, uid)
        elif key:
            watch.known[uid] = key
            self._handler.on_change(plural, key, body)
        if uid in watch.unhandled:
            watch.unhandled.remove(uid)
            if not watch.unhandled:
                self._start_if_synced()

    def on_watch_accepted(self, plural: str, namespace: str) -> None:
        watch = self._watches[plural, namespace]
        watch.has_started, watch.accepted_at = True, _clock()

    def on_list_page(self, plural: str, namespace: str, page: Json, *, first: bool) -> None:
        """Records one page of a list. After the last page, reports each known object that no page had."""
        watch = self._watches[plural, namespace]
        if first:
            watch.listed, watch.unhandled = set(), set()
        uids = {each["metadata"]["uid"] for each in page["items"]}
        watch.listed |= uids
        watch.unhandled |= uids
        watch.is_list_complete = not page["metadata"].get("continue")
        if watch.is_list_complete:
            for uid in watch.known.keys() - watch.listed:
                self._handler.on_deletion(plural, watch.known.pop(uid), uid)
            watch.listed = set()
            self._start_if_synced()

    def _start_if_synced(self) -> None:
        if all(watch.is_list_complete and not watch.unhandled for watch in self._watches.values()):
            self._handler.lifecycle.start()


def _describe(scopes: Iterable[tuple[str, str]]) -> list[str]:
    return sorted(f"{plural} in {namespace}" if namespace else plural for plural, namespace in scopes)
