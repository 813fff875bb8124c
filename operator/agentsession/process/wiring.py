"""Builds the operator from its parts, and runs one replica: first as a standby, then as the leader."""

import asyncio
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from functools import partial
from urllib.request import getproxies

from aiohttp import web
from yarl import URL

from agentsession.adapters.forges.connect import connect
from agentsession.adapters.kubernetes.api import Api
from agentsession.adapters.kubernetes.claims import Claims
from agentsession.adapters.kubernetes.events import KubernetesEvents
from agentsession.adapters.kubernetes.lease import Lease
from agentsession.adapters.kubernetes.network_policies import IsolatedPods, NetworkPolicies
from agentsession.adapters.link.key import LinkKey
from agentsession.adapters.link.links import Links
from agentsession.adapters.notifications import AppriseNotifier
from agentsession.background import cancel_all
from agentsession.domain.names import Key
from agentsession.handlers.events import EventHandler
from agentsession.handlers.timer import TickHandler
from agentsession.handlers.tracker import WatchTracker
from agentsession.handlers.watches import GROUPS
from agentsession.lifecycle.cache import Cache
from agentsession.lifecycle.manager import Lifecycle
from agentsession.ports import Ports
from agentsession.process.clients import http_session, kubernetes_client
from agentsession.process.endpoints import Endpoints, LeaderParts
from agentsession.process.kopf_internals import handle_signals
from agentsession.process.kopf_runner import KopfRunner
from agentsession.process.metrics import Metrics
from agentsession.process.settings import Settings
from agentsession.process.status_metrics import InstrumentedStore
from agentsession.process.tasks import run_until_one_ends, wait_for_first

_now = partial(datetime.now, UTC)


class LeaseLostError(Exception):
    """The leader could not renew its Lease in time, or another replica took it."""


async def run_replica(settings: Settings) -> None:
    """Runs until SIGTERM or SIGINT, and then releases the Lease. Raises `LeaseLostError` if it loses it."""
    stop = asyncio.Event()
    handle_signals(stop.set)
    async with AsyncExitStack() as stack:
        # The Lease has its own connections, so that a renewal never waits behind the sessions' requests.
        api = Api(await stack.enter_async_context(await kubernetes_client()))
        address = URL.build(scheme="http", host=settings.pod_ip, port=settings.listen_port)
        lease = Lease(api, Key(settings.namespace, settings.name), settings.pod_name, str(address), _now)
        endpoints = Endpoints(lease, await stack.enter_async_context(http_session()), Metrics(_now))
        server = web.AppRunner(endpoints.application(), access_log=None, shutdown_timeout=1)
        await server.setup()
        stack.push_async_callback(server.cleanup)
        await web.TCPSite(server, port=settings.listen_port).start()

        stack.push_async_callback(lease.release)
        await run_until_one_ends(lease.acquire(), stop.wait())
        if not stop.is_set():
            await run_until_one_ends(_lead(settings, endpoints, stop), lease.keep(), stop.wait())
    if not stop.is_set():
        raise LeaseLostError("The Lease was lost. This replica exits, and is a standby after its restart")


async def _lead(settings: Settings, endpoints: Endpoints, stop: asyncio.Event) -> None:
    """Runs the leader's parts until it is cancelled or one of them fails. It then stops them all."""
    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(await kubernetes_client())
        api, cache, metrics = Api(client, endpoints.lease.is_held), Cache(), endpoints.metrics
        link_key = await LinkKey.load(api, Key(settings.namespace, f"{settings.name}-link"))
        # `trust_env` looks up the proxy for every request, which is slow, so it is on only if there is one.
        forge_http = await stack.enter_async_context(http_session(trust_env=bool(getproxies())))
        links = Links(link_key, cache, _now)
        events = KubernetesEvents(api, settings.pod_name, _now)
        policies = NetworkPolicies(api, settings.network_policy)
        ports = Ports(
            store=InstrumentedStore(api, metrics.status),
            runtime=IsolatedPods(api, settings.install, link_key, policies),
            workspace=Claims(api),
            messenger=links,
            notifier=AppriseNotifier(),
            events=events,
            connect=lambda spec, secret: connect(spec, secret, forge_http),
            now=_now,
        )
        lifecycle = Lifecycle(ports, cache)
        handler, ticks = EventHandler(lifecycle, events, policies.renew), TickHandler(lifecycle.tick)
        tracker = WatchTracker(handler, GROUPS, settings.watch_namespaces)
        endpoints.leader, metrics.handler = LeaderParts(lifecycle, tracker, ticks), handler

        host, ssl_context = client.configuration.host, client.rest_client.ssl_context
        runner = KopfRunner(stack, host, ssl_context, api.authorization, on_signal=stop.set)
        await runner.start_watches(tracker, settings.watch_namespaces)
        timer = await runner.start_timer(ticks, endpoints.lease.key)
        posting = asyncio.create_task(events.run())
        # These run in reverse order. Everything that acts stops first, because kopf can be slow to stop.
        stack.push_async_callback(cancel_all, [posting])
        stack.push_async_callback(links.close)
        stack.push_async_callback(lifecycle.close)
        stack.callback(timer.stop)
        await wait_for_first([*runner.tasks, posting])
