"""Detail that is dear to fetch, kept beside a cheap fingerprint that tells whether it still holds."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from cachetools import TLRUCache

F = TypeVar("F")
T = TypeVar("T")

_BUDGET = 32 * 2**20


@dataclass(frozen=True, slots=True)
class Kept(Generic[F, T]):
    fingerprint: F
    detail: T
    until: float


class Memory(Generic[F, T]):
    def __init__(self, seconds: float, size: Callable[[T], int]) -> None:
        """Entries expire, since some changes, such as a person's access, show in no fingerprint."""
        self._seconds = seconds
        self._entries: TLRUCache[int, Kept[F, T]] = TLRUCache(
            _BUDGET,
            lambda _number, kept, _time: kept.until,
            timer=_now,
            getsizeof=lambda kept: min(size(kept.detail), _BUDGET),
        )

    def last(self, number: int) -> Kept[F, T] | None:
        return self._entries.get(number)

    def recall(self, number: int, fingerprint: F) -> T | None:
        kept = self.last(number)
        return kept.detail if kept and kept.fingerprint == fingerprint else None

    def keep(self, number: int, fingerprint: F, detail: T, *, built_on: Kept[F, T] | None = None) -> None:
        """What was built on earlier detail expires when that would have."""
        until = built_on.until if built_on else _now() + self._seconds
        self._entries[number] = Kept(fingerprint, detail, until)

    def forget(self, number: int) -> None:
        self._entries.pop(number, None)


def _now() -> float:
    return asyncio.get_running_loop().time()
