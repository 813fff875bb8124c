"""Derives each pod's link token from one secret, so that no token has to be stored."""

import hmac
import secrets
from base64 import b64decode
from dataclasses import dataclass, field
from typing import Self

from agentsession.adapters.kubernetes.api import Api, path_of
from agentsession.domain.names import MANAGED_BY, MANAGER, Key
from agentsession.ports import PortError


@dataclass(frozen=True)
class LinkKey:
    secret: bytes = field(repr=False)

    @classmethod
    async def load(cls, api: Api, key: Key) -> Self:
        """Reads the key from the operator's own Secret, and creates that Secret if it is missing."""
        manifest = {
            "metadata": {"name": key.name, "labels": {MANAGED_BY: MANAGER}},
            "stringData": {"key": secrets.token_hex(32)},
        }
        body = await api.get(path_of("secrets", *key))
        if body is None:
            body, _ = await api.create(path_of("secrets", key.namespace), manifest)
        if not (secret := b64decode(body.get("data", {}).get("key", ""))):
            raise PortError(f"Secret {key} has no `key`. Delete it, and the operator makes a new one")
        return cls(secret)

    def token(self, session: Key, nonce: str) -> str:
        """Returns a pod's token.

        It depends on the session too, so a nonce copied to another pod is useless.
        """
        return hmac.new(self.secret, f"{session}/{nonce}".encode(), "sha256").hexdigest()
