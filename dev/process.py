"""Runs programs, waits for conditions and shows progress, with one format for all failures."""

import fcntl
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


class DevError(Exception):
    """A failure that is shown as its message, without a traceback."""


def run(
    *command: str | Path, stdin: str = "", env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> str:
    """Returns the command's output. If the command fails, it raises with the end of that output."""
    done = subprocess.run(
        command, input=stdin, capture_output=True, encoding="utf-8", errors="replace", env=env, cwd=cwd
    )
    if done.returncode:
        words = shlex.join(map(str, command))
        raise DevError(
            f"`{words}` exited with {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
        )
    return done.stdout


def wait_until(probe: Callable[[], T | None], what: str, timeout: float = 120, every: float = 0.25) -> T:
    """Returns the first true value of `probe`."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise DevError(f"Gave up waiting for {what} after {timeout:g} s.")
        time.sleep(every)
    return value


def say(line: str) -> None:
    sys.stdout.write(f"{line}\n")  # One write, so that the lines of parallel steps stay whole.
    sys.stdout.flush()


@contextmanager
def step(title: str) -> Iterator[None]:
    started = time.monotonic()
    say(f"{title} ...")
    yield
    say(f"{title}: done in {time.monotonic() - started:.0f} s")


@contextmanager
def locked(path: Path, quietly: bool = False) -> Iterator[None]:
    """Holds a file lock, which the system releases if this process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if not quietly:
                say(f"Waiting for another run to release {path}")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield
