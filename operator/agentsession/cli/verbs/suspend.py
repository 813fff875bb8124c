"""Stops a session's pod. The workspace and the conversation are kept, and `resume` continues from there."""

from argparse import Namespace

from agentsession.cli.kube import steering
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.options import VerbParser
from agentsession.cli.verbs._selection import edit_each, select_sessions


def configure(parser: VerbParser) -> None:
    parser.add_sessions()


def run(cluster: Cluster, options: Namespace) -> int:
    return edit_each(cluster, select_sessions(cluster, options), steering.suspend)
