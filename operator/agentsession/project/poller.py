"""The forge poller: reads a project's pull requests in batches.

Routine polls read a pull request less often the longer it has been unchanged. Urgent reads serve a session
that waits for one, or follow a webhook.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from agentsession.background import CoalescingTask
from agentsession.domain.backoff import Backoff
from agentsession.domain.facts import ForgeRead
from agentsession.domain.forge import Hint, Lookup, PullRequest
from agentsession.domain.names import Key
from agentsession.domain.states import PrState
from agentsession.ports import Observer
from agentsession.project.connection import ForgeConnection, Topic

# A pull request that has been unchanged for this long is read only at every Nth poll.
_EVERY_NTH_POLL = ((timedelta(hours=2), 20), (timedelta(minutes=10), 4))
_BACKOFF = Backoff(1, 120)
# The shortest time between two urgent reads for one session, however often `decide` asks for one.
_BETWEEN_READS = timedelta(seconds=0.5)
# A forge works out conflicts in the background, so it is asked again soon after a change.
_ASK_ABOUT_CONFLICTS_EVERY = timedelta(seconds=2)
_ASK_ABOUT_CONFLICTS_FOR = timedelta(seconds=30)


@dataclass(slots=True)
class _Watch:
    """One session's pull request."""

    lookup: Lookup
    changed_at: datetime
    seen: PullRequest | None = None
    urgent_at: datetime | None = None
    """When its next urgent read is due."""
    fresh: bool = False
    """That read must fetch every detail again."""
    last_urgent_at: datetime | None = None
    is_being_read: bool = False
    """An urgent read is under way. A routine poll must not overtake it, or its result would be dropped."""
    misses: int = 0
    """Reads in a row in which this lookup failed while the rest of its batch worked."""

    def matches(self, hint: Hint) -> bool:
        pr = self.seen
        named = self.lookup.number in hint.numbers or self.lookup.branch in hint.branches
        return named or (pr is not None and pr.head_sha in hint.commits)

    def polls_between_reads(self, now: datetime) -> int:
        return next((polls for age, polls in _EVERY_NTH_POLL if now >= self.changed_at + age), 1)


class ForgePoller:
    def __init__(self, connection: ForgeConnection, observer: Observer, now: Callable[[], datetime]) -> None:
        self._connection, self._observer, self._now = connection, observer, now
        self._watches: dict[Key, _Watch] = {}
        self._urgent: set[Key] = set()
        self._missed: set[Key] = set()
        self._polls, self._polled_at = 0, now()
        # Two tasks, so that a long routine poll doesn't hold up the read that an agent waits for.
        self._routine_task = CoalescingTask("Polling the forge", self._poll)
        self._urgent_task = CoalescingTask("Reading the forge", self._read_urgent)

    @property
    def problem(self) -> str | None:
        """Names a pull request that can't be read, though others can."""
        watches = (self._watches.get(key) for key in self._missed)
        branch = next((watch.lookup.branch for watch in watches if watch and watch.misses > 1), None)
        return branch and f"The forge will not show the pull request of branch {branch}"

    def watch(self, key: Key, lookup: Lookup | None, known: ForgeRead | None, *, refresh: bool) -> None:
        """Follows this pull request for a session, or none. With `refresh`, it is read in full at once."""
        if lookup is None:
            self._watches.pop(key, None)
            self._urgent.discard(key)
            self._missed.discard(key)
            return
        is_new = key not in self._watches
        watch = self._watches.setdefault(key, _Watch(lookup, self._now()))
        watch.lookup = lookup
        self._note_seen(key, watch, known.pull_request if known else None)
        if refresh or known is None or (lookup.number is None and is_new):
            self._read_soon(key, watch, fresh=refresh)

    def take_hint(self, hint: Hint) -> None:
        for key, watch in self._watches.items():
            if watch.matches(hint):
                watch.urgent_at = self._now()
                self._read_soon(key, watch, fresh=not hint.checks_only)
            elif watch.seen and watch.seen.base_branch in hint.branches:
                watch.changed_at = self._now()  # Its base has moved, so poll it often: it may conflict now.

    def tick(self, poll_every: timedelta) -> None:
        connection = self._connection
        if self._urgent:
            self._urgent_task.request()
        if not self._watches:
            connection.set_problem(Topic.PULL_REQUESTS, None)
        elif self._is_failing or self._now() >= self._polled_at + poll_every * connection.slowdown:
            self._polled_at = self._now()
            self._routine_task.request()

    def cancel(self) -> None:
        self._routine_task.cancel()
        self._urgent_task.cancel()

    @property
    def _is_failing(self) -> bool:
        return self._connection.is_failing(Topic.PULL_REQUESTS)

    def _read_soon(self, key: Key, watch: _Watch, *, fresh: bool) -> None:
        """Asks for an urgent read. One that has a time already, such as a retry, keeps that time."""
        if watch.urgent_at is None:
            watch.urgent_at = watch.last_urgent_at + _BETWEEN_READS if watch.last_urgent_at else self._now()
        watch.fresh |= fresh
        self._urgent.add(key)
        self._urgent_task.request()

    def _note_seen(self, key: Key, watch: _Watch, pr: PullRequest | None) -> None:
        now = self._now()
        if pr != watch.seen:
            watch.seen, watch.changed_at = pr, now
        conflicts_unknown = pr is not None and pr.state == PrState.OPEN and pr.conflicts is None
        if (
            conflicts_unknown
            and watch.urgent_at is None
            and now < watch.changed_at + _ASK_ABOUT_CONFLICTS_FOR
        ):
            watch.urgent_at = now + _ASK_ABOUT_CONFLICTS_EVERY
            self._urgent.add(key)

    async def _poll(self) -> None:
        if not self._connection.is_usable:
            return
        self._polls += 1
        now, read_all = self._now(), self._is_failing
        due = {
            key: watch
            for key, watch in self._watches.items()
            if not watch.is_being_read and (read_all or self._polls % watch.polls_between_reads(now) == 0)
        }
        await self._read(due, fresh=False, awaited=False)

    async def _read_urgent(self) -> None:
        for fresh in (True, False):
            if not self._connection.is_usable:
                return
            now, waiting = self._now(), ((key, self._watches[key]) for key in self._urgent)
            due = {key: w for key, w in waiting if w.fresh == fresh and w.urgent_at and w.urgent_at <= now}
            for key, watch in due.items():
                watch.urgent_at, watch.fresh, watch.last_urgent_at = None, False, now
                self._urgent.remove(key)
            for key in await self._read_exclusively(due, fresh=fresh):
                if failed := self._watches.get(key):
                    failed.urgent_at = self._now() + timedelta(seconds=_BACKOFF.after(failed.misses + 1))
                    self._read_soon(key, failed, fresh=fresh)

    async def _read_exclusively(self, watches: dict[Key, _Watch], *, fresh: bool) -> list[Key]:
        for watch in watches.values():
            watch.is_being_read = True
        try:
            return await self._read(watches, fresh=fresh, awaited=True)
        finally:
            for watch in watches.values():
                watch.is_being_read = False

    async def _read(self, watches: dict[Key, _Watch], *, fresh: bool, awaited: bool) -> list[Key]:
        """Reads these pull requests and reports them to the observer. Returns the keys whose read failed."""
        if not watches:
            return []
        began_at, lookups = self._now(), {key: watch.lookup for key, watch in watches.items()}
        batch = [*lookups.values()]
        found = await self._connection.read(Topic.PULL_REQUESTS, lambda f: f.read(batch, fresh=fresh)) or {}
        for key, lookup in lookups.items():
            watch = watches[key]
            if self._watches.get(key) is not watch:
                continue
            if lookup in found:
                watch.misses = 0
                self._missed.discard(key)
                self._note_seen(key, watch, found[lookup])
                read = ForgeRead(found[lookup], began_at, self._now(), lookup.number, may_be_cached=not fresh)
                self._observer.saw_forge(key, read, awaited=awaited)
            elif not self._is_failing:
                watch.misses += 1
                self._missed.add(key)
        return [key for key, lookup in lookups.items() if lookup not in found]
