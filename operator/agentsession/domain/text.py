"""Making other people's text safe to store and show: bounded, and free of secrets."""

import hashlib
import json
import re
from collections.abc import Iterable

# Shorter values, such as `1` or `true`, are settings: hiding them would only mangle the text.
_SHORTEST_SECRET = 8


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def digest(*parts: object, length: int = 10) -> str:
    """A short, stable name for some values. Stored names depend on it: never change it."""
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:length]


def camel(name: str) -> str:
    """`ci-failed` as Kubernetes writes a reason: `CIFailed`."""
    return "".join(word.upper() if word in ("ci", "pr") else word.title() for word in re.split("[-_]", name))


def paragraphs(*parts: str | None) -> str:
    """Joins the parts that are not blank, with an empty line between them."""
    return "\n\n".join(part for part in parts if part and part.strip())


def quote(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


class Redactor:
    """Replaces the secret values that a process holds, wherever they turn up in a text."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        lines = {line.strip() for secret in secrets for line in secret.splitlines()}
        values = sorted((line for line in lines if len(line) >= _SHORTEST_SECRET), key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, values))) if values else None

    def __call__(self, text: str) -> str:
        return self._pattern.sub("[redacted]", text) if self._pattern else text
