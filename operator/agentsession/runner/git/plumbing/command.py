"""Runs git, and turns its failures into exceptions with readable messages."""

import asyncio
import os
import re
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from agentsession.runner import child_process
from agentsession.runner.failure import FailureError

_PROGRESS = re.compile(r"\d+% \(|objects: \d+|^(remote: )?Total \d|^Cloning into |^Delta compression ")
_NOISE = re.compile(
    r"^hint:|^To http|^remote:( error:)?$|unable to access 'http://127.0.0.1.*returned error"
    r"|failed to push some refs to 'http"
)
_STALE_LOCK_SECONDS = 60
_OPERATION_MARKERS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
}
# The runner's own commands run no hook and leave nothing running.
_NO_SIDE_EFFECTS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "commit.gpgSign": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
# Disables grafts and replace refs, with which a repository could fake its history.
NO_HISTORY_OVERRIDES = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_GRAFT_FILE": f"{os.devnull}/none"}


class GitError(FailureError):
    def __init__(self, message: str, code: int, output: str) -> None:
        super().__init__(message)
        self.code = code
        self.output = output


@dataclass(frozen=True)
class Git:
    """Runs git commands in one folder, with one environment. Calling it returns the command's output."""

    folder: Path
    env: Mapping[str, str]
    config: Mapping[str, str] = field(default_factory=lambda: _NO_SIDE_EFFECTS)
    on_progress: Callable[[], None] = lambda: None

    def at(self, folder: Path) -> Self:
        return replace(self, folder=folder)

    def using(self, **env: str) -> Self:
        return replace(self, env={**self.env, **env})

    async def __call__(self, *arguments: str, stdin: str = "") -> str:
        async with self.started(*arguments) as child:
            assert child.stdin and child.stdout and child.stderr
            child.stdin.write(os.fsencode(stdin))
            child.stdin.close()
            raw, error_text = await asyncio.gather(child.stdout.read(), self._read_errors(child.stderr))
            code = await child.wait()
        output = os.fsdecode(raw).removesuffix("\n")
        if code:
            raise GitError(
                error_text or f"git {arguments[0]} {child_process.describe_exit(code)}", code, output
            )
        return output

    @asynccontextmanager
    async def started(self, *arguments: str) -> AsyncIterator[asyncio.subprocess.Process]:
        """Starts a command and yields its process, which is killed if it outlasts the block."""
        env = {**self.env, "LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0"}
        first = int(env.get("GIT_CONFIG_COUNT", 0))
        for index, (key, value) in enumerate(self.config.items(), first):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        env["GIT_CONFIG_COUNT"] = str(first + len(self.config))
        pipe = asyncio.subprocess.PIPE
        child = await asyncio.create_subprocess_exec(
            "git", *arguments, cwd=self.folder, env=env, stdin=pipe, stdout=pipe, stderr=pipe, process_group=0
        )
        try:
            yield child
        finally:
            if child.returncode is None:
                await child_process.stop(child)

    @asynccontextmanager
    async def updating_ref(self, ref: str, old: str, new: str, message: str) -> AsyncIterator[None]:
        """Holds the ref's lock during the block, and moves the ref if the block ends without an error."""
        async with self.started("update-ref", "-m", message, "--stdin") as child:

            async def step(commands: str, answer: bytes) -> None:
                assert child.stdin and child.stdout and child.stderr
                child.stdin.write(os.fsencode(commands))
                try:
                    await child.stdout.readuntil(answer)
                except asyncio.IncompleteReadError:
                    raise GitError(await self._read_errors(child.stderr), await child.wait(), "") from None

            await step(f"start\nupdate {ref} {new} {old}\nprepare\n", b"prepare: ok\n")
            yield
            await step("commit\n", b"commit: ok\n")
            await child.communicate(b"")

    async def or_none(self, *arguments: str) -> str | None:
        """Runs a command for which exit code 1 means "no", and returns None in that case."""
        try:
            return await self(*arguments)
        except GitError as error:
            if error.code == 1:
                return None
            raise

    async def lines(self, *arguments: str, stdin: str = "") -> list[str]:
        """Returns the output's lines. They are split at NUL if `-z` is among the arguments."""
        output = await self(*arguments, stdin=stdin)
        return list(filter(None, output.split("\0" if "-z" in arguments else "\n")))

    async def commit(self, name: str) -> str | None:
        """Resolves a name to a commit's id. Returns None if there is no such commit."""
        return await self.or_none(
            "rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}"
        )

    async def is_ancestor(self, older: str, newer: str) -> bool:
        return older == newer or await self.or_none("merge-base", "--is-ancestor", older, newer) is not None

    async def common_dir(self) -> Path:
        """Returns the git directory that all of this repository's worktrees share."""
        return Path(await self("rev-parse", "--path-format=absolute", "--git-common-dir"))

    async def _read_errors(self, stderr: asyncio.StreamReader) -> str:
        """Reads stderr, reports progress lines to `on_progress`, and returns the last error lines."""
        last: deque[str] = deque(maxlen=8)
        rest = b""
        while chunk := await stderr.read(2**16):
            *lines, rest = re.split(rb"[\r\n]", rest[-(2**16) :] + chunk)
            for line in (raw.decode(errors="replace").strip() for raw in lines):
                if _PROGRESS.search(line):
                    self.on_progress()
                elif line and not _NOISE.search(line) and line not in last:
                    last.append(line)
        return " ".join(line.removeprefix("remote:").strip() for line in [*last, os.fsdecode(rest)]).strip()


def nul_terminated(entries: Iterable[str]) -> str:
    """Formats the entries as input for a command with `-z`."""
    return "".join(f"{entry}\0" for entry in entries)


def operation_in_progress(git_dir: Path) -> str | None:
    """Returns the name of the worktree's unfinished rebase, merge, cherry-pick or revert, if any."""
    return next((name for marker, name in _OPERATION_MARKERS.items() if (git_dir / marker).exists()), None)


def remove_stale_locks(git_dir: Path) -> None:
    """Deletes git's lock files.

    Call it only while no git can be running: at startup, with the volume locked.
    """
    for lock in (*git_dir.glob("*.lock"), *git_dir.glob("refs/**/*.lock"), git_dir / "packed-refs.new"):
        with suppress(OSError):
            lock.unlink()


def stale_lock(error: GitError) -> str | None:
    """Returns the lock file that made the command fail, if it is too old to belong to a running git."""
    if found := re.search(r"Unable to create '(.+?\.lock)': File exists", str(error)):
        with suppress(OSError):
            return found[1] if Path(found[1]).stat().st_mtime < time.time() - _STALE_LOCK_SECONDS else None
    return None
