"""The Messenger: a WebSocket to each runner. Its pings are the probe of the agent's side."""

import asyncio
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from http import HTTPStatus

import aiohttp
from yarl import URL

from agentsession.adapters.link.key import LinkKey
from agentsession.adapters.link.line import ANSWER_WITHIN, Line, LinkError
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

_SHORTEST_HEARTBEAT = 8.0


class Links:
    def __init__(
        self, link_key: LinkKey, observer: Observer, now: Callable[[], datetime], port: int = LINK_PORT
    ) -> None:
        self._link_key, self._observer, self._now, self._port = link_key, observer, now, port
        self._lines: dict[Key, Line] = {}
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=(_only_upgrades,),
        )

    def follow(self, key: Key, pod: Pod | None, probe_every: timedelta) -> None:
        line = self._lines.get(key)
        if line and pod and (line.pod.uid, line.pod.address) == (pod.uid, pod.address):
            return
        if line:
            self._lines.pop(key).hang_up()
        if pod:
            dial = partial(
                self._http.ws_connect,
                URL.build(scheme="http", host=pod.address or "", port=self._port, path=PATH),
                headers={"Authorization": f"Bearer {self._link_key.token(key, pod.nonce)}"},
                heartbeat=max(2 * probe_every.total_seconds(), _SHORTEST_HEARTBEAT),
                autoping=False,  # So that pings and pongs count towards a flood.
                max_msg_size=MAX_REPORT_BYTES,
                timeout=aiohttp.ClientWSTimeout(ws_close=1),
            )
            on_news = partial(self._observer.saw_link, key)
            self._lines[key] = Line(pod, dial, max(probe_every.total_seconds(), 1), on_news, self._now)

    async def send(self, key: Key, command: Delivery | Guidance) -> None:
        line, text = self._lines.get(key), command.model_dump_json(exclude_none=True)
        if len(text.encode()) >= MAX_COMMAND_BYTES:
            raise PortError(f"The delivery is over {MAX_COMMAND_BYTES >> 20} MiB. Remove some messages")
        if line is None or line.socket is None:
            raise PortError("The link to the runner is down")
        try:
            async with asyncio.timeout(ANSWER_WITHIN):
                await line.socket.send_str(text)
                while not (line.told.report and acknowledges(line.told.report, command)):
                    if line.socket is None:
                        raise PortError("The link to the runner went down")
                    await line.news.wait()
        except (aiohttp.ClientError, OSError) as error:
            raise PortError("The runner did not acknowledge") from error

    async def close(self) -> None:
        for line in self._lines.values():
            line.task.cancel()
        await asyncio.gather(*(line.task for line in self._lines.values()), return_exceptions=True)
        await self._http.close()


async def _only_upgrades(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp would follow a redirect, to wherever the runner likes."""
    response = await send(request)
    if response.status == HTTPStatus.SWITCHING_PROTOCOLS:
        return response
    response.close()
    rejected = response.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
    raise LinkError(
        "it rejects the operator's token: delete the pod" if rejected else f"it said {response.status}"
    )
