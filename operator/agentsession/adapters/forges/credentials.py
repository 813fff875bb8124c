"""Reads the token from the repository's Secret. Errors name the wrong key and never show its value."""

import re
from collections.abc import Mapping

from agentsession.ports import ForgeError


def secret_error(fault: str) -> ForgeError:
    return ForgeError(f"The Secret that repository.secretName names {fault}.")


def read_token(secret: Mapping[str, str], *, alternative: str = "") -> str:
    if not (token := secret.get("token")):
        raise secret_error(f"has no key `token`: add it{alternative}")
    if not re.fullmatch(r"[!-~]+", token):
        raise secret_error(
            "has a `token` with a space, a line break or a non-ASCII character: paste it again"
        )
    return token
