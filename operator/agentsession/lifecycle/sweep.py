"""When a project's pull requests are read: in batches, slower when quiet, and at once when it matters."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from agentsession.domain.facts import ForgeRead
from agentsession.domain.forge import Hint, Lookup, PullRequest
from agentsession.domain.names import Key
from agentsession.domain.states import PrState
from agentsession.lifecycle.chore import Chore
from agentsession.lifecycle.connection import Connection
from agentsession.lifecycle.queue import backoff
from agentsession.ports import Observer

# How many polls apart a pull request is read, by how long it has been unchanged.
_PACE = ((timedelta(hours=2), 20), (timedelta(minutes=10), 4))
_TOPIC = "pull requests"
_LONGEST_BACKOFF = 120.0
# However a decision goes, it can't ask for reads faster than this.
_BETWEEN_READS = timedelta(seconds=0.5)
_ASK_AGAIN_AFTER = timedelta(seconds=2)
_ASK_AGAIN_FOR = timedelta(seconds=30)


@dataclass(slots=True)
class _Watch:
    lookup: Lookup
    changed_at: datetime
    due_at: datetime | None
    """When it is read out of turn."""
    fresh: bool = False
    seen: PullRequest | None = None
    read_at: datetime | None = None
    misses: int = 0
    """Reads in a row in which this lookup alone failed."""

    def concerns(self, hint: Hint) -> bool:
        pr = self.seen
        named = self.lookup.number in hint.numbers or self.lookup.branch in hint.branches
        return named or (pr is not None and pr.head_sha in hint.commits)


class Sweep:
    def __init__(self, connection: Connection, observer: Observer, now: Callable[[], datetime]) -> None:
        self._connection, self._observer, self._now = connection, observer, now
        self._watches: dict[Key, _Watch] = {}
        self._out_of_turn: set[Key] = set()
        self._missed: set[Key] = set()
        self._polls, self._polled_at = 0, now()
        # Two lanes, so that a long sweep doesn't hold up the read that an agent waits for.
        self._routine = Chore("The forge sweep", self._poll)
        self._urgent = Chore("A forge read", self._read_out_of_turn)

    @property
    def problem(self) -> str | None:
        watches = (self._watches.get(key) for key in self._missed)
        branch = next((watch.lookup.branch for watch in watches if watch and watch.misses > 1), None)
        return branch and f"The forge will not show the pull request of branch {branch}"

    def watch(self, key: Key, lookup: Lookup | None, known: ForgeRead | None, *, refresh: bool) -> None:
        if lookup is None:
            self._watches.pop(key, None)
            self._out_of_turn.discard(key)
            self._missed.discard(key)
            return
        began = key not in self._watches
        watch = self._watches.setdefault(key, _Watch(lookup, self._now(), None))
        watch.lookup = lookup
        self._note(key, watch, known.pull_request if known else None)
        if refresh or known is None or (lookup.number is None and began):
            self._hurry(key, watch, fresh=refresh)

    def take_hint(self, hint: Hint) -> None:
        for key, watch in self._watches.items():
            if watch.concerns(hint):
                self._hurry(key, watch, fresh=not hint.checks_only, again=True)
            elif watch.seen and watch.seen.base_branch in hint.branches:
                watch.changed_at = self._now()  # It may conflict now, so it is lively again.

    def tick(self, poll_every: timedelta) -> None:
        if self._out_of_turn:
            self._urgent.kick()
        pace = self._connection.pace
        if not self._watches:
            self._connection.note(_TOPIC, None)
        elif self._connection.fails_at(_TOPIC) or self._now() >= self._polled_at + poll_every * pace:
            self._polled_at = self._now()
            self._routine.kick()

    def cancel(self) -> None:
        self._routine.cancel()
        self._urgent.cancel()

    def _hurry(self, key: Key, watch: _Watch, *, fresh: bool, again: bool = False) -> None:
        """A lookup that failed keeps its later time, unless there is news of it."""
        if again or (watch.due_at is None and watch.read_at is None):
            watch.due_at = self._now()
        elif watch.due_at is None and watch.read_at:
            watch.due_at = watch.read_at + _BETWEEN_READS
        watch.fresh |= fresh
        self._out_of_turn.add(key)
        self._urgent.kick()

    def _note(self, key: Key, watch: _Watch, pr: PullRequest | None) -> None:
        if pr != watch.seen:
            watch.seen, watch.changed_at = pr, self._now()
        undecided = pr is not None and pr.state == PrState.OPEN and pr.conflicts is None
        if undecided and watch.due_at is None and self._now() < watch.changed_at + _ASK_AGAIN_FOR:
            watch.due_at = self._now() + _ASK_AGAIN_AFTER
            self._out_of_turn.add(key)

    async def _poll(self) -> None:
        if not self._connection.is_usable:
            return
        self._polls += 1
        now, every = self._now(), self._connection.fails_at(_TOPIC)
        paces = {
            key: next((n for age, n in _PACE if now >= w.changed_at + age), 1)
            for key, w in self._watches.items()
        }
        due = {key: self._watches[key] for key, pace in paces.items() if every or self._polls % pace == 0}
        await self._read(due, fresh=False, awaited=False)

    async def _read_out_of_turn(self) -> None:
        for fresh in (True, False):
            if not self._connection.is_usable:
                return
            now, waiting = self._now(), ((key, self._watches[key]) for key in self._out_of_turn)
            due = {key: w for key, w in waiting if w.fresh == fresh and w.due_at and w.due_at <= now}
            for key, watch in due.items():
                watch.due_at, watch.fresh, watch.read_at = None, False, now
                self._out_of_turn.remove(key)
            for key in await self._read(due, fresh=fresh, awaited=True):
                if failed := self._watches.get(key):
                    failed.due_at = self._now() + timedelta(
                        seconds=backoff(failed.misses + 2, _LONGEST_BACKOFF)
                    )
                    self._hurry(key, failed, fresh=fresh)

    async def _read(self, watches: dict[Key, _Watch], *, fresh: bool, awaited: bool) -> list[Key]:
        """Gives the keys that it got no answer for."""
        if not watches:
            return []
        began_at, lookups = self._now(), {key: watch.lookup for key, watch in watches.items()}
        found = (
            await self._connection.ask(_TOPIC, lambda forge: forge.read([*lookups.values()], fresh=fresh))
            or {}
        )
        for key, lookup in lookups.items():
            watch = watches[key]
            if self._watches.get(key) is not watch:
                continue
            if lookup in found:
                watch.misses = 0
                self._missed.discard(key)
                self._note(key, watch, found[lookup])
                read = ForgeRead(found[lookup], began_at, self._now(), lookup.number, routine=not fresh)
                self._observer.saw_forge(key, read, awaited=awaited)
            elif not self._connection.fails_at(_TOPIC):
                watch.misses += 1
                self._missed.add(key)
        return [key for key, lookup in lookups.items() if lookup not in found]
