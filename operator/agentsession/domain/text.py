"""Helpers for text that is stored or shown: truncating, hashing, joining, quoting and redacting."""

import hashlib
import json
import re
from collections.abc import Iterable

# Shorter values, such as `1` or `true`, are settings and not secrets. Redacting them would mangle the text.
_SHORTEST_SECRET = 8


def clip(text: str, limit: int) -> str:
    """Truncates the text to `limit` characters, ending it with an ellipsis if anything was cut."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def digest(*parts: object, length: int = 10) -> str:
    """Returns a short, stable hash of the values. Stored names depend on it, so never change the
    algorithm."""
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:length]


def camel(name: str) -> str:
    """Converts a name to the CamelCase of a Kubernetes reason: `ci-failed` becomes `CIFailed`."""
    return "".join(word.upper() if word in ("ci", "pr") else word.title() for word in re.split("[-_]", name))


def paragraphs(*parts: str | None) -> str:
    """Joins the parts that are not blank, with an empty line between them."""
    return "\n\n".join(part for part in parts if part and part.strip())


def quote(text: str) -> str:
    """Formats the text as a Markdown block quote."""
    return "\n".join(f"> {line}" for line in text.splitlines())


class Redactor:
    """Replaces each of the given secret values with `[redacted]`, wherever it occurs in a text."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        lines = {line.strip() for secret in secrets for line in secret.splitlines()}
        values = sorted((line for line in lines if len(line) >= _SHORTEST_SECRET), key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, values))) if values else None

    def __call__(self, text: str) -> str:
        return self._pattern.sub("[redacted]", text) if self._pattern else text
