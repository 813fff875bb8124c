"""Runs forge requests concurrently, either failing together or each failing by itself."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TypeVar

from agentsession.adapters.forges.api import RequestRefusedError

K = TypeVar("K")
T = TypeVar("T")

logger = logging.getLogger(__name__)


async def gather_or_cancel(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Returns the results in order. The first failure cancels the other calls, and is raised unwrapped."""
    tasks = [asyncio.ensure_future(call) for call in calls]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


async def gather_by_key(
    keys: Iterable[K], call: Callable[[K], Awaitable[T]]
) -> dict[K, T | RequestRefusedError]:
    """Calls `call` for each key, and returns the results by key.

    A refused request becomes that key's result. Any other failure would affect every key, so it is raised.
    """

    async def attempt(key: K) -> tuple[K, T | RequestRefusedError]:
        try:
            return key, await call(key)
        except RequestRefusedError as error:
            return key, error

    return dict(await gather_or_cancel(map(attempt, keys)))


def raise_if_refused(result: T | RequestRefusedError) -> T:
    if isinstance(result, RequestRefusedError):
        raise result
    return result


def drop_refused(results: Mapping[K, T | RequestRefusedError]) -> dict[K, T]:
    """Returns the results that succeeded. If none did, it raises the first refusal so that users see why."""
    succeeded = {
        key: result for key, result in results.items() if not isinstance(result, RequestRefusedError)
    }
    if failures := [result for result in results.values() if isinstance(result, RequestRefusedError)]:
        if not succeeded:
            raise failures[0]
        logger.warning("%d of %d lookups failed. The first: %s", len(failures), len(results), failures[0])
    return succeeded
