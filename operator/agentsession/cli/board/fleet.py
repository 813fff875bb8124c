"""Keeps a card for each session, from one watch that all open pages share."""

import threading
import time
from collections.abc import Iterator

from agentsession.cli.kube.cluster import SESSIONS, Cluster
from agentsession.cli.kube.watching import WatchUpdate, watch
from agentsession.cli.render.summary import summarize, summary_key
from agentsession.domain.read_model.view import Json

# Both are in seconds. A page gets an update at least every heartbeat, and at most once per batch window.
_HEARTBEAT = 15
_BATCH_WINDOW = 0.1


def _card(session: Json) -> Json:
    """Adds the revision, so that an open session page learns of changes that the summary does not show."""
    return summarize(session) | {"revision": session["metadata"]["resourceVersion"]}


class Fleet:
    def __init__(self, cluster: Cluster, namespace: str | None, selector: str | None) -> None:
        """Lists the sessions right away, so that an error is shown before any link is printed."""
        self.namespace = namespace
        self._scope = " · ".join(filter(None, [namespace or "all namespaces", selector]))
        self._cards: dict[str, Json] = {}
        self._outage: str | None = None
        self._changed = threading.Condition()
        self._watch = watch(
            cluster,
            SESSIONS.path(namespace),
            {"labelSelector": selector},
            on_outage=self._report_outage,
            transform=_card,
        )
        self._apply(next(self._watch))

    def keep_current(self) -> None:
        for update in self._watch:
            self._apply(update)

    def updates(self) -> Iterator[Json]:
        """Yields every card, and then only what changed. A slow page gets fewer, larger updates."""
        sent: dict[str, Json] | None = None
        cards, outage = self._snapshot()
        while True:
            yield {
                "scope": self._scope,
                "everywhere": self.namespace is None,
                "reset": sent is None,
                "cards": [card for name, card in cards.items() if sent is None or sent.get(name) is not card],
                "gone": [name for name in sent or () if name not in cards],
                "outage": outage,
            }
            sent = cards
            time.sleep(_BATCH_WINDOW)
            with self._changed:
                if (sent, outage) == (self._cards, self._outage):
                    self._changed.wait(_HEARTBEAT)
            cards, outage = self._snapshot()

    def _snapshot(self) -> tuple[dict[str, Json], str | None]:
        with self._changed:
            return dict(self._cards), self._outage

    def _apply(self, update: WatchUpdate) -> None:
        with self._changed:
            for key in update.gone:
                self._cards.pop(key, None)
            self._cards |= {summary_key(card): card for card in update.present}
            self._outage = None
            self._changed.notify_all()

    def _report_outage(self, outage: str) -> None:
        with self._changed:
            self._outage = outage
            self._changed.notify_all()
