"""Puts the operator together: serve, wait for the Lease, lead, hand over."""

import asyncio
import os
import signal
import ssl
from collections.abc import Collection, Coroutine
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.request import getproxies

import aiohttp
import kopf
from aiohttp import web
from kubernetes.aio import config
from kubernetes.aio.client.api_client import ApiClient
from kubernetes.aio.client.configuration import Configuration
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
from agentsession.domain.names import Key
from agentsession.handlers.endpoints import Endpoints, Leading
from agentsession.handlers.measures import MeasuredStore
from agentsession.handlers.metrics import Metrics
from agentsession.handlers.observe import Eyes
from agentsession.handlers.settings import Settings
from agentsession.handlers.streams import Streams
from agentsession.handlers.watches import GROUPS, kopf_registry, kopf_settings
from agentsession.lifecycle.cache import Cache
from agentsession.lifecycle.manager import Lifecycle
from agentsession.ports import Ports

_now = partial(datetime.now, UTC)


async def operate(settings: Settings) -> bool:
    """Gives whether it stopped because it was asked to."""
    stop = asyncio.Event()
    _stop_on_signals(stop)
    async with AsyncExitStack() as stack:
        # Connections of its own, so that a renewal never waits behind the sessions' requests.
        api = Api(await stack.enter_async_context(await _kubernetes_client()))
        address = URL.build(scheme="http", host=settings.pod_ip, port=settings.listen_port)
        lease = Lease(api, Key(settings.namespace, settings.name), settings.pod_name, str(address), _now)
        endpoints = Endpoints(lease, await stack.enter_async_context(_http()), Metrics(_now))
        server = web.AppRunner(endpoints.application(), access_log=None, shutdown_timeout=1)
        await server.setup()
        stack.push_async_callback(server.cleanup)
        await web.TCPSite(server, port=settings.listen_port).start()

        stack.push_async_callback(lease.release)
        await _until_one_ends(lease.acquire(), stop.wait())
        if not stop.is_set():
            await _until_one_ends(_lead(settings, endpoints, stop), lease.keep(), stop.wait())
    return stop.is_set()


async def _lead(settings: Settings, endpoints: Endpoints, stop: asyncio.Event) -> None:
    """Runs until it is cancelled. Nothing acts once it has returned."""
    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(await _kubernetes_client())
        api, cache, metrics = Api(client, endpoints.lease.is_held), Cache(), endpoints.metrics
        link_key = await LinkKey.load(api, Key(settings.namespace, f"{settings.name}-link"))
        # It trusts what the install's CA bundle adds. Looking for a proxy slows each request.
        outside = await stack.enter_async_context(_http(trust_env=bool(getproxies())))
        links = Links(link_key, cache, _now)
        events = KubernetesEvents(api, settings.pod_name, _now)
        policies = NetworkPolicies(api, settings.network_policy)
        ports = Ports(
            store=MeasuredStore(api, metrics.measures),
            runtime=IsolatedPods(api, settings.install, link_key, policies),
            workspace=Claims(api),
            messenger=links,
            notifier=AppriseNotifier(),
            events=events,
            connect=lambda spec, secret: connect(spec, secret, outside),
            now=_now,
        )
        eyes = Eyes(Lifecycle(ports, cache), events, policies.renew)
        streams = Streams(api.authorization, eyes, tuple(GROUPS), settings.watch_namespaces)
        watching = await stack.enter_async_context(
            _http(client.rest_client.ssl_context, middlewares=(streams,))
        )
        endpoints.leading, metrics.eyes = Leading(eyes.lifecycle, streams), eyes
        tasks = await kopf.spawn_tasks(
            registry=kopf_registry(streams, client.configuration.host, watching),
            settings=kopf_settings(),
            standalone=True,
            clusterwide=not settings.watch_namespaces,
            namespaces=settings.watch_namespaces,
        )
        # kopf has just taken the signals over, and its own way of stopping waits seconds for our tasks.
        _stop_on_signals(stop)
        tasks = [*tasks, asyncio.create_task(events.run()), asyncio.create_task(_tick(eyes.lifecycle))]
        stack.push_async_callback(_cancel, tasks)
        stack.push_async_callback(links.close)
        stack.push_async_callback(eyes.lifecycle.close)
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()


async def _tick(lifecycle: Lifecycle) -> None:
    while True:
        await asyncio.sleep(1)
        lifecycle.tick()


def _stop_on_signals(stop: asyncio.Event) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)


async def _kubernetes_client() -> ApiClient:
    configuration = Configuration()
    if "KUBERNETES_SERVICE_HOST" in os.environ:
        config.load_incluster_config(configuration)
    else:
        await config.load_kube_config(client_configuration=configuration)
    # The API server is never behind the proxy, and looking for one would slow every request.
    configuration.proxy = None
    configuration.client_session_kwargs = {"trust_env": False}
    return ApiClient(configuration)


def _http(context: ssl.SSLContext | None = None, **options: Any) -> aiohttp.ClientSession:
    connector = aiohttp.TCPConnector(limit=0, ssl=context or ssl.create_default_context())
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar(), **options)


async def _until_one_ends(*work: Coroutine[Any, Any, object]) -> None:
    tasks = [asyncio.create_task(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await _cancel(tasks)
    for task in done:
        if not task.cancelled():
            task.result()


async def _cancel(tasks: Collection[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
