"""Many requests, a few at a time, so that a verb's time is not the sum of their round trips."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
E = TypeVar("E", bound=Exception)

AT_ONCE = 8


def at_once(request: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """The answers in order. A failure, or Ctrl-C, stops those that have not begun.

    The first goes alone: it opens the connection that the others share, and is often the only one.
    """
    items = iter(items)
    yield from map(request, islice(items, 1))
    if others := list(items):
        from concurrent.futures import ThreadPoolExecutor  # Slow to import.

        pool = ThreadPoolExecutor(AT_ONCE)
        try:
            yield from pool.map(request, others)
        finally:
            pool.shutdown(cancel_futures=True)


def outcomes(request: Callable[[T], R], items: Sequence[T], refusal: type[E]) -> Iterator[tuple[T, R | E]]:
    """Each item with its answer or its refusal, which does not stop the others."""

    def attempt(item: T) -> R | E:
        try:
            return request(item)
        except refusal as error:
            return error

    return zip(items, at_once(attempt, items), strict=True)
