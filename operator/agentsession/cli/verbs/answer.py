"""Allows or denies the permission request that a session waits on. `show` prints the request."""

from argparse import Namespace
from functools import partial

from agentsession.cli.kube import steering
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.kube.sessions import fetch_session
from agentsession.cli.options import VerbParser
from agentsession.cli.verbs._selection import edit_each
from agentsession.domain.read_model.steering import permission_request


def configure(parser: VerbParser) -> None:
    parser.add_session()
    parser.add_argument("verdict", choices=("allow", "deny"), type=str.lower)
    parser.add_argument(
        "--request", metavar="ID", help="answer only if this request is still the current one"
    )


def run(cluster: Cluster, options: Namespace) -> int:
    session = fetch_session(cluster, options.name)
    request = options.request or (permission_request(session) or {}).get("id")
    return edit_each(
        cluster, [session], partial(steering.answer, verdict=options.verdict, request_id=request)
    )
