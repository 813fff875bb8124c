"""Measures the runner as a local process with a huge repository or conversation, against plain git.

The gate, the git host and the agent are the unit tests' own, so only the runner's share is timed.
"""

import asyncio
import os
import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from agentsession.runner.delays import Delays
from dev.bench.real import many_files
from dev.bench.report import ROUNDS, in_turns, ratios, show
from dev.layout import TOOLS
from dev.process import DevError, say
from dev.process import run as execute
from tests.gate.forge import BRANCH, REVIEWER, TOKEN, Forge, attempt, serve
from tests.runner.pods import Session, as_process, session_on

_FILES, _OUTPUT_BYTES = 100_000, 50 * 10**6
_COMMIT = "date +%N >README && git commit -qm Work README"
_STATUS = "git status --porcelain && git rev-list --all --not --remotes"
_CHANGE_ALL = "find src -type f -exec truncate --size=+1 {} +"

Work = Callable[[], Awaitable[object]]


def run(scale: float) -> None:
    asyncio.run(_repository(round(_FILES * scale)))
    asyncio.run(_conversation(round(_OUTPUT_BYTES * scale)))


class _Pod:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._runner: asyncio.subprocess.Process | None = None

    async def start(self) -> None:
        """Starts the runner, and waits for the end of a first turn in which the agent does nothing."""
        self._runner = await as_process("run", self.session.pod_layout(), stdout=subprocess.DEVNULL)
        await self.session.connect()
        await self.session.until(lambda report: not report.starting)
        await self.session.turn("Hello.")

    async def stop(self) -> None:
        await self.session.stop()
        if runner := self._runner:
            self._runner = None
            runner.terminate()
            await runner.wait()

    async def read(self, subcommand: str) -> None:
        reader = await as_process(subcommand, self.session.layout, stdout=subprocess.DEVNULL)
        if await reader.wait():
            raise DevError(f"The runner's `{subcommand}` failed.")

    def memory(self, field: str) -> float:
        assert self._runner
        return int(Path(f"/proc/{self._runner.pid}/status").read_text().split(field)[1].split()[0]) / 1024


async def _repository(files: int) -> None:
    say(f"  A repository of {files:,} files")
    async with _pod() as (pod, forge):
        session, bare = pod.session, forge.root / "bare"
        execute(TOOLS / "git", "fast-import", cwd=forge.bare(), stdin=many_files(files))
        url = forge.url().replace("//", f"//bench:{TOKEN}@")

        def git(script: str, folder: Path = bare) -> Work:
            return lambda: _shell(script, folder)

        async def empty(ours: bool) -> None:
            await pod.stop()
            for folder in session.layout.volume.iterdir() if ours else [bare]:
                shutil.rmtree(folder, ignore_errors=True)
            os.sync()

        clone = git(f"git clone -q -c http.proactiveAuth=basic {url} bare", forge.root)
        await _compare("a start and an empty turn", pod.start, "git clone", clone, before=empty)
        status = git(f"git fetch -q && {_STATUS}")
        await _compare(
            "waking and an empty turn", pod.start, "git fetch, status", status, lambda _: pod.stop()
        )
        await pod.stop()
        await pod.start()
        push = git(f"git fetch -q && {_COMMIT} && git push -q origin HEAD:bare-{BRANCH} && {_STATUS}")
        await _compare(
            "a turn that commits", lambda: session.turn(f"$ {_COMMIT} # {time.time()}"), "and git push", push
        )
        await pod.stop()
        # From here on git runs in the runner's own clone, whose index it must not refresh.
        status = git(f"export GIT_OPTIONAL_LOCKS=0; {_STATUS}", session.layout.clone)
        await _compare("the inspection", lambda: pod.read("inspect"), "git status", status)
        await _shell(_CHANGE_ALL, session.layout.clone)
        await _compare(
            "the inspection, with all files changed", lambda: pod.read("inspect"), "git status", status
        )


async def _conversation(size: int) -> None:
    say(f"  An agent that says {size / 1e6:g} MB")
    async with _pod() as (pod, _), _pod() as (fresh, _):
        await pod.start()
        line = "A line of the agent's words, about as long as such lines are.\n"
        (pod.session.layout.home / "words").write_text(line * (size // len(line)))
        show("the runner's memory before", [pod.memory("VmRSS:")], "MiB")
        for how, chunk in {"in chunks of 1 kB": 1000, "in one message": size}.items():
            show(how, [await _time(partial(pod.session.turn, f"recite: words {chunk}"))], "s")
            show("  memory after", [pod.memory("VmRSS:")], "MiB")
            show("  memory at its peak", [pod.memory("VmHWM:")], "MiB")
        await fresh.start()
        await _compare(
            "waking with that transcript",
            pod.start,
            "with none",
            fresh.start,
            before=lambda _: asyncio.gather(pod.stop(), fresh.stop()),
        )
        await _compare(
            "reading it back", lambda: pod.read("transcript"), "with none", lambda: fresh.read("transcript")
        )


async def _compare(
    what: str,
    ours: Work,
    baseline_name: str,
    baseline: Work,
    before: Callable[[bool], Awaitable[object]] | None = None,
) -> None:
    seconds = defaultdict(list)
    for work in in_turns([ours, baseline], ROUNDS):
        if before:
            await before(work is ours)
        seconds[work].append(await _time(work))
    show(what, seconds[ours], "s")
    show(f"  {baseline_name}", seconds[baseline], "s")
    show("  ratio", ratios(seconds[ours], seconds[baseline]), "x")


async def _time(work: Work) -> float:
    began = time.monotonic()
    await work()
    return time.monotonic() - began


async def _shell(script: str, folder: Path) -> None:
    code, output = await attempt(script, folder, REVIEWER | {"PATH": f"{TOOLS}:{os.defpath}"})
    if code:
        raise DevError(f"`{script}` failed: {output[-1000:]}")


@asynccontextmanager
async def _pod() -> AsyncIterator[tuple[_Pod, Forge]]:
    with TemporaryDirectory() as name:
        root = Path(name)
        (root / "token").write_text(TOKEN)
        forge = Forge(root)
        forge.create()
        async with serve(forge.app) as port:
            forge.origin = f"http://127.0.0.1:{port}"
            async with session_on(forge, root, git_secret=root) as session:
                session.layout = replace(session.layout, tools=TOOLS.parent, delays=Delays())
                pod = _Pod(session)
                try:
                    yield pod, forge
                finally:
                    await pod.stop()
