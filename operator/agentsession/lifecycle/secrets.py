"""Projects that name the same Secret share each read of it."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from math import inf
from zlib import crc32

from cachetools import TTLCache

from agentsession.domain.names import Key
from agentsession.ports import Store

_KEEP_FOR = 30
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
_SHORTEST_ROUND = timedelta(seconds=1)


def round_began_at(namespace: str, every: timedelta, now: datetime) -> datetime:
    """A namespace's projects look at the same moment, and different namespaces at different ones."""
    offset = timedelta(milliseconds=crc32(namespace.encode()))
    return now - (now - _EPOCH - offset) % max(every, _SHORTEST_ROUND)


@dataclass(slots=True)
class _Copy:
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)
    asked_at: datetime = _EPOCH
    values: Mapping[str, str] | None = field(default=None, repr=False)


class Secrets:
    def __init__(self, store: Store, now: Callable[[], datetime]) -> None:
        self._store, self._now = store, now
        self._copies = TTLCache[Key, _Copy](inf, _KEEP_FOR, timer=lambda: now().timestamp())

    async def read(self, key: Key, *, after: datetime) -> Mapping[str, str] | None:
        """As it was at some time after that one. None if it did not exist."""
        copy = self._copies.setdefault(key, _Copy())
        async with copy.reading:
            if copy.asked_at <= after:
                now = self._now()
                copy.values = await self._store.secret(key)
                copy.asked_at = now
        return copy.values
