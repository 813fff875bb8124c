"""The hidden first line that marks a comment as the operator's.

The author alone can't tell, because a person may use the same account.
"""

import re
from urllib.parse import quote

from agentsession.domain.text import clip

_LONGEST_TEXT = 60_000  # GitHub refuses more than 65,536 characters.
# It counts only at the very start, because a reply that quotes our comment contains the marker too.
_MARKER = re.compile(r"<!-- agentsession:\S* -->")


def _marker(key: str) -> str:
    return f"<!-- agentsession:{quote(key, safe='')} -->"


def add_marker(key: str, text: str) -> str:
    return f"{_marker(key)}\n\n{clip(text, _LONGEST_TEXT)}".rstrip()


def has_marker(body: str) -> bool:
    return _MARKER.match(body) is not None


def marked_text(key: str, body: str) -> str | None:
    """Returns the text after the marker of this key, or None if the body doesn't start with that marker."""
    marker = _marker(key)
    return body.removeprefix(marker).lstrip("\r\n") if body.startswith(marker) else None
