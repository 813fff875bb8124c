"""Prints a session's conversation across all of its pods. It does not start the agent."""

from argparse import Namespace

from agentsession.cli.kube import reading
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.kube.sessions import fetch_session
from agentsession.cli.options import VerbParser
from agentsession.cli.render.terminal import say, warn


def configure(parser: VerbParser) -> None:
    parser.add_session()
    either = parser.add_mutually_exclusive_group()
    either.add_argument("-f", "--follow", action="store_true", help="keep printing until the session ends")
    either.add_argument("--tail", type=int, default=-1, metavar="LINES", help="print only the last lines")


def run(cluster: Cluster, options: Namespace) -> None:
    session = fetch_session(cluster, options.name)
    if options.follow:
        blocks = reading.follow(cluster, session, warn)
    else:
        blocks = reading.conversation(cluster, session, None if options.tail < 0 else options.tail)
    for block in blocks:
        say(block, end="")
