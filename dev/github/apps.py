"""One GitHub App with one installation, which exchanges a signed JWT for a token."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from secrets import token_hex

import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric.rsa import generate_private_key
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from dev.github.rest import error_response

APP_ID, INSTALLATION_ID = "12", "34"


@dataclass(frozen=True)
class Grant:
    """What a token may do. Only its repositories and its expiry are enforced."""

    login: str
    repositories: tuple[str, ...] | None = None
    permissions: dict[str, str] = field(default_factory=dict)
    expires_at: datetime | None = None


class Installation:
    def __init__(self, tokens: dict[str, Grant], now: Callable[[], datetime]) -> None:
        self._tokens, self._now = tokens, now
        self._key = generate_private_key(65537, 2048)
        self.repositories: set[str] = set()
        self.permissions = {
            "contents": "write",
            "pull_requests": "write",
            "issues": "write",
            "checks": "read",
        }

    @property
    def secret(self) -> dict[str, str]:
        pem = self._key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
        return {"appID": APP_ID, "installationID": INSTALLATION_ID, "privateKey": pem.decode()}

    async def answer(self, request: web.Request, signature: str) -> web.Response:
        try:
            claims = jwt.decode(signature, self._key.public_key(), ["RS256"], issuer=APP_ID)
        except jwt.InvalidTokenError:
            return error_response(401, "A JSON web token could not be decoded")
        if claims["exp"] - claims["iat"] > 600:
            return error_response(401, "'Expiration time' claim ('exp') is too far in the future")
        ours = f"/api/v3/app/installations/{INSTALLATION_ID}"
        if (request.method, request.path) == ("GET", ours):
            return web.json_response({"permissions": self.permissions})
        if (request.method, request.path) != ("POST", f"{ours}/access_tokens"):
            return error_response(404, "Not Found")
        scope = await request.json()
        repositories = scope.get("repositories", self.repositories)
        permissions = scope.get("permissions", self.permissions)
        if not set(repositories) <= self.repositories:
            return error_response(
                422, "At least one repository is not accessible to the parent installation."
            )
        if not permissions.items() <= self.permissions.items():
            return error_response(422, "The permissions requested are not granted to this installation.")
        token, expires_at = f"ghs_{token_hex(18)}", self._now() + timedelta(hours=1)
        self._tokens[token] = Grant("agent[bot]", tuple(repositories), permissions, expires_at)
        return web.json_response({"token": token, "expires_at": expires_at.isoformat()}, status=201)
