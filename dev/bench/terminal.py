"""Times `kubectl agent` against the nearest plain kubectl command, each as a person would type it."""

import os
import shlex
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event, Thread
from typing import IO, NamedTuple

from dev.bench.report import in_turns, ratios, show
from dev.kubectl import Kubectl
from dev.layout import TOOLS
from dev.process import DevError

_SAMPLE_EVERY = 0.02
# Memory is only shown for commands that take this many seconds. Samples can miss a shorter one's peak.
_SHORTEST_SAMPLED = 0.3


class Comparison(NamedTuple):
    """Two commands to compare, as kubectl's arguments. `%d` stands for the round's number."""

    ours: str
    expected: str
    """Output that proves that ours worked. The exit code cannot: `wait` and `doctor` put results in it."""
    plain: str
    at_most: float = float("inf")


class Run(NamedTuple):
    seconds: float
    mebibytes: float


class Terminal:
    """Runs kubectl commands. The namespace is set in the context, so the plugin has to look it up."""

    def __init__(self, kubectl: Kubectl, home: Path) -> None:
        self.home = home
        config = home / "kubeconfig"
        config.write_text(kubectl("config", "view", "--minify", "--flatten"))
        Kubectl(kubeconfig=config)("config", "set-context", "--current", f"--namespace={kubectl.namespace}")
        path = os.pathsep.join([str(Path(sys.executable).parent), str(TOOLS), os.defpath])
        self._env = {"PATH": path, "KUBECONFIG": str(config), "HOME": str(home)}
        self.time("api-resources", "agentsessions")  # Fills kubectl's discovery cache, as daily use does.

    def start(self, arguments: str, output: int | IO[bytes]) -> subprocess.Popen[bytes]:
        command = ["kubectl", *shlex.split(arguments)]
        return subprocess.Popen(
            command, env=self._env, cwd=self.home, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )

    def time(self, arguments: str, expected: str | None = None) -> Run:
        """Times a command, which must print `expected`. If that is None, it must exit with 0."""
        ended, peaks = Event(), [0.0]

        def sample() -> None:
            while not ended.wait(_SAMPLE_EVERY):
                peaks.append(peak_memory(process.pid) or peaks[-1])

        with TemporaryFile() as output:
            started = time.perf_counter()
            with self.start(arguments, output) as process:
                Thread(target=sample, daemon=True).start()
            seconds = time.perf_counter() - started
            ended.set()
            output.seek(0)
            printed = output.read().decode(errors="replace")
        if process.returncode if expected is None else expected not in printed:
            raise DevError(f"`kubectl {arguments}` failed:\n{printed[-2000:]}")
        return Run(seconds, peaks[-1])

    def compare(self, pairs: Sequence[Comparison], rounds: int, where: str = "") -> None:
        """Times both commands of each comparison, in the given order each round, and shows the ratios."""
        runs: dict[tuple[Comparison, bool], list[Run]] = defaultdict(list)
        turns = in_turns([True, False], rounds)
        for number in range(rounds):
            order = next(turns), next(turns)
            for pair in pairs:
                for is_ours in order:
                    line = (pair.ours if is_ours else pair.plain).replace("%d", str(number))
                    runs[pair, is_ours].append(self.time(line, pair.expected if is_ours else None))
        for pair in pairs:
            ours, plain = ([run.seconds for run in runs[pair, is_ours]] for is_ours in (True, False))
            show(f"{pair.ours[:40]}{where}", [1000 * each for each in ours], "ms")
            show(f"  / {pair.plain[:50]}", ratios(ours, plain), "x", at_most=pair.at_most)
            # In completion the sampled process is kubectl, not the plugin.
            if min(ours) > _SHORTEST_SAMPLED and pair.ours.startswith("agent"):
                show("  peak memory, without its proxy", [run.mebibytes for run in runs[pair, True]], "MiB")


def peak_memory(pid: int) -> float:
    """Returns the peak memory in MiB of the program that the process runs now, or 0 if it has ended."""
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) / 1024
    return 0
