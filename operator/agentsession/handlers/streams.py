"""Looks over kopf's shoulder at its lists and watches, for three things that it doesn't tell.

It has no cheap signal for the end of the first lists: the wait behind `kopf.index` takes quadratic time.
A deletion that falls between a broken watch and the next list is never delivered.
A watch that keeps failing is retried in silence.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

import aiohttp
import orjson

from agentsession.domain.base import Json
from agentsession.domain.names import Key
from agentsession.handlers.observe import Eyes, key_of

WATCH_FOR = 120
DEAD_AFTER = 2.5 * WATCH_FOR


def _clock() -> float:
    return asyncio.get_running_loop().time()


@dataclass(slots=True)
class _Stream:
    """One kind's objects, by UID, in one namespace or in all."""

    known: dict[str, Key] = field(default_factory=dict)
    listed: set[str] = field(default_factory=set)
    """By the list that is under way."""
    undelivered: set[str] = field(default_factory=set)
    is_listed: bool = False
    is_watched: bool = False
    watched_at: float = field(default_factory=_clock)


class Streams:
    def __init__(
        self,
        authorization: Callable[[], Awaitable[dict[str, str]]],
        eyes: Eyes,
        plurals: tuple[str, ...],
        namespaces: tuple[str, ...],
    ) -> None:
        self._authorization, self._eyes, self._everywhere = authorization, eyes, not namespaces
        self._streams = {(plural, each): _Stream() for plural in plurals for each in namespaces or ("",)}

    @property
    def dead(self) -> list[str]:
        return _named(name for name, each in self._streams.items() if _clock() > each.watched_at + DEAD_AFTER)

    @property
    def awaited(self) -> list[str]:
        """The watches that have not begun once."""
        return _named(name for name, each in self._streams.items() if not each.is_watched)

    def deliver(self, plural: str, body: Json, *, deleted: bool) -> None:
        metadata = body["metadata"]
        uid, key = metadata["uid"], key_of(plural, metadata)
        stream = self._streams[plural, "" if self._everywhere else metadata["namespace"]]
        if key and deleted:
            stream.known.pop(uid, None)
            self._eyes.lost(plural, key, uid)
        elif key:
            stream.known[uid] = key
            self._eyes.saw(plural, key, body)
        if uid in stream.undelivered:
            stream.undelivered.remove(uid)
            if not stream.undelivered:
                self._start_if_all_is_seen()

    async def __call__(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        request.headers.update(await self._authorization())
        response = await send(request)
        *rest, plural = request.url.parts
        stream = self._streams.get((plural, rest[-1] if rest[-2:-1] == ["namespaces"] else ""))
        if stream and response.ok and "watch" in request.url.query:
            stream.is_watched, stream.watched_at = True, _clock()
        elif stream and response.ok:
            page = orjson.loads(await response.read())
            self._note_page(plural, stream, page, first="continue" not in request.url.query)
        return response

    def _note_page(self, plural: str, stream: _Stream, page: Json, *, first: bool) -> None:
        if first:
            stream.listed, stream.undelivered = set(), set()
        uids = {each["metadata"]["uid"] for each in page["items"]}
        stream.listed |= uids
        stream.undelivered |= uids
        stream.is_listed = not page["metadata"].get("continue")
        if stream.is_listed:
            for uid in stream.known.keys() - stream.listed:
                self._eyes.lost(plural, stream.known.pop(uid), uid)
            stream.listed = set()
            self._start_if_all_is_seen()

    def _start_if_all_is_seen(self) -> None:
        if all(each.is_listed and not each.undelivered for each in self._streams.values()):
            self._eyes.lifecycle.start()


def _named(streams: Iterable[tuple[str, str]]) -> list[str]:
    return sorted(f"{plural} in {namespace}" if namespace else plural for plural, namespace in streams)
