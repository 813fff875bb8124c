"""The one way to a forge: where the token goes, how long a call may take, and what a failure is called."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any
from weakref import WeakValueDictionary

import aiohttp
import orjson
from cachetools import LRUCache
from yarl import URL

from agentsession.domain.base import Json
from agentsession.domain.forge import Quota
from agentsession.domain.text import Redactor, clip
from agentsession.ports import ForgeError

Token = Callable[[], Awaitable[str]]

_REQUEST_SECONDS = 30
_AT_ONCE = 6
# GitHub allows a credential 100 at once, and projects that started together ask together.
_AT_ONCE_BY_TOKEN = 40
_TAGGED_BYTES = 128 * 1024
_MAX_BODY = 32 * 2**20
_PAGE = 50
_DEFAULT_PAUSE = 60
_LONGEST_PAUSE = 3600

_slots_by_token: WeakValueDictionary[tuple[str, str], asyncio.Semaphore] = WeakValueDictionary()


class RefusedError(ForgeError):
    """The forge refused this one request. Others may still work."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class TokenRejectedError(ForgeError):
    pass


@dataclass(frozen=True)
class Reply:
    content: bytes
    headers: Mapping[str, str]

    @property
    def body(self) -> Any:
        return orjson.loads(self.content) if self.content else None


def fixed(token: str) -> Token:
    async def give() -> str:
        return token

    return give


class Api:
    def __init__(self, http: aiohttp.ClientSession, root: str, repository: str, token: Token) -> None:
        self.http = http
        self.root = root
        self.repository = repository
        self.repo = f"{root}/repos/{repository}"
        self._answered_at, self._heard_at = datetime.now(UTC), time.monotonic()
        self._tagged: LRUCache[URL, Reply] = LRUCache(_TAGGED_BYTES, getsizeof=_size)
        self._token = token
        self._host = URL(root).host_port_subcomponent
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._paused_until = 0.0
        self._quota: tuple[int, int, float] | None = None

    @property
    def now(self) -> datetime:
        """By the forge's clock, and never ahead of it."""
        return self._answered_at + timedelta(seconds=time.monotonic() - self._heard_at)

    @property
    def quota(self) -> Quota | None:
        if self._quota is None:
            return None
        remaining, limit, resets_at = self._quota
        return Quota(remaining, limit) if time.monotonic() < resets_at else None

    def is_past(self, timestamp: str, *, as_of: datetime | None = None) -> bool:
        """Timestamps count whole seconds, so a recent one may yet stand for a further change."""
        return datetime.fromisoformat(timestamp) < (as_of or self.now) - timedelta(seconds=1)

    async def get(self, url: str, **query: str | int) -> Any:
        """Names the answer that it last got. GitHub charges nothing for saying that it still holds."""
        target = URL(url).update_query(query)
        reply = await self.request("GET", target, unless=self._tagged.get(target))
        if "ETag" in reply.headers and _size(reply) <= _TAGGED_BYTES:
            self._tagged[target] = Reply(reply.content, {"ETag": reply.headers["ETag"]})
        return reply.body

    async def get_if_allowed(self, url: str, **query: str | int) -> Any:
        """None for what doesn't exist, or is not for this credential to see."""
        try:
            return await self.get(url, **query)
        except RefusedError as error:
            if error.status in (403, 404):
                return None
            raise

    async def send(self, method: str, url: str, body: Json) -> Any:
        return (await self.request(method, URL(url), body)).body

    async def pages(self, url: str, *, within: str = "", **query: str | int) -> AsyncIterator[list[Json]]:
        """Counts the pages itself, since the forge's own links may name a host that we must not call."""
        page, seen, more = 0, 0, True
        while more:
            page += 1
            reply = await self.request("GET", URL(url).update_query(query | {"page": page, "limit": _PAGE}))
            items = (reply.body[within] if within else reply.body) or []
            seen += len(items)
            more = bool(items) and (len(items) >= _PAGE or seen < int(reply.headers.get("X-Total-Count", 0)))
            yield items

    async def every(self, url: str, *, within: str = "", **query: str | int) -> list[Json]:
        return [item async for page in self.pages(url, within=within, **query) for item in page]

    async def request(
        self, method: str, url: URL, body: Json | None = None, *, unless: Reply | None = None
    ) -> Reply:
        """Gives `unless`, an earlier reply with an ETag, if nothing has changed since."""
        condition = {"If-None-Match": unless.headers["ETag"]} if unless else {}
        async with self.stream(method, url, body, condition) as response:
            content = bytearray()
            async for chunk in response.content.iter_any():
                content += chunk
                if len(content) > _MAX_BODY:
                    raise RefusedError(
                        f"{self._host} sent over {_MAX_BODY >> 20} MiB for {response.url.path}."
                    )
        if unless and response.status == 304:
            return unless
        if response.status >= 300:
            raise self._failure(response, content)
        return Reply(bytes(content), response.headers)

    @asynccontextmanager
    async def stream(
        self, method: str, url: URL, body: Json | None = None, headers: Mapping[str, str] | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Sends the token, so the URL must be the forge's. Never follows a redirect."""
        token = await self._token()
        headers = {**(headers or {}), "Authorization": f"Bearer {token}", "User-Agent": "agentsession"}
        shared_slots = _slots_by_token.setdefault((self.root, token), asyncio.Semaphore(_AT_ONCE_BY_TOKEN))
        timeout = aiohttp.ClientTimeout(total=_REQUEST_SECONDS)
        try:
            async with self._slots, shared_slots:
                if (pause := self._paused_until - time.monotonic()) > 0:
                    raise self._limited(pause)
                async with self.http.request(
                    method, url, json=body, headers=headers, allow_redirects=False, timeout=timeout
                ) as response:
                    self._note(response.headers)
                    yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            raise self._unreachable(error) from None

    def pause(self, headers: Mapping[str, str]) -> ForgeError:
        """Stops all requests for as long as the forge asks."""
        seconds: float = _DEFAULT_PAUSE
        if headers.get("Retry-After", "").isdigit():
            seconds = int(headers["Retry-After"])
        elif headers.get("X-RateLimit-Remaining") == "0" and "X-RateLimit-Reset" in headers:
            seconds = self._until_reset(headers)
        seconds = min(max(seconds, 1), _LONGEST_PAUSE)
        self._paused_until = time.monotonic() + seconds
        return self._limited(seconds)

    def not_found(self) -> str:
        return (
            f"The repository {self.repository} was not found on {self._host}. "
            "Check repository.url, and that the credential has access to it."
        )

    def _note(self, headers: Mapping[str, str]) -> None:
        self._answered_at = parsedate_to_datetime(headers["Date"]) if "Date" in headers else datetime.now(UTC)
        self._heard_at = time.monotonic()
        # GitHub keeps a quota for each kind of request, and sweeps spend GraphQL's.
        if headers.get("X-RateLimit-Resource") == "graphql":
            remaining, limit = int(headers["X-RateLimit-Remaining"]), int(headers["X-RateLimit-Limit"])
            self._quota = remaining, limit, time.monotonic() + self._until_reset(headers)

    def _until_reset(self, headers: Mapping[str, str]) -> float:
        return int(headers["X-RateLimit-Reset"]) - self._answered_at.timestamp()

    def _limited(self, seconds: float) -> ForgeError:
        return ForgeError(
            f"{self._host} is rate limiting this credential, so requests wait. If that keeps happening, "
            "raise timing.pollEvery or give the project a credential of its own.",
            retry_after=seconds,
        )

    def _unreachable(self, error: Exception) -> ForgeError:
        if isinstance(error, aiohttp.ClientSSLError):
            cause = getattr(error.os_error, "verify_message", "") or "the handshake failed"
            return ForgeError(
                f"TLS with {self._host} failed: {cause}. Check the URL's scheme and port, and give the "
                "operator the certificate authority if it is a private one."
            )
        # An error's own words may hold a proxy's password.
        cause = "no answer in time" if isinstance(error, TimeoutError) else type(error).__name__
        if isinstance(error, aiohttp.ClientConnectorError):
            cause = error.strerror or cause
        return ForgeError(
            f"{self._host} is unreachable: {cause}. Check repository.url and forge.url, and that the "
            "operator's network and proxy let it through."
        )

    def _failure(self, response: aiohttp.ClientResponse, content: bytearray) -> ForgeError:
        status, headers, sent = response.status, response.headers, response.request_info
        words = clip(Redactor(sent.headers["Authorization"].split())(_explanation(content)), 300)
        spent = "Retry-After" in headers or headers.get("X-RateLimit-Remaining") == "0"
        if status == 429 or (status == 403 and (spent or "rate limit" in words.lower())):
            return self.pause(headers)
        if status == 401:
            return TokenRejectedError(
                f"{self._host} rejected the token. Put a valid one in the Secret that "
                "repository.secretName names."
            )
        if status == 404 and sent.url == URL(self.repo):
            return RefusedError(self.not_found(), status)
        answer = f"{self._host} answered {sent.method} {sent.url.path} with {status}"
        return RefusedError(f"{answer}: {words or response.reason}. {advice(status)}".strip(), status)


def _size(reply: Reply) -> int:
    return 1000 + len(reply.content)


def _explanation(content: bytearray) -> str:
    try:
        body = orjson.loads(content)
        details = [
            each.get("message") if isinstance(each, dict) else each for each in body.get("errors") or ()
        ]
        return " ".join(": ".join(filter(None, [body.get("message"), *details])).split()).rstrip(".")
    except (ValueError, AttributeError, TypeError):
        return ""


def advice(status: int) -> str:
    if status < 400:
        return (
            "Redirects are not followed: if the repository has moved, put its new address in repository.url."
        )
    if status >= 500:
        return "If this lasts, check the forge's health."
    return {
        403: "Give the credential the permissions that docs/forges.md lists.",
        404: "It was not found: check that it exists, and that the credential has access to the repository.",
    }.get(status, "")
