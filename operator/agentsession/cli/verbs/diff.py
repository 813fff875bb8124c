"""Prints what a session has changed, committed or not. It does not wake a session that rests."""

from argparse import Namespace

from agentsession.cli.kube import reading
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.options import Parser
from agentsession.cli.render.terminal import BOLD, CYAN, GREEN, RED, is_coloured, note, paint, safe, warn
from agentsession.cli.verbs._selection import fetch

_COLOURS = {"diff ": BOLD, "--- ": BOLD, "+++ ": BOLD, "@@": CYAN, "+": GREEN, "-": RED}


def configure(parser: Parser) -> None:
    parser.session()


def run(cluster: Cluster, options: Namespace) -> None:
    blocks = list(reading.diff(cluster, fetch(cluster, options.name)))
    if not blocks:
        note(f"Session {options.name} has changed nothing.")
    draw = _in_colour if is_coloured() else safe
    for block in blocks:
        # `git apply` needs a CRLF to stay one.
        print("\r\n".join(map(draw, block.split("\r\n"))), end="", flush=True)
    if not _is_whole("".join(blocks).rstrip()):
        warn(f"The diff is not whole. For all of it, run git in `kubectl agent shell {options.name}`.")


def _is_whole(text: str) -> bool:
    """The reader says where it cut the end. A kubelet that rotates the log drops the start without a word."""
    is_a_remark = "\n" not in text
    return is_a_remark or (text.startswith("diff ") and not text.startswith("\n[Cut:", text.rfind("\n")))


def _in_colour(text: str) -> str:
    return "\n".join(
        paint(line, next((colour for start, colour in _COLOURS.items() if line.startswith(start)), ""))
        for line in text.split("\n")
    )
