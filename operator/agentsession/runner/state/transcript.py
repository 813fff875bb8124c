"""Writes the conversation as plain text, to the container's log and to a file on the volume."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from agentsession.domain.text import Redactor, clip
from agentsession.runner.container_log import LONGEST_LINE, show, show_tail, strip_controls

_REPLAYED_BYTES = 4 * 10**6


class Transcript:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._secrets: set[str] = set()
        self._redact = Redactor()
        self._unfinished_line = ""
        self._speaker = ""

    def add_secrets(self, secrets: Iterable[str]) -> None:
        self._secrets.update(secrets)
        self._redact = Redactor(self._secrets)

    def sanitize(self, text: str, limit: int | None = None) -> str:
        """Removes control characters and secrets, and then clips.

        Clipping first could leave part of a secret.
        """
        text = self._redact(strip_controls(text))
        return clip(text, limit) if limit else text

    def replay(self) -> None:
        """Prints the end of what earlier pods wrote, so that this pod's log shows the conversation so far."""
        with suppress(FileNotFoundError):
            show_tail(self._path, _REPLAYED_BYTES)

    def write_message(self, speaker: str, text: str) -> None:
        self.flush()
        self._speaker = ""
        self.stream(speaker, text.rstrip() + "\n")
        self._speaker = ""

    def interject(self, speaker: str, text: str) -> None:
        """Writes a message while another speaker is streaming.

        That speaker's unfinished line is held back.
        """
        interrupted, held, self._unfinished_line = self._speaker, self._unfinished_line, ""
        self.write_message(speaker, text)
        if held:
            self.stream(interrupted, held)

    def note(self, text: str) -> None:
        """Writes a message from the runner itself."""
        self.interject("runner", text)

    def stream(self, speaker: str, chunk: str) -> None:
        """Writes a chunk of a message. An unfinished line is held back, since it may end inside a secret."""
        if speaker != self._speaker:
            self.flush()
            self._speaker = speaker
            self._write(f"\n[{datetime.now(UTC):%Y-%m-%d %H:%M:%S}] {speaker}\n")
        # In pieces, so that a huge chunk is never copied whole.
        for start in range(0, len(chunk), LONGEST_LINE):
            self._append(chunk[start : start + LONGEST_LINE])

    def _append(self, piece: str) -> None:
        lines, newline, rest = (self._unfinished_line + piece).rpartition("\n")
        if newline:
            self._write_lines(lines)
        if len(rest) > 2 * LONGEST_LINE:
            rest = self.sanitize(rest)
            self._write_lines(rest[:-LONGEST_LINE])
            rest = rest[-LONGEST_LINE:]
        self._unfinished_line = rest

    def flush(self) -> None:
        if self._unfinished_line:
            self._write_lines(self._unfinished_line)
            self._unfinished_line = ""

    def _write_lines(self, text: str) -> None:
        # The text is indented, so that it can't be mistaken for a speaker's heading.
        self._write("".join(f"  {line}\n" if line else "\n" for line in self.sanitize(text).split("\n")))

    def _write(self, text: str) -> None:
        show(text)
        with suppress(OSError), self._path.open("ab") as file:  # A full disk is reported elsewhere.
            file.write(text.encode())
