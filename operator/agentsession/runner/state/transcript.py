"""The conversation as plain text, for `kubectl logs` and on the volume."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from agentsession.domain.text import Redactor, clip

# Terminal escape sequences, control characters but tab and newline, bidi overrides and lone surrogates.
# One class comes first, since `re` searches for that several times as fast as for alternatives.
_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
    r"(?:(?<=\x1b)(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)))?"
)
_LONGEST_LINE = 64 * 1024
_LOGGED_PER_LINE = 45
_REPLAYED_BYTES = 4 * 10**6


def plain(text: str) -> str:
    return _CONTROL.sub("", text)


def show(text: str) -> None:
    with suppress(OSError):
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()


def logged_size(text: bytes) -> int:
    """In a container's log, whose every line also has a time stamp."""
    return len(text) + _LOGGED_PER_LINE * text.count(b"\n")


def show_tail(path: Path, limit: int) -> None:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        file.seek(max(0, size - limit))
        text = file.read(limit)
    while logged_size(text) > limit:
        text = text[len(text) // 20 + 1 :]
    if len(text) < size:
        text = text[text.find(b"\n", 0, _LONGEST_LINE) + 1 :]
        show("[Cut: only the end of the transcript is shown.]\n")
    show(plain(text.decode(errors="replace")))


class Transcript:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._secrets: set[str] = set()
        self._redact = Redactor()
        self._unfinished_line = ""
        self._speaker = ""

    def hide(self, secrets: Iterable[str]) -> None:
        self._secrets.update(secrets)
        self._redact = Redactor(self._secrets)

    def safe(self, text: str, limit: int | None = None) -> str:
        """Redacted before it is clipped, so that no part of a secret is left."""
        text = self._redact(plain(text))
        return clip(text, limit) if limit else text

    def replay(self) -> None:
        with suppress(FileNotFoundError):
            show_tail(self._path, _REPLAYED_BYTES)

    def say(self, speaker: str, text: str) -> None:
        self.flush()
        self._speaker = ""
        self.stream(speaker, text.rstrip() + "\n")
        self._speaker = ""

    def aside(self, speaker: str, text: str) -> None:
        """Like `say`, in the middle of another's words. Their unfinished line stays held back."""
        interrupted, held, self._unfinished_line = self._speaker, self._unfinished_line, ""
        self.say(speaker, text)
        if held:
            self.stream(interrupted, held)

    def note(self, text: str) -> None:
        self.aside("runner", text)

    def stream(self, speaker: str, chunk: str) -> None:
        """Holds back the unfinished line, since a chunk may end inside a secret."""
        if speaker != self._speaker:
            self.flush()
            self._speaker = speaker
            self._write(f"\n[{datetime.now(UTC):%Y-%m-%d %H:%M:%S}] {speaker}\n")
        for start in range(0, len(chunk), _LONGEST_LINE):  # So that a huge one is never copied whole.
            self._append(chunk[start : start + _LONGEST_LINE])

    def _append(self, piece: str) -> None:
        lines, newline, rest = (self._unfinished_line + piece).rpartition("\n")
        if newline:
            self._write_lines(lines)
        if len(rest) > 2 * _LONGEST_LINE:
            rest = self.safe(rest)
            self._write_lines(rest[:-_LONGEST_LINE])
            rest = rest[-_LONGEST_LINE:]
        self._unfinished_line = rest

    def flush(self) -> None:
        if self._unfinished_line:
            self._write_lines(self._unfinished_line)
            self._unfinished_line = ""

    def _write_lines(self, text: str) -> None:
        # Indented, so that nobody's words can pass for a heading.
        self._write("".join(f"  {line}\n" if line else "\n" for line in self.safe(text).split("\n")))

    def _write(self, text: str) -> None:
        show(text)
        with suppress(OSError), self._path.open("ab") as file:  # A full disk is reported elsewhere.
            file.write(text.encode())
