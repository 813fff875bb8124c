"""Runs the startup stages. Each is retried until it succeeds, since someone may fix the cause meanwhile."""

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
from agentsession.runner import child_process, volume
from agentsession.runner.failure import FailureError
from agentsession.runner.git.branch import Branch
from agentsession.runner.git.clone.cloner import Cloner
from agentsession.runner.git.clone.relocation import RepositoryChangedError
from agentsession.runner.git.plumbing.command import Git
from agentsession.runner.layout import Layout
from agentsession.runner.setup.environment import (
    keep_path_in_login_shells,
    proxy_passwords,
    read_secret,
    workspace_environment,
)
from agentsession.runner.state.status import RunnerStatus

_FAILURE_OF_STAGE: dict[StartStage, StartStage] = {
    Reason.CLONING: Reason.CLONE_FAILED,
    Reason.SETUP: Reason.SETUP_FAILED,
}


class Startup:
    def __init__(self, config: RunnerConfig, layout: Layout, status: RunnerStatus) -> None:
        self._config = config
        self._layout = layout
        self._status = status
        self._disk = volume.Disk(layout)
        self._once_done = layout.state / "setup-once-done"
        self._stage: StartStage = Reason.CLONING
        self._has_failed = False
        self._progress_counts_from = 0.0
        self._output_readers: list[asyncio.Task[None]] = []
        self.environment = workspace_environment(layout, config.agent)
        status.transcript.add_secrets(proxy_passwords(self.environment))
        path = f"{layout.tools}/bin:{self.environment['PATH']}"
        self.git = Git(layout.clone, self.environment | {"PATH": path}, on_progress=self._note_progress)
        self.branch = Branch(config, layout, self.git, lambda: status.guidance)

    async def lock_volume(self, held: ExitStack) -> None:
        """Locks the volume until `held` is closed, and loads the journal."""

        async def attempt() -> None:
            with ExitStack() as lock:
                lock.enter_context(volume.locked(self._layout))
                self._status.journal.load()
                for folder in (self._layout.state, self._layout.home):
                    folder.mkdir(exist_ok=True)
                keep_path_in_login_shells(self._layout)
                held.push(lock.pop_all())

        await self.run_stage(Reason.CLONING, attempt, self._layout.delays.clone, failed=Reason.START_FAILED)

    async def clone(self, *, base_only: bool = False) -> None:
        clone = Cloner(self._config, self._layout, self.git, self.branch)
        attempt = partial(clone.ensure, self._status.state, base_only=base_only)
        await self.run_stage(Reason.CLONING, attempt, self._layout.delays.clone)
        self._disk.reserve()

    @property
    def is_once_pending(self) -> bool:
        """The project has a `setup.once` script, and it has not succeeded on this volume yet."""
        return bool(self._config.setup_once.strip()) and not self._once_done.exists()

    async def set_up_once(self, *, with_secret: bool = False) -> None:
        async def attempt() -> None:
            secret = read_secret(self._layout.setup_secret) if with_secret else {}
            await self._run_setup("setup.once", self._config.setup_once, secret)
            self._once_done.touch()

        if self.is_once_pending:
            await self.run_stage(Reason.SETUP, attempt, self._layout.delays.setup)

    async def set_up_every_start(self) -> None:
        if self._config.setup_every_start.strip():
            attempt = partial(self._run_setup, "setup.everyStart", self._config.setup_every_start, {})
            await self.run_stage(Reason.SETUP, attempt, self._layout.delays.setup)

    async def run_stage(
        self,
        stage: StartStage,
        attempt: Callable[[], Awaitable[None]],
        backoff: Backoff,
        failed: StartStage | None = None,
    ) -> None:
        """Retries `attempt` until it succeeds, and reports each failure. `failed` overrides its reason."""
        status, self._stage = self._status, stage
        status.set_start_stage(stage)
        failures = 0
        while True:
            began = time.monotonic()
            try:
                if self._disk.is_full():
                    raise FailureError(volume.FULL_MESSAGE)
                await attempt()
            except (FailureError, OSError) as error:
                reason, message = failed or _FAILURE_OF_STAGE.get(stage, Reason.START_FAILED), str(error)
                if volume.mentions_full_disk(message) or self._disk.is_full():
                    reason, message = Reason.DISK_FULL, volume.FULL_MESSAGE
                elif isinstance(error, RepositoryChangedError):
                    reason = Reason.REPOSITORY_CHANGED
                if message != status.start_failure:
                    status.transcript.note(message)
                status.set_start_stage(reason, message)
            else:
                self._progress_counts_from = 0
                return
            failures += 1
            self._has_failed = True
            lasted = time.monotonic() - began
            await asyncio.sleep(backoff.after(failures))
            # A retry counts as progress only once it has run much longer than the failed attempt. Otherwise a
            # stage that always fails would never reach the start timeout.
            self._progress_counts_from = time.monotonic() + 2 * lasted + self._layout.delays.progress

    def _note_progress(self) -> None:
        if time.monotonic() < self._progress_counts_from:
            return
        if self._status.start_failure:  # This attempt has outlasted the failed one, so clear the failure.
            self._status.set_start_stage(self._stage)
        self._status.note_progress()

    async def _run_setup(self, name: str, script: str, secret: Mapping[str, str]) -> None:
        """Runs a setup script, and records the files that it changes, which are not the agent's work."""
        setup_files, git = self.branch.setup_files, self.branch.checkout.git
        await setup_files.before_setup(git)
        was_editing, failure = self._person_may_be_editing, None
        try:
            await self._run_script(name, script, secret)
        except FailureError as error:
            failure = error
        # A person's edits must not be recorded as the script's.
        if was_editing or self._person_may_be_editing:
            setup_files.discard_snapshot()
        await setup_files.after_setup(git)
        if failure:
            raise failure

    @property
    def _person_may_be_editing(self) -> bool:
        """A person may have a shell in the pod. `kubectl agent shell` allows that while a stage fails."""
        return self._has_failed and self._status.guidance.paused

    async def _run_script(self, name: str, script: str, secret: Mapping[str, str]) -> None:
        transcript = self._status.transcript
        transcript.add_secrets(secret.values())
        transcript.note(f"Running {name}.")
        last_output = ""

        async def read_output() -> None:
            nonlocal last_output
            decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
            while chunk := await output.reader.read(2**16):
                # A server that the script left running may keep writing. Its output is read and dropped.
                if not is_over:
                    text = decoder.decode(chunk)
                    last_output = (last_output + text)[-(2**16) :]
                    transcript.stream(name, text)
                    self._note_progress()

        env = self.environment | dict(secret)
        command = [shutil.which("bash", path=env["PATH"]) or "sh", "-ec", script.replace("\r\n", "\n")]
        output, is_over = await child_process.Pipe().open(), False
        child = await child_process.spawn(
            command, self._layout.clone, env, asyncio.subprocess.DEVNULL, output, output
        )
        self._output_readers.append(asyncio.create_task(read_output()))
        try:
            code = await child.wait()
            await child_process.drain(self._output_readers[-1])
        finally:
            is_over = True
            transcript.flush()
            if child.returncode != 0:
                await child_process.stop(child)
                self._output_readers.pop().cancel()
                output.close()
        if code:
            tail = transcript.sanitize(last_output).strip()[-600:]
            message = f"{name} {child_process.describe_exit(code)}. Fix it in the project's spec.setup."
            raise FailureError(f"{message} Its last output:\n{tail}" if tail else message)
