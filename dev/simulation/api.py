"""A minimal async client for the Kubernetes API as an administrator, light enough to be a baseline."""

import asyncio
import ssl
import time
from base64 import b64decode
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TypeVar

import aiohttp
import orjson
import yaml

from agentsession.domain.base import Json
from dev.process import DevError

T = TypeVar("T")

CLIENTS = 16
_TIMEOUT = 120
_CONNECTION_ERRORS = (aiohttp.ClientError, OSError)


class HttpStatusError(DevError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Address:
    url: str
    authority: str
    """The server's CA certificate, as PEM."""

    @classmethod
    def of(cls, kubeconfig: Path) -> "Address":
        cluster = yaml.safe_load(kubeconfig.read_text())["clusters"][0]["cluster"]
        return cls(cluster["server"], b64decode(cluster["certificate-authority-data"]).decode())

    def ssl_context(self) -> ssl.SSLContext:
        return ssl.create_default_context(cadata=self.authority)


@dataclass(frozen=True)
class Client:
    http: aiohttp.ClientSession

    async def call(self, method: str, path: str, body: Json | None = None) -> Json:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        data, timeout = body and orjson.dumps(body), aiohttp.ClientTimeout(30)
        async with self.http.request(
            method, path, data=data, headers={"Content-Type": kind}, timeout=timeout
        ) as answer:
            content = await answer.read()
        if not answer.ok:
            raise HttpStatusError(answer.status, f"{method} {path}: {answer.status} {content.decode()}")
        return dict(orjson.loads(content))

    async def call_with_retry(self, method: str, path: str, body: Json | None = None) -> Json | None:
        """Like `call`, but retries through an outage.

        It returns None if the object is gone, exists already, or has been replaced by one with another UID.
        """
        deadline = time.monotonic() + _TIMEOUT
        while True:
            try:
                return await self.call(method, path, body)
            except (HttpStatusError, *_CONNECTION_ERRORS) as error:
                status = error.status if isinstance(error, HttpStatusError) else 503
                if status in (404, 409) or "metadata.uid" in str(error):
                    return None
                if status in (400, 422) or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(0.5)


class Informer:
    """Lists and watches a collection, and keeps its objects by name.

    Each listener is called with every changed object and whether it is gone.
    """

    def __init__(self, client: Client, path: str) -> None:
        self._client, self._path = client, path
        self.objects: dict[str, Json] = {}
        self.listeners: list[Callable[[Json, bool], None]] = []
        self.listed = False

    async def follow(self) -> None:
        while True:
            with suppress(HttpStatusError, *_CONNECTION_ERRORS):
                await self._watch(await self._list())
            await asyncio.sleep(0.5)

    async def _list(self) -> str:
        listing = await self._client.call("GET", self._path)
        before = list(self.objects.values())
        self.objects.clear()
        self.objects.update((each["metadata"]["name"], each) for each in listing["items"])
        present = {each["metadata"]["uid"] for each in listing["items"]}
        for each in (old for old in before if old["metadata"]["uid"] not in present):
            self._notify(each, gone=True)
        for each in listing["items"]:
            self._notify(each, gone=False)
        self.listed = True
        return str(listing["metadata"]["resourceVersion"])

    async def _watch(self, version: str) -> None:
        query, forever = {"watch": "true", "resourceVersion": version}, aiohttp.ClientTimeout()
        async with self._client.http.get(self._path, params=query, timeout=forever) as stream:
            stream.raise_for_status()
            async for line in stream.content:
                event = orjson.loads(line)
                if event["type"] == "ERROR":
                    return
                body, gone = event["object"], event["type"] == "DELETED"
                self.objects[body["metadata"]["name"]] = body
                if gone:
                    del self.objects[body["metadata"]["name"]]
                self._notify(body, gone=gone)

    def _notify(self, body: Json, *, gone: bool) -> None:
        for listener in self.listeners:
            listener(body, gone)


def _with_client_certificate(context: ssl.SSLContext, kubeconfig: Path) -> ssl.SSLContext:
    user = yaml.safe_load(kubeconfig.read_text())["users"][0]["user"]
    with NamedTemporaryFile(buffering=0) as file:
        file.write(b64decode(user["client-certificate-data"]) + b64decode(user["client-key-data"]))
        context.load_cert_chain(file.name)
    return context


@asynccontextmanager
async def administrator(kubeconfig: Path) -> AsyncIterator[Client]:
    address = Address.of(kubeconfig)
    connector = aiohttp.TCPConnector(
        ssl=_with_client_certificate(address.ssl_context(), kubeconfig), limit=4 * CLIENTS
    )
    async with aiohttp.ClientSession(address.url, connector=connector) as http:
        yield Client(http)


async def for_each(items: Iterable[T], act: Callable[[T], Awaitable[object]]) -> None:
    """Calls `act` for each item, with CLIENTS calls at a time."""
    left = iter(items)

    async def work() -> None:
        for item in left:
            await act(item)

    await asyncio.gather(*(work() for _ in range(CLIENTS)))


async def until(
    condition: Callable[[], object], what: str, timeout_seconds: float = _TIMEOUT, every: float = 0.02
) -> None:
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        if time.monotonic() > deadline:
            raise DevError(f"Gave up waiting for {what} after {timeout_seconds:g} s.")
        await asyncio.sleep(every)
