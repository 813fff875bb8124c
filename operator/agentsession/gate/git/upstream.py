"""Sends the gate's requests to the remote. It decides which of them get the token, and explains failures."""

import base64
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from http import HTTPStatus
from pathlib import Path

import aiohttp
from aiohttp import web
from yarl import URL

from agentsession.domain.repository import Repository
from agentsession.domain.text import Redactor, clip
from agentsession.gate.refusal import GateRefusalError

# A server may take minutes before it sends the first byte of a large pack.
_TIMEOUT = aiohttp.ClientTimeout(connect=20, sock_read=600)
_SECRET = "the Secret that the project names in spec.repository.secretName"
# No other header crosses the gate, in either direction.
_BODY_HEADERS = ("Content-Type", "Content-Encoding", "Content-Length")
_REQUEST_HEADERS = (*_BODY_HEADERS, "Accept", "Accept-Encoding", "Git-Protocol", "User-Agent")


def read_only(repository: Repository) -> GateRefusalError:
    return GateRefusalError(f"This session may only read {repository.url}.")


def forwarded_headers(request: web.Request) -> dict[str, str]:
    return {name: request.headers[name] for name in _REQUEST_HEADERS if name in request.headers}


async def relay(
    response: aiohttp.ClientResponse, request: web.Request, *, open_ended: bool = False
) -> web.StreamResponse:
    """Streams the remote's response to the client.

    With `open_ended`, it ends only when the handler returns.
    """
    headers = {name: response.headers[name] for name in _BODY_HEADERS if name in response.headers}
    if open_ended:
        headers.pop("Content-Length", None)
    answer = web.StreamResponse(status=response.status, headers=headers)
    await answer.prepare(request)
    try:
        async for chunk in response.content.iter_any():
            await answer.write(chunk)
    except (aiohttp.ClientError, OSError):
        # It is too late for an error message. A broken connection tells git that the response is incomplete.
        if request.transport:
            request.transport.abort()
    return answer


class Upstream:
    def __init__(self, project: Repository, secret: Path, authorities: str) -> None:
        self._origin = project.origin
        self._secret = secret
        trust = ssl.create_default_context()
        if authorities.strip():
            trust.load_verify_locations(cadata=authorities.encode("ascii", "ignore").decode())
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=trust),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=_TIMEOUT,
            trust_env=True,
            auto_decompress=False,
            skip_auto_headers=["Accept-Encoding"],
        )

    async def close(self) -> None:
        await self._session.close()

    @asynccontextmanager
    async def request(
        self, repository: Repository, method: str, url: str, headers: Mapping[str, str], body: object = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Yields a successful response, or raises GateRefusalError.

        Only the project's own origin gets the token. aiohttp drops it on a redirect to another origin.
        """
        token = self._read("token") if Repository.parse(url).origin == self._origin else ""
        login = base64.b64encode(f"{self._read('username') or 'x-access-token'}:{token}".encode()).decode()
        if token and "authorization" not in map(str.lower, headers):
            headers = {**headers, "Authorization": f"Basic {login}"}
        try:
            async with self._session.request(
                method,
                URL(url, encoded=True),
                headers=headers,
                data=body,
                allow_redirects=method == "GET",
            ) as response:
                if response.status >= HTTPStatus.MULTIPLE_CHOICES:
                    detail = Redactor([token, login])(await _plain_text(response))
                    message = _explain_status(repository, response, has_token=bool(token))
                    message += f" It said: {clip(' '.join(detail.split()), 300)}" if detail else ""
                    raise GateRefusalError(message, 403 if response.status in (401, 403, 404) else 502)
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            raise GateRefusalError(f"Cannot reach {repository.url}: {_explain_error(error)}", 502) from None

    def _read(self, key: str) -> str:
        """Reads a key of the Secret. This is done for each request, because Secrets are rotated."""
        try:
            return (self._secret / key).read_text().strip()
        except FileNotFoundError:
            return ""


async def _plain_text(response: aiohttp.ClientResponse) -> str:
    readable = response.content_type == "text/plain" or response.content_type.endswith("json")
    if not readable or "Content-Encoding" in response.headers:
        return ""
    return (await response.content.read(16_384)).decode(errors="replace")


def _explain_status(repository: Repository, response: aiohttp.ClientResponse, *, has_token: bool) -> str:
    answered = f"{repository.url} answered {response.status}"
    if response.history and response.url.origin() != response.history[0].url.origin():
        moved = response.url.origin()
        return f"{answered} after a redirect to {moved}, which gets no token. Give the project that address."
    match response.status:
        case 401 | 403 if not has_token:
            return f"{answered}: it needs a token. Only the project's own host gets the `token` of {_SECRET}."
        case 401:
            return f"{answered}: the token was rejected. Put a valid `token` in {_SECRET}."
        case 403:
            return f"{answered}: the token may not do this. Give it read and write access to the repository."
        case 404:
            return f"{answered}: the repository was not found. Check its URL, and that the token may see it."
        case status if status < HTTPStatus.BAD_REQUEST:
            return f"{answered}: the repository has moved. Give the project its new address."
        case _:
            return f"{answered}. If this continues, check the server."


def _explain_error(error: Exception) -> str:
    match error:
        case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
            return "the proxy is unreachable or refused the connection. Check HTTPS_PROXY and NO_PROXY."
        case aiohttp.ClientConnectorDNSError():
            return f"the name {error.host} does not resolve. Check the URL and the cluster's DNS."
        case aiohttp.ClientConnectorCertificateError():
            cause = getattr(error.certificate_error, "verify_message", "unknown cause")
            return (
                f"its TLS certificate is not trusted ({cause}). Add its authority to the chart's CA bundle."
            )
        case aiohttp.ClientSSLError():
            return "the TLS handshake failed. Check the URL's scheme and port."
        case aiohttp.ClientConnectorError():
            return (
                "the connection was refused or has no route. Check the URL, the server and network policies."
            )
        case TimeoutError():
            return "it did not answer in time. Check the server, the proxy and network policies."
        case _:
            return f"the connection broke ({type(error).__name__}). If this continues, check the server."
