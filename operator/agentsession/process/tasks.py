"""Helpers for running several tasks that must end together."""

import asyncio
from collections.abc import Collection, Coroutine
from typing import Any

from agentsession.background import cancel_all


async def run_until_one_ends(*work: Coroutine[Any, Any, object]) -> None:
    """Runs the coroutines until one ends, and then cancels the others. Raises what the first one raised."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        await wait_for_first(tasks)
    finally:
        await cancel_all(tasks)


async def wait_for_first(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Returns when one of the tasks has ended. Raises the exception that it ended with, if any."""
    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in done:
        if not task.cancelled():
            task.result()
