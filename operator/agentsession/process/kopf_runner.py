"""Configures and runs kopf: one instance for the watches, and one for the timer.

An instance watches each of its kinds in each of its namespaces. The timer's Lease is in the operator's
namespace, which need not be a watched one, so a single instance would need rights that the operator lacks.
"""

import asyncio
import ssl
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any

import aiohttp
import kopf

from agentsession.background import cancel_all
from agentsession.domain.names import GROUP, MANAGED_BY, MANAGER, Key
from agentsession.handlers.events import OWNED
from agentsession.handlers.timer import LEASES, TickHandler, timer_registry
from agentsession.handlers.tracker import WATCH_TIMEOUT, WatchTracker
from agentsession.handlers.watches import watch_registry
from agentsession.process import kopf_internals
from agentsession.process.clients import http_session


@dataclass
class KopfRunner:
    """Starts instances of kopf. They run until `stack` is closed."""

    stack: AsyncExitStack
    server: str
    ssl_context: ssl.SSLContext | None
    authorization: Callable[[], Awaitable[dict[str, str]]]
    """Returns the headers for one request. A service account's token is rotated, so they can change."""
    on_signal: Callable[[], None]
    tasks: list[asyncio.Task[None]] = field(default_factory=list)
    """The tasks of all instances. One of them ends only when its instance has failed."""

    async def start_watches(self, tracker: WatchTracker, namespaces: Sequence[str]) -> None:
        """Watches the operator's four kinds in these namespaces. With none, it watches the whole cluster."""
        settings = _common_settings()
        # An idle worker keeps its object in memory, and after a list there is a worker for every object.
        settings.queueing.idle_timeout = 0.1
        for plural in OWNED:
            settings.watching.label_selectors["v1", plural] = f"{MANAGED_BY}={MANAGER}"
        report = kopf_internals.report_requests_to(tracker)
        await self._start(watch_registry(tracker), settings, namespaces, report)

    async def start_timer(self, handler: TickHandler, lease: Key) -> kopf_internals.DetachedTimer:
        settings = _common_settings()
        # With this selector, RBAC can limit `list` and `watch` to the one Lease.
        settings.watching.field_selectors[LEASES] = f"metadata.name={lease.name}"
        registry = timer_registry(handler)
        timer = kopf_internals.DetachedTimer(registry)
        await self._start(registry, settings, [lease.namespace])
        self.stack.callback(timer.stop)
        return timer

    async def _start(
        self,
        registry: kopf.OperatorRegistry,
        settings: kopf.OperatorSettings,
        namespaces: Sequence[str],
        *middlewares: aiohttp.ClientMiddlewareType,
    ) -> None:
        session = http_session(self.ssl_context, middlewares=(self._authorize, *middlewares))
        await self.stack.enter_async_context(session)

        @kopf.on.login(registry=registry)
        async def login(**_: Any) -> kopf.AiohttpSession:
            return kopf.AiohttpSession(server=self.server, aiohttp_session=session)

        tasks = await kopf_internals.spawn_tasks(
            self.on_signal,
            registry=registry,
            settings=settings,
            clusterwide=not namespaces,
            namespaces=namespaces,
        )
        self.stack.push_async_callback(cancel_all, tasks)
        self.tasks += tasks

    async def _authorize(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        request.headers.update(await self.authorization())
        return await send(request)


def _common_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    # Scanning would watch CRDs and namespaces, which needs cluster-wide rights.
    settings.scanning.disabled = True
    settings.persistence.diffbase_storage = kopf_internals.NoDiffStorage()
    # kopf removes its finalizer from every object that it sees, when no handler needs it. Under the default
    # name, that would be the finalizer of any other kopf operator. No object has one of this name.
    settings.persistence.finalizer = f"{GROUP}/unused"
    settings.networking.request_timeout = 60
    settings.watching.connect_timeout = 10
    settings.watching.server_timeout = WATCH_TIMEOUT
    settings.watching.client_timeout = WATCH_TIMEOUT + 10
    settings.watching.chunk_size = 500
    return settings
