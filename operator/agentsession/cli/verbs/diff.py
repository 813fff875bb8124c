"""Prints what a session has changed, committed or not. It does not wake a session that rests."""

from argparse import Namespace

from agentsession.cli import reading
from agentsession.cli.cluster import Cluster
from agentsession.cli.options import Parser
from agentsession.cli.sessions import fetch
from agentsession.cli.terminal import BOLD, CYAN, GREEN, RED, is_coloured, note, paint, safe, warn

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
    if blocks and blocks[-1].rstrip().rpartition("\n")[2].startswith("[Cut:"):  # A pipe would hide that line.
        warn(f"The diff is not whole. For all of it, run git in `kubectl agent shell {options.name}`.")


def _in_colour(text: str) -> str:
    return "\n".join(
        paint(line, next((colour for start, colour in _COLOURS.items() if line.startswith(start)), ""))
        for line in text.split("\n")
    )
