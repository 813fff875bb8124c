"""Everything that depends on more of kopf than its public API. Check it whenever kopf is upgraded.

`tests/process/test_kopf_internals.py` runs the real kopf, and fails if a behaviour described here changes.
"""

import asyncio
import signal
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

import aiohttp
import kopf
import orjson

from agentsession.handlers.tracker import WatchTracker


class DetachedTimer:
    """Makes a registry's only timer run without a finalizer, and keeps a single copy of it running.

    kopf puts a finalizer on a timer's object, and has no option against that. Without the finalizer, kopf
    forgets a deleted object but never stops its timer, not even on exit. When the object is created again,
    kopf starts a second timer. Each timer has its own task, so this class cancels the older task.
    """

    def __init__(self, registry: kopf.OperatorRegistry) -> None:
        self._task: asyncio.Task[Any] | None = None
        self._stopped = False
        handlers = registry._spawning._handlers
        [timer] = handlers
        handlers[0] = replace(timer, requires_finalizer=False, fn=partial(self._call, timer.fn))

    def stop(self) -> None:
        """Stops the timer at once and for good, without waiting for kopf to shut down."""
        self._stopped = True
        if self._task:
            self._task.cancel()

    async def _call(self, handler: Callable[..., Any], /, **kwargs: Any) -> None:
        previous, self._task = self._task, asyncio.current_task()
        if self._stopped:
            self.stop()
        elif previous in (None, self._task):
            await handler(**kwargs)
        elif previous:
            previous.cancel()  # It may have just ticked, so the new timer skips its first call.


class NoDiffStorage(kopf.DiffBaseStorage):
    """Stops kopf from copying and comparing each object, which only handlers such as `on.update` need."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


def report_requests_to(tracker: WatchTracker) -> aiohttp.ClientMiddlewareType:
    """Returns a middleware for kopf's HTTP session, which reports each successful list and watch request.

    It relies on kopf listing a kind page by page before it watches it, calling `on.event` for every listed
    object, and listing again after a 410.
    """

    async def report(
        request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        response = await send(request)
        *parents, plural = request.url.parts
        namespace = parents[-1] if parents[-2:-1] == ["namespaces"] else ""
        if response.ok and tracker.tracks(plural, namespace):
            if "watch" in request.url.query:
                tracker.on_watch_accepted(plural, namespace)
            else:
                page = orjson.loads(await response.read())
                tracker.on_list_page(plural, namespace, page, first="continue" not in request.url.query)
        return response

    return report


async def spawn_tasks(on_signal: Callable[[], None], **options: Any) -> Collection[asyncio.Task[None]]:
    """Starts one instance of kopf and returns its tasks. To stop it, cancel them.

    `kopf.operator()` is not used because, on exit, it waits five seconds for every other task of the process
    and then cancels them. That would delay the handover of the Lease. Several instances can run side by side,
    because each keeps its state in the context variables of its own tasks.
    """
    tasks = await kopf.spawn_tasks(standalone=True, **options)
    handle_signals(on_signal)  # kopf has just replaced the process's signal handlers with its own.
    return tasks


def handle_signals(on_signal: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, on_signal)
