"""Times the verbs and views that read a real pod: a small session, then a huge transcript and diff."""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from agentsession.domain.names import AGENT_CONTAINER
from agentsession.runner.layout import Layout
from dev import services
from dev.bench import board
from dev.bench.real import Site, many_files, site
from dev.bench.report import ROUNDS
from dev.bench.terminal import Comparison, Terminal
from dev.layout import TOOLS
from dev.process import run as execute
from dev.process import say

_FILES, _TRANSCRIPT_BYTES, _DIFF_BYTES = 100_000, 50 * 10**6, 20 * 10**6
_TASK = "$ echo changed >> README.md && git commit -am 'Change one line'"
_LAST_LINE = "These are the last words."
# This script appends $1 bytes to the transcript, in entries of 500 bytes that are a second apart.
_GROW_TRANSCRIPT = rf"""exec >> {Layout().transcript}
for ((n = 0; n < $1 / 500; n++)); do
  printf '\n[%(%F %T)T] agent\n' $((1600000000 + n))
  printf "  Line %d of entry $((100000 + n)), in which a tool prints its words.\n" 1 2 3 4 5 6 7 8
done
echo '  {_LAST_LINE}'"""
# This script writes $1 bytes, half in one file and half in files of 5 kB. It tells git about the files, or
# the baseline's `git diff` would leave them out.
_GROW_DIFF = """mkdir added; seq -f 'Line %09g of a generated file' $(($1 / 70)) > generated.txt
split --lines=150 --suffix-length=4 generated.txt added/; git add --intent-to-add ."""


def run(scale: float) -> None:
    with site() as place, TemporaryDirectory() as home:
        terminal = Terminal(place.kubectl, Path(home))
        place.start("small", _TASK)
        pod = _pod(place, "small")
        say("  A small session")
        terminal.compare([_logs("small", pod, "README.md"), _diff("small", pod), _shell(pod)], ROUNDS)
        place.kubectl("delete", "ags", "small")

        _push_files(place, round(_FILES * scale))
        place.start("large", _TASK)
        pod = _pod(place, "large")
        say(f"  One changed line among {_FILES * scale:,.0f} files")
        terminal.compare([_diff("large", pod)], ROUNDS)

        for script, size in ((_GROW_TRANSCRIPT, _TRANSCRIPT_BYTES), (_GROW_DIFF, _DIFF_BYTES)):
            inside = ("exec", pod, f"--container={AGENT_CONTAINER}", "--", "bash", "-ec", script, "-")
            place.kubectl(*inside, str(round(size * scale)))
        transcript, diff = (f"{size * scale / 1e6:g} MB" for size in (_TRANSCRIPT_BYTES, _DIFF_BYTES))
        say(f"  And a transcript of {transcript} and a diff of {diff}")
        _time_huge_outputs(place, terminal, pod)


def _time_huge_outputs(place: Site, terminal: Terminal, pod: str) -> None:
    place.kubectl.patch("ags", "large", {"spec": {"state": "Suspended"}})
    place.kubectl("wait", "--for=delete", f"pod/{pod}", "--timeout=3m")
    # No kubectl command reads a volume, so the baseline only prints the finished reader pod's log.
    without_pod = Comparison("agent logs large", _LAST_LINE, f"logs {pod}-read -c transcript")
    terminal.time(without_pod.ours, without_pod.expected)
    terminal.compare([without_pod], ROUNDS, ", without a pod")

    place.kubectl.patch("ags", "large", {"spec": {"state": "Held"}})  # Its new pod's log has the transcript.
    place.kubectl("wait", "--for=jsonpath={.status.runtime.state}=alive", "ags/large", "--timeout=3m")
    logs = _logs("large", pod, _LAST_LINE)
    tail = Comparison(f"{logs.ours} --tail 100", _LAST_LINE, f"{logs.plain} --tail 100")
    terminal.compare([logs, tail, _diff("large", pod)], ROUNDS)
    board.measure(terminal, _tour, logs.plain, compared_view="the conversation's end")


def _tour(visit: board.Visit) -> None:
    opening = partial(visit.page.locator(".card").dispatch_event, "click")
    visit.time("the conversation's end", opening, "#conversation", _LAST_LINE)
    visit.time("the diff", visit.page.locator("#diff-tab").click, "#diff summary")


def _pod(place: Site, name: str) -> str:
    return str(place.idle_pod(name)["metadata"]["name"])


def _logs(name: str, pod: str, expected: str) -> Comparison:
    return Comparison(f"agent logs {name}", expected, f"logs {pod} -c {AGENT_CONTAINER}")


def _diff(name: str, pod: str) -> Comparison:
    return Comparison(
        f"agent diff {name}", "+changed", f"exec {pod} -c {AGENT_CONTAINER} -- git diff origin/HEAD"
    )


def _shell(pod: str) -> Comparison:
    return Comparison("agent shell small --silent -- pwd", "/repo", f"exec {pod} -c {AGENT_CONTAINER} -- pwd")


def _push_files(place: Site, files: int) -> None:
    with TemporaryDirectory() as folder:
        git = partial(execute, TOOLS / "git", cwd=Path(folder), env={"PATH": os.defpath})
        git("clone", "--bare", place.url(services.GITEA_URL), ".")
        git("fast-import", stdin=many_files(files))
        git("push", "origin", "main")
