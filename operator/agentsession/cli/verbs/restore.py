"""Reopens an ended session, with its limits armed again.

It has the same conversation and files, unless its workspace was reclaimed. Then a new conversation starts
from the task and the pushed branch.
"""

from argparse import Namespace

from agentsession.cli.kube import steering
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.options import Parser
from agentsession.cli.verbs._selection import chosen, steer_each


def configure(parser: Parser) -> None:
    parser.sessions()


def run(cluster: Cluster, options: Namespace) -> int:
    return steer_each(cluster, chosen(cluster, options), steering.restore)
