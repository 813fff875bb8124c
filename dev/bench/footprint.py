"""Measures the memory of the runner and the gate, and the time to clone through the gate."""

import os
from collections import defaultdict
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from agentsession.domain.names import AGENT_CONTAINER
from dev import services
from dev.bench.real import Site, site
from dev.bench.report import await_quiet, in_turns, ratios, show
from dev.layout import TOOLS
from dev.process import run as execute

_ROUNDS = 5
_FILES, _FILE_BYTES = 5000, 10_000
_MEMORY = """for process in $(grep -l 'agentsession[.]' /proc/[0-9]*/cmdline); do
  cat ${process%/*}/smaps_rollup
done"""
_CLONE = """rm -rf /tmp/clone; TIMEFORMAT=%R; { time git clone --quiet "$1" /tmp/clone; } 2>&1"""


def run(scale: float) -> None:
    with site() as bench_site:
        _push_files(bench_site, round(_FILES * scale))
        bench_site.start("task", "$ git commit --allow-empty -m 'Do nothing'")
        pod = bench_site.idle_pod("task")["metadata"]["name"]

        def inside(container: str, script: str, *arguments: str) -> str:
            return bench_site.kubectl(
                "exec", pod, f"--container={container}", "--", "bash", "-ec", script, "-", *arguments
            )

        # The pod's git sends the repository's plain address through the gate.
        urls = {
            "through the gate": f"{services.GITEA_URL_IN_CLUSTER}/{bench_site.repository}",
            "direct": bench_site.url(),
        }
        seconds = defaultdict(list)
        for way in in_turns(list(urls), _ROUNDS):
            await_quiet()
            seconds[way].append(float(inside(AGENT_CONTAINER, _CLONE, urls[way])))
        memory = {name: inside(name, _MEMORY) for name in (AGENT_CONTAINER, "gate")}
    for way, values in seconds.items():
        show(f"a clone of {_FILES * scale * _FILE_BYTES / 1e6:.0f} MB, {way}", values, "s")
    show("through the gate / direct", ratios(*seconds.values()), "x", at_most=1.2)
    show("runner, resident", [_total(memory[AGENT_CONTAINER], "Rss:")], "MiB")
    show("gate, resident", [_total(memory["gate"], "Rss:")], "MiB")
    show("both, resident", [_total("".join(memory.values()), "Rss:")], "MiB", at_most=100)
    show(
        "both, with shared pages divided among their users", [_total("".join(memory.values()), "Pss:")], "MiB"
    )


def _total(rollups: str, measure: str) -> float:
    return sum(int(line.split()[1]) for line in rollups.splitlines() if line.startswith(measure)) / 1024


def _push_files(bench_site: Site, files: int) -> None:
    """Pushes files of random bytes, so that the pack is as large as the files."""
    with TemporaryDirectory() as name:
        folder, random = Path(name), Random(0)

        def git(*arguments: str) -> None:
            identity = ("-c", "user.name=bench", "-c", "user.email=bench@example.com")
            execute(TOOLS / "git", *identity, *arguments, cwd=folder, env={"PATH": os.defpath})

        git("clone", bench_site.url(services.GITEA_URL), ".")
        for number in range(files):
            (folder / f"{number}.bin").write_bytes(random.randbytes(_FILE_BYTES))
        git("add", ".")
        git("commit", "--message=Add many files")
        git("push")
