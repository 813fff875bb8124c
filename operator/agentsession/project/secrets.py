"""Reads the Secrets that projects name. They are polled, so the operator needs no right to list Secrets."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from math import inf
from zlib import crc32

from cachetools import TTLCache

from agentsession.background import CoalescingTask, log_failure
from agentsession.domain.names import Key
from agentsession.domain.resources.project import AgentProject
from agentsession.ports import Store, explain
from agentsession.project.credentials import Credentials, Values, credentials_from, secret_names

_READ_EVERY = timedelta(minutes=1)
_SHORTEST_INTERVAL = timedelta(seconds=1)
_CACHE_SECONDS = 30
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)


@dataclass(slots=True)
class _Cached:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    read_at: datetime = _EPOCH
    values: Values = field(default=None, repr=False)


class SecretReader:
    """Lets all the projects that name one Secret share each read of it."""

    def __init__(self, store: Store, now: Callable[[], datetime]) -> None:
        self._store, self._now = store, now
        self._cache = TTLCache[Key, _Cached](inf, _CACHE_SECONDS, timer=lambda: now().timestamp())

    async def read(self, key: Key, *, newer_than: datetime) -> Values:
        """Returns the Secret's values as they were at some time after `newer_than`."""
        cached = self._cache.setdefault(key, _Cached())
        async with cached.lock:
            if cached.read_at <= newer_than:
                began_at = self._now()
                cached.values = await self._store.secret(key)
                cached.read_at = began_at
        return cached.values


class SecretsPoller:
    """Keeps one project's credentials up to date: each minute, and at once when the project is edited."""

    def __init__(
        self,
        project: AgentProject,
        reader: SecretReader,
        now: Callable[[], datetime],
        on_change: Callable[[], None],
    ) -> None:
        self._project, self._reader, self._now, self._on_change = project, reader, now, on_change
        self.credentials = Credentials()
        self.is_read = False
        """A read has ended since the project's last edit, even if it failed."""
        self._was_complete = False
        """Every Secret has been read without an error since the project's last edit."""
        self._values: Mapping[str, Values] = {}
        """What each Secret held when it was last read."""
        self._due_at: datetime | None = None
        """When the latest read became due. None before the first."""
        self._created_at = now()
        self._task = CoalescingTask(f"Reading the Secrets of {project.metadata.key}", self._read)

    def read_for(self, edited: AgentProject) -> None:
        """Reads at once, because a Secret is often changed together with its project."""
        self._project, self.is_read, self._was_complete = edited, False, False
        self._request(self._now())

    def tick(self, *, suspect: bool) -> None:
        """`suspect` means that the forge is failing, so someone may be about to fix a Secret."""
        has_problem = suspect or self.credentials.problem or self.credentials.notify_problem
        every = self._project.spec.timing.probe_every if has_problem else _READ_EVERY
        latest = _start_of_interval(self._project.metadata.namespace, every, self._now())
        if self._due_at is None or latest > self._due_at:
            self._request(max(latest, self._created_at))

    def cancel(self) -> None:
        self._task.cancel()

    def _request(self, due_at: datetime) -> None:
        self._due_at = due_at
        self._task.request()

    async def _read(self) -> None:
        project, due_at = self._project, self._due_at or self._created_at
        values: dict[str, Values] = {}
        errors: dict[str, str] = {}
        names = secret_names(project.spec)
        for name in dict.fromkeys(names.values()):
            key = Key(project.metadata.namespace, name)
            try:
                values[name] = await self._reader.read(key, newer_than=due_at)
            except Exception as error:
                log_failure(f"Reading Secret {key}", error)
                values[name], errors[name] = self._values.get(name), explain(error)
        if project is not self._project:  # It was edited meanwhile, and another read follows.
            return
        # Credentials that are known to fit this generation stay in use through a failed read.
        self._values, self._was_complete = values, self._was_complete or not errors
        credentials = credentials_from(project, values, {} if self._was_complete else errors)
        pod_secrets_read = errors.keys().isdisjoint(name for part, name in names.items() if part != "notify")
        credentials = replace(credentials, can_redact=self.credentials.can_redact or pod_secrets_read)
        if not self.is_read or credentials != self.credentials:
            self.credentials, self.is_read = credentials, True
            self._on_change()


def _start_of_interval(namespace: str, every: timedelta, now: datetime) -> datetime:
    """Intervals start at the same moment for all projects of a namespace, so they can share their reads.

    Each namespace has its own offset, which spreads the reads over time.
    """
    offset = timedelta(milliseconds=crc32(namespace.encode()))
    return now - (now - _EPOCH - offset) % max(every, _SHORTEST_INTERVAL)
