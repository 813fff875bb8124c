"""Lets a suspended or held session go on."""

from argparse import Namespace

from agentsession.cli.kube import steering
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.options import Parser
from agentsession.cli.verbs._selection import chosen, steer_each


def configure(parser: Parser) -> None:
    parser.sessions()


def run(cluster: Cluster, options: Namespace) -> int:
    return steer_each(cluster, chosen(cluster, options), steering.resume)
