"""Sends several requests at a time, so that a verb's time is not the sum of their round trips."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
E = TypeVar("E", bound=Exception)

_WORKERS = 8


def map_parallel(request: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yields the results in order. A failure or Ctrl-C cancels the requests that have not started."""
    pool = ThreadPoolExecutor(_WORKERS)
    try:
        yield from pool.map(request, items)
    finally:
        # Waiting for the running ones would delay Ctrl-C until a slow cluster or a login has answered.
        pool.shutdown(wait=False, cancel_futures=True)


def try_each(request: Callable[[T], R], items: Sequence[T], caught: type[E]) -> Iterator[tuple[T, R | E]]:
    """Yields each item with its result, or with its error of type `caught`, which stops no other request."""

    def attempt(item: T) -> R | E:
        try:
            return request(item)
        except caught as error:
            return error

    return zip(items, map_parallel(attempt, items), strict=True)
