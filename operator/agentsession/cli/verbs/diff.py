"""Prints what a session has changed, committed or not. It does not start the agent."""

from argparse import Namespace

from agentsession.cli.kube import reading
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.kube.sessions import fetch_session
from agentsession.cli.options import VerbParser
from agentsession.cli.render.terminal import BOLD, CYAN, GREEN, RED, is_coloured, note, paint, safe, warn

_COLOURS = {"diff ": BOLD, "--- ": BOLD, "+++ ": BOLD, "@@": CYAN, "+": GREEN, "-": RED}


def configure(parser: VerbParser) -> None:
    parser.add_session()


def run(cluster: Cluster, options: Namespace) -> None:
    blocks = list(reading.diff(cluster, fetch_session(cluster, options.name)))
    if not blocks:
        note(f"Session {options.name} has changed nothing.")
    draw = _in_colour if is_coloured() else safe
    for block in blocks:
        # `git apply` needs each CRLF, which `safe` would turn into LF.
        print("\r\n".join(map(draw, block.split("\r\n"))), end="", flush=True)
    if not _is_complete("".join(blocks).rstrip()):
        warn(f"The diff is incomplete. For all of it, run git in `kubectl agent shell {options.name}`.")


def _is_complete(text: str) -> bool:
    """Returns whether the diff has its start and its end.

    The reader adds a notice if it cuts off the end. The kubelet drops the start silently when it rotates the
    log. A single line is not a diff but a message from the reader.
    """
    _, has_several_lines, last_line = text.rpartition("\n")
    return not has_several_lines or (
        text.startswith("diff ") and not last_line.startswith(reading.CUT_NOTICE)
    )


def _in_colour(text: str) -> str:
    return "\n".join(
        paint(line, next((colour for start, colour in _COLOURS.items() if line.startswith(start)), ""))
        for line in text.split("\n")
    )
