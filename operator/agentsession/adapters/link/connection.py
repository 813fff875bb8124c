"""The WebSocket connection to one runner, which reconnects whenever it drops.

The agent could impersonate its runner, so the size and rate of incoming frames are limited.
"""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from datetime import datetime, timedelta

import aiohttp
from aiohttp import ClientWebSocketResponse, WSCloseCode, WSMessage, WSMsgType
from pydantic import BaseModel, Field, ValidationError

from agentsession.domain.facts import Link, Pod
from agentsession.domain.protocol.link import MAX_REPORT_BYTES, PROTOCOL, Report

RESPONSE_TIMEOUT = 10.0
MAX_FRAMES = 500
FLOOD_WINDOW = 5.0
_FIRST_RETRY = 0.05
# Each report is the runner's whole state, so of several within this time only the last is published.
_PUBLISH_INTERVAL = 0.05

Connect = Callable[[], AbstractAsyncContextManager[ClientWebSocketResponse]]


class LinkError(Exception):
    """The reason for dropping a link. The message never quotes what the runner sent."""


class _Envelope(BaseModel):
    protocol: int = Field(PROTOCOL, ge=0, lt=2**31)


def parse_report(text: str) -> Report:
    try:
        # Check the version first, because another version's report may not fit the model.
        if (protocol := _Envelope.model_validate_json(text).protocol) != PROTOCOL:
            raise LinkError(f"it speaks protocol {protocol}, and this operator {PROTOCOL}: delete the pod")
        return Report.model_validate_json(text)
    except ValidationError:
        raise LinkError("it sent a report that can't be read") from None


class RunnerConnection:
    """Keeps a link to one pod, and publishes its state to `on_change`.

    `published` is the state last passed on, and `changed` wakes the tasks that wait for the next one.
    """

    def __init__(
        self,
        pod: Pod,
        connect: Connect,
        max_retry_delay: float,
        on_change: Callable[[Link], None],
        now: Callable[[], datetime],
    ) -> None:
        self.pod, self.changed = pod, asyncio.Event()
        self.socket: ClientWebSocketResponse | None = None
        self.published = self._latest = Link(pod.uid)
        self._connect, self._max_retry_delay, self._on_change, self._now = (
            connect,
            max_retry_delay,
            on_change,
            now,
        )
        self._loop = asyncio.get_running_loop()
        self._publish_timer: asyncio.TimerHandle | None = None
        self._frames, self._window_ends = 0, 0.0
        self.task = asyncio.create_task(self._reconnect_forever())

    def close(self) -> None:
        self.task.cancel()
        self._mark_down("the link was closed")

    async def _reconnect_forever(self) -> None:
        delay = _FIRST_RETRY
        while True:
            earlier = self._latest.report
            self._mark_down(await self._listen())
            # The delay grows much more slowly than a `Backoff`, because a runner that is starting will answer
            # within a second or two, and its task waits for this connection.
            delay = (
                min(delay * 1.1, self._max_retry_delay) if self._latest.report is earlier else _FIRST_RETRY
            )
            await asyncio.sleep(FLOOD_WINDOW if self._frames > MAX_FRAMES else delay)

    async def _listen(self) -> str:
        """Connects and receives reports until the link is down. Returns the reason why it is."""
        try:
            async with asyncio.timeout(RESPONSE_TIMEOUT) as first_report, self._connect() as self.socket:
                async for frame in self.socket:
                    self._count_frame()
                    if frame.type == WSMsgType.PING:
                        await self.socket.pong(frame.data)
                    elif frame.type != WSMsgType.PONG:
                        self._receive(parse_report(_text_of(frame)))
                        first_report.reschedule(None)
        except LinkError as error:
            return str(error)
        except (aiohttp.ClientError, OSError):
            return "it can't be reached"
        return "it has stopped responding"

    def _count_frame(self) -> None:
        if (now := self._loop.time()) >= self._window_ends:
            self._frames, self._window_ends = 0, now + FLOOD_WINDOW
        self._frames += 1
        if self._frames > MAX_FRAMES:
            raise LinkError(f"it sent over {MAX_FRAMES} frames in {FLOOD_WINDOW:g} seconds")

    def _receive(self, report: Report) -> None:
        self._latest = Link(self.pod.uid, report, self._now() - timedelta(seconds=report.quiet_seconds))
        if self._publish_timer is None:
            self._publish_throttled()

    def _mark_down(self, error: str) -> None:
        self.socket = None
        if error != self._latest.error:
            self._latest = replace(self._latest, error=error)
        self._publish()

    def _publish_throttled(self) -> None:
        """Publishes now, and holds back further reports for `_PUBLISH_INTERVAL`."""
        self._publish_timer = (
            self._loop.call_later(_PUBLISH_INTERVAL, self._publish_throttled) if self._publish() else None
        )

    def _publish(self) -> bool:
        """Passes on the latest state if it is new, and returns whether it was."""
        if is_new := self._latest is not self.published:
            self.published = self._latest
            self._on_change(self.published)
        self.changed.set()
        self.changed.clear()
        return is_new


def _text_of(frame: WSMessage) -> str:
    if frame.type == WSMsgType.TEXT:
        return str(frame.data)
    if isinstance(frame.data, aiohttp.WebSocketError) and frame.data.code == WSCloseCode.MESSAGE_TOO_BIG:
        raise LinkError(f"it sent a report of over {MAX_REPORT_BYTES >> 10} KiB")
    timed_out = isinstance(frame.data, TimeoutError)
    raise LinkError("it has stopped responding" if timed_out else "it sent a report that can't be read")
