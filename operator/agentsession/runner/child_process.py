"""Starts and stops long-lived child processes, each in a process group of its own.

A child's output goes through pipes that are created here. With asyncio's own pipes, `wait` would also wait
for every background process that the child left running.
"""

import asyncio
import os
import signal
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

_GRACE_SECONDS = 1
_DRAIN_SECONDS = 0.1


class Pipe:
    """Carries a child's output to `reader`."""

    def __init__(self, limit: int = 2**16) -> None:
        self.reader = asyncio.StreamReader(limit)
        self._read_end, self.write_end = os.pipe()

    async def open(self) -> Self:
        protocol = asyncio.StreamReaderProtocol(self.reader)
        pipe = os.fdopen(self._read_end, "rb", buffering=0)
        self._transport, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, pipe)
        return self

    def close(self) -> None:
        self._transport.close()


async def spawn(
    command: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: int, stdout: Pipe, stderr: Pipe
) -> asyncio.subprocess.Process:
    try:
        return await asyncio.create_subprocess_exec(
            *command,
            cwd=cwd,
            env=env,
            stdin=stdin,
            stdout=stdout.write_end,
            stderr=stderr.write_end,
            start_new_session=True,
        )
    finally:
        for end in {stdout.write_end, stderr.write_end}:
            os.close(end)


async def drain(*readers: asyncio.Task[None]) -> None:
    """Gives the reading tasks a moment to read the last output of a child that has exited."""
    await asyncio.wait(readers, timeout=_DRAIN_SECONDS)


async def stop(process: asyncio.subprocess.Process) -> None:
    """Kills the child, its process group, and any descendants that run in other groups."""
    descendants = _descendants(process.pid) if process.returncode is None else []
    try:
        with suppress(ProcessLookupError, TimeoutError):
            os.killpg(process.pid, signal.SIGTERM)
            await asyncio.wait_for(process.wait(), _GRACE_SECONDS)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        for pid in descendants:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)


def _descendants(root: int) -> list[int]:
    children = defaultdict(list)
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # The process has just exited.
            parent = (path / "stat").read_bytes().rpartition(b")")[2].split()[1]
            children[int(parent)].append(int(path.name))
    found = children.pop(root, [])
    for pid in found:
        found.extend(children.pop(pid, []))
    return found


def describe_exit(code: int) -> str:
    """Turns a return code into the end of a sentence, such as "exited with code 3"."""
    if code >= 0:
        return f"exited with code {code}"
    hint = ", perhaps for lack of memory" if -code == signal.SIGKILL else ""
    return f"was ended by signal {-code} ({signal.strsignal(-code)}){hint}"
