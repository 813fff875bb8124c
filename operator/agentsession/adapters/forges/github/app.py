"""Exchanges a GitHub App's private key for tokens that last an hour and cover named repositories.

The key itself never leaves the operator.
"""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime

import aiohttp
import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from agentsession.adapters.forges.api import ForgeApi, RequestRefusedError, TokenRejectedError
from agentsession.adapters.forges.credentials import secret_error
from agentsession.domain.base import Json
from agentsession.domain.repository import Repository
from agentsession.domain.resources.project import RepositorySpec
from agentsession.ports import ForgeError

_RENEW_WITH_SECONDS_LEFT = 30 * 60
# GitHub rejects a JWT that, by GitHub's clock, was issued in the future or lasts over ten minutes.
_BACKDATED, _SIGNED_FOR = 60, 8 * 60


class _RenewingToken:
    """Caches a token, and replaces it well before it expires. `mint` returns a token and its lifetime."""

    def __init__(self, mint: Callable[[], Awaitable[tuple[str, float]]]) -> None:
        self._mint = mint
        self._token, self._renew_at = "", 0.0
        self._lock = asyncio.Lock()

    async def __call__(self) -> str:
        async with self._lock:
            now = asyncio.get_running_loop().time()
            if not self._token or now >= self._renew_at:
                self._token, seconds = await self._mint()
                self._renew_at = now + seconds - _RENEW_WITH_SECONDS_LEFT
        return self._token

    def invalidate(self) -> None:
        self._token = ""


class GitHubApp:
    def __init__(
        self, http: aiohttp.ClientSession, root: str, repository: RepositorySpec, secret: Mapping[str, str]
    ) -> None:
        self._id = _identifier(secret, "appID", r"[\w.]+")
        self._installation = f"{root}/app/installations/{_identifier(secret, 'installationID', '[0-9]+')}"
        self._key = _private_key(secret["privateKey"])
        self._api = ForgeApi(http, root, repository.address.full_name, self._sign_jwt)
        owner, self._name = repository.address.full_name.split("/")
        # An installation belongs to one owner. Other owners' public repositories are readable without it.
        others = (Repository.parse(url).full_name.lower().partition("/") for url in repository.also_reads)
        self._also_reads = {name for its_owner, _, name in others if its_owner == owner.lower()} - {
            self._name.lower()
        }
        self.api_token = _RenewingToken(lambda: self._mint([self._name], for_git=False))
        self.git_token = _RenewingToken(
            lambda: self._mint([self._name, *sorted(self._also_reads)], for_git=True)
        )

    def invalidate_tokens(self) -> None:
        self.api_token.invalidate()
        self.git_token.invalidate()

    async def _sign_jwt(self) -> str:
        now = int(time.time())
        claims = {"iss": self._id, "iat": now - _BACKDATED, "exp": now + _SIGNED_FOR}
        return jwt.encode(claims, self._key, "RS256")

    async def _mint(self, repositories: list[str], *, for_git: bool) -> tuple[str, float]:
        scope: Json = {"repositories": repositories}
        try:
            if for_git:
                # A token has the same permissions on all of its repositories, so the gate is what prevents
                # pushes to `alsoReads`. Asking for a permission that the App lacks fails, so check first.
                granted = (await self._api.get(self._installation))["permissions"]
                workflows = {"workflows": "write"} if "workflows" in granted else {}
                scope["permissions"] = {"contents": "write", **workflows}
            minted = await self._api.send("POST", f"{self._installation}/access_tokens", scope)
        except TokenRejectedError:
            raise secret_error(
                "has an `appID` and a `privateKey` that GitHub rejects: check that they belong together, "
                "and that the operator's clock is right"
            ) from None
        except RequestRefusedError as error:
            # Callers would mistake a RequestRefusedError for the answer to the request that needed the token.
            raise ForgeError(
                f"The GitHub App got no token. Check `installationID`, and that the App is installed on "
                f"{', '.join(repositories)} with write access to contents. {error}"
            ) from None
        return minted["token"], (datetime.fromisoformat(minted["expires_at"]) - self._api.now).total_seconds()


def _identifier(secret: Mapping[str, str], key: str, pattern: str) -> str:
    if not re.fullmatch(pattern, value := secret.get(key, "")):
        raise secret_error(f"has a `privateKey` but no valid `{key}`: copy it from the App's settings")
    return value


def _private_key(pem: str) -> RSAPrivateKey:
    try:
        key = load_pem_private_key(pem.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise secret_error(
            "has a `privateKey` that is not an RSA key: put in the whole .pem file from GitHub"
        )
    return key
