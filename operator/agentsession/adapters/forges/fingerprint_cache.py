"""Caches detail that is expensive to fetch, with a cheap fingerprint that shows whether it is current."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from cachetools import TLRUCache

F = TypeVar("F")
T = TypeVar("T")

_MAX_BYTES = 32 * 2**20


@dataclass(frozen=True, slots=True)
class CachedDetail(Generic[F, T]):
    fingerprint: F
    detail: T
    expires_at: float


class FingerprintCache(Generic[F, T]):
    """Holds detail by the number of its issue or pull request.

    Entries expire after `seconds`, because some changes, such as a person's access, alter no fingerprint.
    """

    def __init__(self, seconds: float, size: Callable[[T], int]) -> None:
        self._seconds = seconds
        self._entries: TLRUCache[int, CachedDetail[F, T]] = TLRUCache(
            _MAX_BYTES,
            lambda _number, cached, _time: cached.expires_at,
            timer=_now,
            getsizeof=lambda cached: min(size(cached.detail), _MAX_BYTES),
        )

    def entry(self, number: int) -> CachedDetail[F, T] | None:
        """Returns the cached entry, whatever its fingerprint."""
        return self._entries.get(number)

    def get(self, number: int, fingerprint: F) -> T | None:
        """Returns the cached detail only if its fingerprint matches."""
        cached = self.entry(number)
        return cached.detail if cached and cached.fingerprint == fingerprint else None

    def put(
        self, number: int, fingerprint: F, detail: T, *, derived_from: CachedDetail[F, T] | None = None
    ) -> None:
        """Stores the detail. If it reuses part of an older entry, it expires when that entry would have."""
        expires_at = derived_from.expires_at if derived_from else _now() + self._seconds
        self._entries[number] = CachedDetail(fingerprint, detail, expires_at)

    def invalidate(self, number: int) -> None:
        self._entries.pop(number, None)


def _now() -> float:
    return asyncio.get_running_loop().time()
