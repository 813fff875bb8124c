"""The stages before the first turn. Each is tried until it works, since its cause may be mended."""

import asyncio
import codecs
import shutil
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack
from functools import partial

from agentsession.domain.backoff import Backoff
from agentsession.domain.protocol.launch import RunnerConfig
from agentsession.domain.protocol.link import StartStage
from agentsession.domain.states import Reason
from agentsession.runner import process, volume
from agentsession.runner.failure import FailureError
from agentsession.runner.git.branch import Branch
from agentsession.runner.git.clone import Clone
from agentsession.runner.git.command import Git
from agentsession.runner.git.relocation import RepositoryChangedError
from agentsession.runner.layout import Layout
from agentsession.runner.setup.environment import (
    keep_path_in_login_shells,
    proxy_passwords,
    read_secret,
    workspace_environment,
)
from agentsession.runner.state.status import Status

_FAILED: dict[StartStage, StartStage] = {
    Reason.CLONING: Reason.CLONE_FAILED,
    Reason.SETUP: Reason.SETUP_FAILED,
}


class Startup:
    def __init__(self, config: RunnerConfig, layout: Layout, status: Status) -> None:
        self._config = config
        self._layout = layout
        self._status = status
        self._disk = volume.Disk(layout)
        self._once_done = layout.state / "setup-once-done"
        self._stage: StartStage = Reason.CLONING
        self._has_failed = False
        self._progress_counts_from = 0.0
        self._listeners: list[asyncio.Task[None]] = []
        self.environment = workspace_environment(layout, config.agent)
        status.transcript.hide(proxy_passwords(self.environment))
        path = f"{layout.tools}/bin:{self.environment['PATH']}"
        self.git = Git(layout.clone, self.environment | {"PATH": path}, on_progress=self._progressed)
        self.branch = Branch(config, layout, self.git, lambda: status.guidance)

    async def claim(self, held: ExitStack) -> None:
        """Locks the volume, until `held` ends, and reads the journal."""

        async def attempt() -> None:
            with ExitStack() as lock:
                lock.enter_context(volume.locked(self._layout))
                self._status.journal.load()
                for folder in (self._layout.state, self._layout.home):
                    folder.mkdir(exist_ok=True)
                keep_path_in_login_shells(self._layout)
                held.push(lock.pop_all())

        await self.stage(Reason.CLONING, attempt, self._layout.pace.clone, failed=Reason.START_FAILED)

    async def clone(self, *, base_only: bool = False) -> None:
        clone = Clone(self._config, self._layout, self.git, self.branch)
        attempt = partial(clone.ensure, self._status.state, base_only=base_only)
        await self.stage(Reason.CLONING, attempt, self._layout.pace.clone)
        self._disk.reserve()

    async def set_up_once(self, *, with_secret: bool = False) -> None:
        async def attempt() -> None:
            secret = read_secret(self._layout.setup_secret) if with_secret else {}
            await self._set_up("setup.once", self._config.setup_once, secret)
            self._once_done.touch()

        if self._config.setup_once.strip() and not self._once_done.exists():
            await self.stage(Reason.SETUP, attempt, self._layout.pace.setup)

    async def set_up_every_start(self) -> None:
        if self._config.setup_every_start.strip():
            attempt = partial(self._set_up, "setup.everyStart", self._config.setup_every_start, {})
            await self.stage(Reason.SETUP, attempt, self._layout.pace.setup)

    async def stage(
        self,
        stage: StartStage,
        attempt: Callable[[], Awaitable[None]],
        backoff: Backoff,
        failed: StartStage | None = None,
    ) -> None:
        status, self._stage = self._status, stage
        status.enter(stage)
        failures = 0
        while True:
            began = time.monotonic()
            try:
                if self._disk.is_full():
                    raise FailureError(volume.FULL)
                await attempt()
            except (FailureError, OSError) as error:
                reason, words = failed or _FAILED.get(stage, Reason.START_FAILED), str(error)
                if volume.says_full(words) or self._disk.is_full():
                    reason, words = Reason.DISK_FULL, volume.FULL
                elif isinstance(error, RepositoryChangedError):
                    reason = Reason.REPOSITORY_CHANGED
                if words != status.start_failure:
                    status.transcript.note(words)
                status.enter(reason, words)
            else:
                self._progress_counts_from = 0
                return
            failures += 1
            self._has_failed = True
            lasted = time.monotonic() - began
            await asyncio.sleep(backoff.after(failures))
            # Getting as far as the last time is no progress, or a stage that always fails would never stall.
            self._progress_counts_from = time.monotonic() + 2 * lasted + self._layout.pace.progress

    def _progressed(self) -> None:
        if time.monotonic() < self._progress_counts_from:
            return
        if self._status.start_failure:  # This try has outlasted the last, whose failure is old news.
            self._status.enter(self._stage)
        self._status.progressed()

    async def _set_up(self, name: str, script: str, secret: Mapping[str, str]) -> None:
        """Runs a setup script, and notes the files that it leaves, which are not the agent's work."""
        leftovers, git = self.branch.leftovers, self.branch.checkout.git
        await leftovers.before_setup(git)
        was_visited, failure = self._may_have_a_visitor, None
        try:
            await self._script(name, script, secret)
        except FailureError as error:
            failure = error
        if was_visited or self._may_have_a_visitor:  # A person's edits must not pass for the script's.
            leftovers.note_nothing()
        await leftovers.after_setup(git)
        if failure:
            raise failure

    @property
    def _may_have_a_visitor(self) -> bool:
        """`kubectl agent shell` lets a person in while a stage is failing."""
        return self._has_failed and self._status.guidance.rest

    async def _script(self, name: str, script: str, secret: Mapping[str, str]) -> None:
        transcript = self._status.transcript
        transcript.hide(secret.values())
        transcript.note(f"Running {name}.")
        last_words = ""

        async def listen() -> None:
            nonlocal last_words
            decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
            while chunk := await output.reader.read(2**16):
                # A server that the script left running may go on writing. That is nobody's progress.
                if not is_over:
                    text = decoder.decode(chunk)
                    last_words = (last_words + text)[-(2**16) :]
                    transcript.stream(name, text)
                    self._progressed()

        env = self.environment | dict(secret)
        command = [shutil.which("bash", path=env["PATH"]) or "sh", "-ec", script.replace("\r\n", "\n")]
        output, is_over = await process.Output().open(), False
        child = await process.spawn(
            command, self._layout.clone, env, asyncio.subprocess.DEVNULL, output, output
        )
        self._listeners.append(asyncio.create_task(listen()))
        try:
            code = await child.wait()
            await process.drained(self._listeners[-1])
        finally:
            is_over = True
            transcript.flush()
            if child.returncode != 0:
                await process.stop(child)
                self._listeners.pop().cancel()
                output.close()
        if code:
            tail = transcript.safe(last_words).strip()[-600:]
            words = f"{name} {process.ending(code)}. Mend it in the project's spec.setup."
            raise FailureError(f"{words} Its last output:\n{tail}" if tail else words)
