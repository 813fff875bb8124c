"""Allows or denies the permission request that a session waits on. `show` prints the request."""

from argparse import Namespace
from functools import partial

from agentsession.cli.kube import steering
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.options import Parser
from agentsession.cli.verbs._selection import fetch, steer_each
from agentsession.domain.read_model.view import part


def configure(parser: Parser) -> None:
    parser.session()
    parser.add_argument("verdict", choices=("allow", "deny"), type=str.lower)
    parser.add_argument("--request", metavar="ID", help="answer only if this is still the request")


def run(cluster: Cluster, options: Namespace) -> int:
    session = fetch(cluster, options.name)
    request = options.request or part(session, "activity").get("request", {}).get("id")
    return steer_each(
        cluster, [session], partial(steering.answer, verdict=options.verdict, request_id=request)
    )
