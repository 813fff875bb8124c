"""A GitHub App's key stays here. What leaves is a token for named repositories that lasts an hour."""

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

from agentsession.adapters.forges.api import Api, RefusedError, TokenRejectedError
from agentsession.adapters.forges.credentials import bad_secret
from agentsession.domain.base import Json
from agentsession.domain.repository import Repository
from agentsession.domain.resources.project import RepositorySpec
from agentsession.ports import ForgeError

_RENEW_WITH_SECONDS_LEFT = 30 * 60
# GitHub refuses a signature from the future, or one that lasts over ten minutes, by its own clock.
_BACKDATED, _SIGNED_FOR = 60, 8 * 60


class _Renewing:
    def __init__(self, mint: Callable[[], Awaitable[tuple[str, float]]]) -> None:
        self._mint = mint
        self._token, self._renew_at = "", 0.0
        self._minting = asyncio.Lock()

    async def __call__(self) -> str:
        async with self._minting:
            now = asyncio.get_running_loop().time()
            if not self._token or now >= self._renew_at:
                self._token, seconds = await self._mint()
                self._renew_at = now + seconds - _RENEW_WITH_SECONDS_LEFT
        return self._token

    def forget(self) -> None:
        self._token = ""


class App:
    def __init__(
        self, http: aiohttp.ClientSession, root: str, repository: RepositorySpec, secret: Mapping[str, str]
    ) -> None:
        self._id = _identifier(secret, "appID", r"[\w.]+")
        self._installation = f"{root}/app/installations/{_identifier(secret, 'installationID', '[0-9]+')}"
        self._key = _private_key(secret["privateKey"])
        self._api = Api(http, root, repository.address.full_name, self._signature)
        owner, self._name = repository.address.full_name.split("/")
        # An installation belongs to one owner. Another's public repositories need no grant.
        others = (Repository.parse(url).full_name.lower().partition("/") for url in repository.also_reads)
        self._also_reads = {name for whose, _, name in others if whose == owner.lower()} - {
            self._name.lower()
        }
        self.api_token = _Renewing(lambda: self._mint([self._name], for_git=False))
        self.git_token = _Renewing(lambda: self._mint([self._name, *sorted(self._also_reads)], for_git=True))

    def forget_tokens(self) -> None:
        self.api_token.forget()
        self.git_token.forget()

    async def _signature(self) -> str:
        now = int(time.time())
        claims = {"iss": self._id, "iat": now - _BACKDATED, "exp": now + _SIGNED_FOR}
        return jwt.encode(claims, self._key, "RS256")

    async def _mint(self, repositories: list[str], *, for_git: bool) -> tuple[str, float]:
        scope: Json = {"repositories": repositories}
        try:
            if for_git:
                # One set of permissions covers all of a token's repositories, so it is the gate that keeps
                # pushes from `alsoReads`. Asking for a permission that was not granted fails.
                granted = (await self._api.get(self._installation))["permissions"]
                workflows = {"workflows": "write"} if "workflows" in granted else {}
                scope["permissions"] = {"contents": "write", **workflows}
            minted = await self._api.send("POST", f"{self._installation}/access_tokens", scope)
        except TokenRejectedError:
            raise bad_secret(
                "has an `appID` and a `privateKey` that GitHub rejects: check that they belong together, "
                "and that the operator's clock is right"
            ) from None
        except RefusedError as error:
            # Not a RefusedError, which would pass for an answer about whatever the token was wanted for.
            raise ForgeError(
                f"The GitHub App got no token. Check `installationID`, and that the App is installed on "
                f"{', '.join(repositories)} with write access to contents. {error}"
            ) from None
        return minted["token"], (datetime.fromisoformat(minted["expires_at"]) - self._api.now).total_seconds()


def _identifier(secret: Mapping[str, str], key: str, pattern: str) -> str:
    if not re.fullmatch(pattern, value := secret.get(key, "")):
        raise bad_secret(f"has a `privateKey` but no valid `{key}`: copy it from the App's settings")
    return value


def _private_key(pem: str) -> RSAPrivateKey:
    try:
        key = load_pem_private_key(pem.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise bad_secret("has a `privateKey` that is no RSA key: put in the whole .pem file that GitHub gave")
    return key
