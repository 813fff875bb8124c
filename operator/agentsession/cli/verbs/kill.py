"""Ends sessions. A workspace with unsaved work is kept, and `restore` reopens the session."""

from argparse import Namespace

from agentsession.cli.kube import steering
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.options import VerbParser
from agentsession.cli.verbs._selection import edit_each, select_sessions


def configure(parser: VerbParser) -> None:
    parser.add_sessions()


def run(cluster: Cluster, options: Namespace) -> int:
    return edit_each(cluster, select_sessions(cluster, options), steering.kill)
