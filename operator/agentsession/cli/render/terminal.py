"""Prints text and tables. It escapes control characters, so an agent's text cannot control the terminal."""

import os
import re
import sys
import time
from collections.abc import Iterable, Sequence
from datetime import datetime

RED, GREEN, YELLOW, BLUE, CYAN, BOLD, DIM = "31", "32", "33", "34", "36", "1", "2"

# Matches control characters except tab and line feed, and characters that reorder text or cannot be encoded.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")

Cell = str | tuple[str, str]
"""A text, or a text and its colour."""


def safe(text: str) -> str:
    """Removes colour codes, and replaces every other control character with an escape such as `\\x07`."""
    if text.isprintable():
        return text
    text = _COLOUR_CODE.sub("", text).replace("\r\n", "\n")
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return text if text.isprintable() else " ".join(safe(text).split())


def is_coloured() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def paint(text: str, colour: str = "") -> str:
    return f"\x1b[{colour}m{safe(text)}\x1b[0m" if colour and is_coloured() else safe(text)


def say(*cells: Cell, end: str = "\n") -> None:
    """Prints the cells as one line of standard output."""
    line = "".join(paint(cell) if isinstance(cell, str) else paint(*cell) for cell in cells)
    print(line, end=end, flush=True)


def note(text: str, end: str = "\n") -> None:
    """Prints to standard error, so that the text stays out of piped output."""
    print(safe(text), end=end, file=sys.stderr, flush=True)


def warn(text: str) -> None:
    note(f"Warning: {text}")


class Table:
    """Aligns columns as kubectl does. Columns never shrink, so a watch can print more rows later."""

    def __init__(self, indent: str = "") -> None:
        self._indent = indent
        self._widths: list[int] = []

    def print(self, rows: Iterable[Sequence[Cell]]) -> None:
        cells = [
            [(one_line(c), "") if isinstance(c, str) else (one_line(c[0]), c[1]) for c in row] for row in rows
        ]
        if not cells:
            return
        needed = [max(len(text) for text, _ in column) + 3 for column in zip(*cells, strict=True)]
        self._widths = list(map(max, needed, self._widths or needed))
        print("\n".join(map(self._line, cells)), flush=True)

    def _line(self, row: list[tuple[str, str]]) -> str:
        padded = (
            (paint(text, colour) if colour else text) + " " * (width - len(text))
            for (text, colour), width in zip(row, self._widths, strict=True)
        )
        return self._indent + "".join(padded).rstrip()


def age(timestamp: str) -> str:
    seconds = max(0, int(time.time() - datetime.fromisoformat(timestamp).timestamp()))
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size}{unit}"
    return f"{seconds}s"
