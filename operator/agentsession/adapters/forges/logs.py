"""Extracts the useful part of a log of any size: its first errors, its last errors and its end."""

import asyncio
import re
from collections import deque
from contextlib import suppress

import aiohttp
from yarl import URL

from agentsession.adapters.forges.api import ForgeApi
from agentsession.domain.forge import MAX_LOG_EXCERPT
from agentsession.domain.text import clip
from agentsession.ports import ForgeError

_READING_SECONDS = 20
_BLOCK = 2**18
_LONGEST_LINE = 400
_BEFORE, _AFTER = 2, 5
_FIRST_ERRORS = _LAST_ERRORS = 6
_TAIL_LINES = 40
_MAX_MATCHES = 200
_GAP = "[…]"

# Searching for these is many times faster than matching `_ERROR`, which then checks only the lines found.
_KEYWORDS = (b"error", b"fail", b"fatal", b"panic", b"traceback", b"exception", b"err!", b"not ok")
_ERROR = re.compile(
    r"(?<![-/.\w])(?<!\b0 )(?<!\bno )(errors?|fail(ed|ures?|ing)?|fatal|panic(ked)?|traceback|err!|not ok)"
    r"(?![-/\w]|\.\w|[:=] ?0\b)|\w(error|exception):",
    re.IGNORECASE,
)
_NOISE = re.compile(
    r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(\x07|\x1b\\)"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f]"
)

Lines = dict[int, bytes]
"""Lines of a log, by the offset at which each starts."""


class LogExcerpt:
    """Takes a log piece by piece, and builds its excerpt in bounded memory."""

    def __init__(self) -> None:
        self._window = bytearray()
        self._offset = 0
        self._searched = 0
        self._first: list[Lines] = []
        self._last: deque[Lines] = deque(maxlen=_LAST_ERRORS)

    def feed(self, piece: bytes) -> None:
        self._window += piece
        if len(self._window) >= 3 * _BLOCK:
            # The windows overlap, so that an error near the edge of one still has the lines around it.
            self._search(len(self._window) - _BLOCK // 8)
            dropped = len(self._window) - _BLOCK // 4
            del self._window[:dropped]
            self._offset += dropped
            self._searched -= dropped

    def text(self) -> str:
        self._search(len(self._window))
        tail = self._lines_around(len(self._window), _TAIL_LINES, 0)
        errors = [*self._first[:1], *reversed(self._last), *self._first[1:]]
        chosen: dict[int, tuple[int, str]] = {}
        room = MAX_LOG_EXCERPT

        def choose(lines: list[tuple[int, bytes]], leave: int) -> None:
            nonlocal room
            room -= len(_GAP) + 1
            for start, raw in lines:
                line = _clean(raw)
                if start not in chosen:
                    if room - len(line) - 1 < leave:
                        return
                    chosen[start] = start + len(raw) + 1, line
                    room -= len(line) + 1

        for lines in errors:
            choose(sorted(lines.items()), leave=MAX_LOG_EXCERPT // 4)
        choose(sorted(tail.items(), reverse=True), leave=len(_GAP) + 1)

        shown, expected = [], 0
        for start, (end, line) in sorted(chosen.items()):
            shown += [line] if start == expected else [_GAP, line]
            expected = end
        return clip("\n".join(shown).strip(), MAX_LOG_EXCERPT)

    def _search(self, end: int) -> None:
        lowered = self._window.lower()
        starts = set()
        for keyword in _KEYWORDS:
            # Take a limited number of matches from each end, so that a log full of errors is still cheap.
            low, high = self._searched, min(end + len(keyword), len(lowered))
            for _ in range(_MAX_MATCHES // 2):
                if (first := lowered.find(keyword, low, high)) < 0:
                    break
                last = lowered.rfind(keyword, low, high)
                low, high = first + 1, last
                starts |= {lowered.rfind(b"\n", 0, first) + 1, lowered.rfind(b"\n", 0, last) + 1}
        self._searched = end

        def is_error(start: int) -> bool:
            line = self._window[start : start + 4 * _LONGEST_LINE].partition(b"\n")[0]
            return _ERROR.search(_clean(bytes(line))) is not None

        candidates = deque(sorted(starts))
        while candidates and len(self._first) < _FIRST_ERRORS:
            if is_error(start := candidates.popleft()):
                self._first.append(self._lines_around(start, _BEFORE, _AFTER))
        latest: list[Lines] = []
        while candidates and len(latest) < _LAST_ERRORS:
            if is_error(start := candidates.pop()):
                latest.append(self._lines_around(start, _BEFORE, _AFTER))
        self._last.extend(reversed(latest))

    def _lines_around(self, position: int, before: int, after: int) -> Lines:
        start = position + 1
        for _ in range(before + 1):
            start = self._window.rfind(b"\n", 0, max(start - 1, 0)) + 1
        lines = {}
        while start < len(self._window) and (start <= position or (after := after - 1) >= 0):
            end = self._window.find(b"\n", start)
            end = len(self._window) if end < 0 else end
            lines[self._offset + start] = bytes(self._window[start:end])
            start = end + 1
        return lines


def _clean(raw: bytes) -> str:
    # A carriage return redraws the line, as progress bars do.
    last_drawn = raw.rstrip(b"\r").rpartition(b"\r")[2]
    line = last_drawn[: 4 * _LONGEST_LINE].decode(errors="replace")
    return clip(_NOISE.sub("", line).rstrip(), _LONGEST_LINE)


def excerpt_of(text: str) -> str:
    excerpt = LogExcerpt()
    excerpt.feed(text.encode())
    return excerpt.text()


async def fetch_excerpt(api: ForgeApi, url: URL, *, follow: bool) -> str:
    """Reads a log on the forge. With `follow`, it follows a redirect to other storage without the token."""
    async with api.stream("GET", url) as response:
        if not (follow and 300 <= response.status < 400):
            return await _read(response)
        location = url.join(URL(response.headers["Location"], encoded=True))
    return await fetch_public_excerpt(api.http, location, follow=True)


async def fetch_public_excerpt(http: aiohttp.ClientSession, url: URL, *, follow: bool) -> str:
    timeout = aiohttp.ClientTimeout(total=2 * _READING_SECONDS)
    try:
        async with http.get(url, allow_redirects=follow, timeout=timeout) as response:
            return await _read(response)
    except (aiohttp.ClientError, TimeoutError):
        # The message names only the host, because the rest of the URL contains a signature.
        raise ForgeError(
            f"{url.host}, which holds the log, is unreachable. Let the operator reach it."
        ) from None


async def _read(response: aiohttp.ClientResponse) -> str:
    if response.status >= 500 or response.status == 429:
        raise ForgeError(f"{response.url.host} answered {response.status} for a log. Check its health.")
    if response.status != 200 or response.content_type == "text/html":
        return ""
    excerpt = LogExcerpt()
    with suppress(TimeoutError):
        async with asyncio.timeout(_READING_SECONDS):
            async for piece in response.content.iter_chunked(_BLOCK):
                excerpt.feed(piece)
                await asyncio.sleep(0)  # Reading a fast stream never yields to other tasks.
        return excerpt.text()
    note = "\n[The rest of the log took too long to read.]"
    return clip(excerpt.text(), MAX_LOG_EXCERPT - len(note)) + note
