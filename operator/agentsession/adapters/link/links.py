"""Implements the Messenger port with a WebSocket to each runner. Its pings are the runner's probe."""

import asyncio
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from http import HTTPStatus

import aiohttp
from yarl import URL

from agentsession.adapters.link.connection import RESPONSE_TIMEOUT, LinkError, RunnerConnection
from agentsession.adapters.link.key import LinkKey
from agentsession.background import cancel_all
from agentsession.domain.facts import Pod
from agentsession.domain.names import LINK_PORT, Key
from agentsession.domain.protocol.link import (
    MAX_COMMAND_BYTES,
    MAX_REPORT_BYTES,
    PATH,
    Delivery,
    Guidance,
    acknowledges,
)
from agentsession.ports import Observer, PortError

_MIN_HEARTBEAT = 8.0


class Links:
    def __init__(
        self, link_key: LinkKey, observer: Observer, now: Callable[[], datetime], port: int = LINK_PORT
    ) -> None:
        self._link_key, self._observer, self._now, self._port = link_key, observer, now, port
        self._connections: dict[Key, RunnerConnection] = {}
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=(_reject_non_upgrades,),
        )

    def follow(self, key: Key, pod: Pod | None, probe_every: timedelta) -> None:
        connection = self._connections.get(key)
        if connection and pod and (connection.pod.uid, connection.pod.address) == (pod.uid, pod.address):
            return
        if connection:
            self._connections.pop(key).close()
        if pod:
            connect = partial(
                self._http.ws_connect,
                URL.build(scheme="http", host=pod.address or "", port=self._port, path=PATH),
                headers={"Authorization": f"Bearer {self._link_key.token(key, pod.nonce)}"},
                heartbeat=max(2 * probe_every.total_seconds(), _MIN_HEARTBEAT),
                autoping=False,  # So that pings and pongs count towards a flood.
                max_msg_size=MAX_REPORT_BYTES,
                timeout=aiohttp.ClientWSTimeout(ws_close=1),
            )
            on_change = partial(self._observer.saw_link, key)
            self._connections[key] = RunnerConnection(
                pod, connect, max(probe_every.total_seconds(), 1), on_change, self._now
            )

    async def send(self, key: Key, command: Delivery | Guidance) -> None:
        connection, text = self._connections.get(key), command.model_dump_json(exclude_none=True)
        if len(text.encode()) >= MAX_COMMAND_BYTES:
            raise PortError(f"The delivery is over {MAX_COMMAND_BYTES >> 20} MiB. Remove some messages")
        if connection is None or connection.socket is None:
            raise PortError("The link to the runner is down")
        try:
            async with asyncio.timeout(RESPONSE_TIMEOUT):
                await connection.socket.send_str(text)
                while not (
                    connection.published.report and acknowledges(connection.published.report, command)
                ):
                    if connection.socket is None:
                        raise PortError("The link to the runner went down")
                    await connection.changed.wait()
        except (aiohttp.ClientError, OSError) as error:
            raise PortError("The runner did not acknowledge") from error

    async def close(self) -> None:
        await cancel_all([connection.task for connection in self._connections.values()])
        await self._http.close()


async def _reject_non_upgrades(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Rejects any response but a WebSocket upgrade, so that a runner can't redirect the operator."""
    response = await send(request)
    if response.status == HTTPStatus.SWITCHING_PROTOCOLS:
        return response
    response.close()
    rejected = response.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
    raise LinkError(
        "it rejects the operator's token: delete the pod"
        if rejected
        else f"it answered with HTTP {response.status}"
    )
