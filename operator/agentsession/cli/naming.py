"""Generates names and random identifiers."""

import random
import re
import unicodedata

# This is Kubernetes' alphabet for generated names. It has no vowels, so it cannot form words.
_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
LONGEST_NAME = 63


def nonce(length: int) -> str:
    return "".join(random.SystemRandom().choices(_ALPHABET, k=length))


def slug(text: str, limit: int) -> str:
    """Joins as many whole words of the text as fit in `limit`. Only Latin letters and digits are kept."""
    plain = unicodedata.normalize("NFKD", text[:500]).encode("ascii", "ignore").decode()
    joined = "-".join(re.findall(r"[a-z0-9]+", plain.lower()))
    if len(joined) <= limit:
        return joined
    return joined[: limit + 1].rpartition("-")[0] or joined[:limit]
