"""The HTTP client for a forge. It sends the token, limits requests, and turns failures into ForgeError."""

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

TokenSource = Callable[[], Awaitable[str]]

_REQUEST_SECONDS = 30
_MAX_CONCURRENT = 6
# GitHub allows one credential 100 concurrent requests, and projects that start together also poll together.
_MAX_CONCURRENT_PER_TOKEN = 40
_ETAG_CACHE_BYTES = 128 * 1024
_MAX_BODY = 32 * 2**20
_PAGE_SIZE = 50
_DEFAULT_PAUSE = 60
_LONGEST_PAUSE = 3600

_slots_by_token: WeakValueDictionary[tuple[str, str], asyncio.Semaphore] = WeakValueDictionary()


class RequestRefusedError(ForgeError):
    """The forge refused this one request. Others may still work."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class TokenRejectedError(ForgeError):
    """The forge answered 401."""


@dataclass(frozen=True)
class ForgeResponse:
    content: bytes
    headers: Mapping[str, str]

    @property
    def body(self) -> Any:
        return orjson.loads(self.content) if self.content else None


def static_token(token: str) -> TokenSource:
    async def get_token() -> str:
        return token

    return get_token


class ForgeApi:
    """Makes requests for one repository."""

    def __init__(self, http: aiohttp.ClientSession, root: str, repository: str, token: TokenSource) -> None:
        self.http = http
        self.root = root
        self.repository = repository
        self.repo = f"{root}/repos/{repository}"
        self._forge_time, self._forge_time_read_at = datetime.now(UTC), time.monotonic()
        self._etag_cache: LRUCache[URL, ForgeResponse] = LRUCache(_ETAG_CACHE_BYTES, getsizeof=_cache_size)
        self._token = token
        self._host = URL(root).host_port_subcomponent
        self._slots = asyncio.Semaphore(_MAX_CONCURRENT)
        self._paused_until = 0.0
        self._quota: tuple[int, int, float] | None = None

    @property
    def now(self) -> datetime:
        """The time by the forge's clock. The estimate may lag, but is never ahead."""
        return self._forge_time + timedelta(seconds=time.monotonic() - self._forge_time_read_at)

    @property
    def quota(self) -> Quota | None:
        if self._quota is None:
            return None
        remaining, limit, resets_at = self._quota
        return Quota(remaining, limit) if time.monotonic() < resets_at else None

    def is_final(self, timestamp: str, *, as_of: datetime | None = None) -> bool:
        """Returns whether any further change would get a later timestamp.

        Timestamps count whole seconds, so two changes in the same second share one.
        """
        return datetime.fromisoformat(timestamp) < (as_of or self.now) - timedelta(seconds=1)

    async def get(self, url: str, **query: str | int) -> Any:
        """Returns the JSON at the URL.

        The request carries the ETag of the last response, because GitHub doesn't count a 304 against the
        quota.
        """
        target = URL(url).update_query(query)
        response = await self.request("GET", target, cached=self._etag_cache.get(target))
        if "ETag" in response.headers and _cache_size(response) <= _ETAG_CACHE_BYTES:
            self._etag_cache[target] = ForgeResponse(response.content, {"ETag": response.headers["ETag"]})
        return response.body

    async def get_if_allowed(self, url: str, **query: str | int) -> Any:
        """Like `get`, but returns None if the object doesn't exist or the credential may not see it."""
        try:
            return await self.get(url, **query)
        except RequestRefusedError as error:
            if error.status in (403, 404):
                return None
            raise

    async def send(self, method: str, url: str, body: Json) -> Any:
        return (await self.request(method, URL(url), body)).body

    async def pages(self, url: str, *, within: str = "", **query: str | int) -> AsyncIterator[list[Json]]:
        """Yields each page of a list, which is the response or its field `within`.

        It numbers the pages itself, because the forge's `Link` header may name a host that must not get the
        token.
        """
        page, seen, more = 0, 0, True
        while more:
            page += 1
            response = await self.request(
                "GET", URL(url).update_query(query | {"page": page, "limit": _PAGE_SIZE})
            )
            items = (response.body[within] if within else response.body) or []
            seen += len(items)
            more = bool(items) and (
                len(items) >= _PAGE_SIZE or seen < int(response.headers.get("X-Total-Count", 0))
            )
            yield items

    async def get_all(self, url: str, *, within: str = "", **query: str | int) -> list[Json]:
        return [item async for page in self.pages(url, within=within, **query) for item in page]

    async def request(
        self, method: str, url: URL, body: Json | None = None, *, cached: ForgeResponse | None = None
    ) -> ForgeResponse:
        """Returns the response, or `cached` if the forge says that its ETag is still current."""
        condition = {"If-None-Match": cached.headers["ETag"]} if cached else {}
        async with self.stream(method, url, body, condition) as response:
            content = bytearray()
            async for chunk in response.content.iter_any():
                content += chunk
                if len(content) > _MAX_BODY:
                    raise RequestRefusedError(
                        f"{self._host} sent over {_MAX_BODY >> 20} MiB for {response.url.path}."
                    )
        if cached and response.status == 304:
            return cached
        if response.status >= 300:
            raise self._status_error(response, content)
        return ForgeResponse(bytes(content), response.headers)

    @asynccontextmanager
    async def stream(
        self, method: str, url: URL, body: Json | None = None, headers: Mapping[str, str] | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Yields the response unread.

        It sends the token, so the URL must be the forge's own, and redirects are never followed.
        """
        token = await self._token()
        headers = {**(headers or {}), "Authorization": f"Bearer {token}", "User-Agent": "agentsession"}
        shared_slots = _slots_by_token.setdefault(
            (self.root, token), asyncio.Semaphore(_MAX_CONCURRENT_PER_TOKEN)
        )
        timeout = aiohttp.ClientTimeout(total=_REQUEST_SECONDS)
        try:
            async with self._slots, shared_slots:
                if (pause := self._paused_until - time.monotonic()) > 0:
                    raise self._rate_limit_error(pause)
                async with self.http.request(
                    method, url, json=body, headers=headers, allow_redirects=False, timeout=timeout
                ) as response:
                    self._record_headers(response.headers)
                    yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            raise self._connection_error(error) from None

    def pause(self, headers: Mapping[str, str]) -> ForgeError:
        """Stops all requests for as long as the forge asks, and returns the error to raise."""
        seconds: float = _DEFAULT_PAUSE
        if headers.get("Retry-After", "").isdigit():
            seconds = int(headers["Retry-After"])
        elif headers.get("X-RateLimit-Remaining") == "0" and "X-RateLimit-Reset" in headers:
            seconds = self._until_reset(headers)
        seconds = min(max(seconds, 1), _LONGEST_PAUSE)
        self._paused_until = time.monotonic() + seconds
        return self._rate_limit_error(seconds)

    def not_found_message(self) -> str:
        return (
            f"The repository {self.repository} was not found on {self._host}. "
            "Check repository.url, and that the credential has access to it."
        )

    def _record_headers(self, headers: Mapping[str, str]) -> None:
        self._forge_time = parsedate_to_datetime(headers["Date"]) if "Date" in headers else datetime.now(UTC)
        self._forge_time_read_at = time.monotonic()
        # GitHub has a quota for each kind of request. Polls spend GraphQL's, so only that is tracked.
        if headers.get("X-RateLimit-Resource") == "graphql":
            remaining, limit = int(headers["X-RateLimit-Remaining"]), int(headers["X-RateLimit-Limit"])
            self._quota = remaining, limit, time.monotonic() + self._until_reset(headers)

    def _until_reset(self, headers: Mapping[str, str]) -> float:
        return int(headers["X-RateLimit-Reset"]) - self._forge_time.timestamp()

    def _rate_limit_error(self, seconds: float) -> ForgeError:
        return ForgeError(
            f"{self._host} is rate limiting this credential, so requests wait. If that keeps happening, "
            "raise timing.pollEvery or give the project a credential of its own.",
            retry_after=seconds,
        )

    def _connection_error(self, error: Exception) -> ForgeError:
        if isinstance(error, aiohttp.ClientSSLError):
            cause = getattr(error.os_error, "verify_message", "") or "the handshake failed"
            return ForgeError(
                f"TLS with {self._host} failed: {cause}. Check the URL's scheme and port, and give the "
                "operator the certificate authority if it is a private one."
            )
        # The error's own message is left out, because it may contain a proxy's password.
        cause = "no answer in time" if isinstance(error, TimeoutError) else type(error).__name__
        if isinstance(error, aiohttp.ClientConnectorError):
            cause = error.strerror or cause
        return ForgeError(
            f"{self._host} is unreachable: {cause}. Check repository.url and forge.url, and that the "
            "operator's network and proxy let it through."
        )

    def _status_error(self, response: aiohttp.ClientResponse, content: bytearray) -> ForgeError:
        status, headers, sent = response.status, response.headers, response.request_info
        detail = clip(Redactor(sent.headers["Authorization"].split())(_error_detail(content)), 300)
        quota_spent = "Retry-After" in headers or headers.get("X-RateLimit-Remaining") == "0"
        if status == 429 or (status == 403 and (quota_spent or "rate limit" in detail.lower())):
            return self.pause(headers)
        if status == 401:
            return TokenRejectedError(
                f"{self._host} rejected the token. Put a valid one in the Secret that "
                "repository.secretName names."
            )
        if status == 404 and sent.url == URL(self.repo):
            return RequestRefusedError(self.not_found_message(), status)
        answer = f"{self._host} answered {sent.method} {sent.url.path} with {status}"
        return RequestRefusedError(
            f"{answer}: {detail or response.reason}. {next_step(status)}".strip(), status
        )


def _cache_size(response: ForgeResponse) -> int:
    return 1000 + len(response.content)


def _error_detail(content: bytearray) -> str:
    try:
        body = orjson.loads(content)
        details = [
            each.get("message") if isinstance(each, dict) else each for each in body.get("errors") or ()
        ]
        return " ".join(": ".join(filter(None, [body.get("message"), *details])).split()).rstrip(".")
    except (ValueError, AttributeError, TypeError):
        return ""


def next_step(status: int) -> str:
    """Returns what a user can do about this HTTP status, or "" if there is no general advice."""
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
