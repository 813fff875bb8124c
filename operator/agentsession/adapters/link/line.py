"""One runner's link, dialled again whenever it drops.

An agent can take its runner's place, so nothing that comes over a link may cost the operator much.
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

ANSWER_WITHIN = 10.0
MAX_FRAMES = 500
FLOOD_WINDOW = 5.0
_FIRST_RETRY = 0.05
# Each report is the runner's whole state, so of a burst only the last one matters.
_BETWEEN_NEWS = 0.05

Dial = Callable[[], AbstractAsyncContextManager[ClientWebSocketResponse]]


class LinkError(Exception):
    """Why a link is dropped. It never quotes the runner."""


class _Envelope(BaseModel):
    protocol: int = Field(PROTOCOL, ge=0, lt=2**31)


def parse_report(text: str) -> Report:
    try:
        # Another version's report need not fit this one's model.
        if (protocol := _Envelope.model_validate_json(text).protocol) != PROTOCOL:
            raise LinkError(f"it speaks protocol {protocol}, and this operator {PROTOCOL}: delete the pod")
        return Report.model_validate_json(text)
    except ValidationError:
        raise LinkError("it sent a report that can't be read") from None


class Line:
    def __init__(
        self,
        pod: Pod,
        dial: Dial,
        longest_pause: float,
        on_news: Callable[[Link], None],
        now: Callable[[], datetime],
    ) -> None:
        self.pod, self.news = pod, asyncio.Event()
        self.socket: ClientWebSocketResponse | None = None
        self.told = self._heard = Link(pod.uid)
        self._dial, self._longest_pause, self._on_news, self._now = dial, longest_pause, on_news, now
        self._loop = asyncio.get_running_loop()
        self._next_news: asyncio.TimerHandle | None = None
        self._frames, self._window_ends = 0, 0.0
        self.task = asyncio.create_task(self._keep_dialling())

    def hang_up(self) -> None:
        self.task.cancel()
        self._drop("the link was closed")

    async def _keep_dialling(self) -> None:
        pause = _FIRST_RETRY
        while True:
            earlier = self._heard.report
            self._drop(await self._listen())
            # Gently at first: a runner that is starting will answer within a second or two.
            pause = min(pause * 1.1, self._longest_pause) if self._heard.report is earlier else _FIRST_RETRY
            await asyncio.sleep(FLOOD_WINDOW if self._frames > MAX_FRAMES else pause)

    async def _listen(self) -> str:
        """Gives the reason why the link is down."""
        try:
            async with asyncio.timeout(ANSWER_WITHIN) as first_report, self._dial() as self.socket:
                async for frame in self.socket:
                    self._count_frame()
                    if frame.type == WSMsgType.PING:
                        await self.socket.pong(frame.data)
                    elif frame.type != WSMsgType.PONG:
                        self._hear(parse_report(_text_of(frame)))
                        first_report.reschedule(None)
        except LinkError as error:
            return str(error)
        except (aiohttp.ClientError, OSError):
            return "it can't be reached"
        return "it has gone silent"

    def _count_frame(self) -> None:
        if (now := self._loop.time()) >= self._window_ends:
            self._frames, self._window_ends = 0, now + FLOOD_WINDOW
        self._frames += 1
        if self._frames > MAX_FRAMES:
            raise LinkError(f"it sent over {MAX_FRAMES} frames in {FLOOD_WINDOW:g} seconds")

    def _hear(self, report: Report) -> None:
        self._heard = Link(self.pod.uid, report, self._now() - timedelta(seconds=report.quiet_seconds))
        if self._next_news is None:
            self._tell_and_pause()

    def _drop(self, error: str) -> None:
        self.socket = None
        if error != self._heard.error:
            self._heard = replace(self._heard, error=error)
        self._tell()

    def _tell_and_pause(self) -> None:
        self._next_news = self._loop.call_later(_BETWEEN_NEWS, self._tell_and_pause) if self._tell() else None

    def _tell(self) -> bool:
        if is_news := self._heard is not self.told:
            self.told = self._heard
            self._on_news(self.told)
        self.news.set()
        self.news.clear()
        return is_news


def _text_of(frame: WSMessage) -> str:
    if frame.type == WSMsgType.TEXT:
        return str(frame.data)
    if isinstance(frame.data, aiohttp.WebSocketError) and frame.data.code == WSCloseCode.MESSAGE_TOO_BIG:
        raise LinkError(f"it sent a report of over {MAX_REPORT_BYTES >> 10} KiB")
    timed_out = isinstance(frame.data, TimeoutError)
    raise LinkError("it has gone silent" if timed_out else "it sent a report that can't be read")
