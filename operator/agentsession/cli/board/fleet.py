"""One watch of the sessions, shared by every open page."""

import threading
import time
from collections.abc import Iterator

from agentsession.cli.kube.cluster import SESSIONS, Cluster
from agentsession.cli.kube.detail import key_of, summary
from agentsession.cli.kube.watching import Changes, watch
from agentsession.domain.read_model.view import Json

_HEARTBEAT = 15
_GATHER = 0.1


def _card(session: Json) -> Json:
    return summary(session) | {"revision": session["metadata"]["resourceVersion"]}


class Fleet:
    def __init__(self, cluster: Cluster, namespace: str | None, selector: str | None) -> None:
        """Reads the fleet at once, so that a refusal is shown before a link is."""
        self.namespace = namespace
        self._scope = " · ".join(filter(None, [namespace or "all namespaces", selector]))
        self._cards: dict[str, Json] = {}
        self._trouble: str | None = None
        self._changed = threading.Condition()
        self._changes = watch(
            cluster, SESSIONS.path(namespace), {"labelSelector": selector}, trouble=self._report, keep=_card
        )
        self._take(next(self._changes))

    def keep_current(self) -> None:
        for changes in self._changes:
            self._take(changes)

    def updates(self) -> Iterator[Json]:
        """Every card, and from then on the differences. A slow page gets fewer, larger updates."""
        sent: dict[str, Json] | None = None
        cards, trouble = self._snapshot()
        while True:
            yield {
                "scope": self._scope,
                "everywhere": self.namespace is None,
                "reset": sent is None,
                "cards": [card for name, card in cards.items() if sent is None or sent.get(name) is not card],
                "gone": [name for name in sent or () if name not in cards],
                "trouble": trouble,
            }
            sent = cards
            time.sleep(_GATHER)
            with self._changed:
                if (sent, trouble) == (self._cards, self._trouble):
                    self._changed.wait(_HEARTBEAT)
            cards, trouble = self._snapshot()

    def _snapshot(self) -> tuple[dict[str, Json], str | None]:
        with self._changed:
            return dict(self._cards), self._trouble

    def _take(self, changes: Changes) -> None:
        with self._changed:
            for key in changes.gone:
                self._cards.pop(key, None)
            self._cards |= {key_of(card): card for card in changes.present}
            self._trouble = None
            self._changed.notify_all()

    def _report(self, trouble: str) -> None:
        with self._changed:
            self._trouble = trouble
            self._changed.notify_all()
