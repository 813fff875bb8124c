"""Writes to the container's log, which is where `kubectl logs` and the CLI read the runner's output."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

# Matches terminal escape sequences, control characters other than tab and newline, bidi overrides and lone
# surrogates. It starts with one character class, since `re` finds that several times as fast as alternatives.
_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
    r"(?:(?<=\x1b)(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)))?"
)
LONGEST_LINE = 64 * 1024
_LINE_PREFIX_BYTES = 45


def strip_controls(text: str) -> str:
    """Removes the characters with which untrusted text could manipulate a terminal."""
    return _CONTROL.sub("", text)


def show(text: str) -> None:
    with suppress(OSError):
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()


def show_cut_notice(shown: str) -> None:
    show(f"[Cut: only {shown} is shown.]\n")


def logged_size(text: bytes) -> int:
    """Returns the text's size in a container log, where each line also gets a time stamp."""
    return len(text) + _LINE_PREFIX_BYTES * text.count(b"\n")


def show_tail(path: Path, limit: int) -> None:
    """Prints as much of the transcript's end as fits in `limit` bytes of the log."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        file.seek(max(0, size - limit))
        text = file.read(limit)
    while logged_size(text) > limit:
        text = text[len(text) // 20 + 1 :]
    if len(text) < size:
        text = text[text.find(b"\n", 0, LONGEST_LINE) + 1 :]
        show_cut_notice("the end of the transcript")
    show(strip_controls(text.decode(errors="replace")))
