"""Waits until every chosen session is complete, has failed or needs a person.

Exit codes, of which the first that fits any session wins:
  3  it ended without being complete, or was deleted
  4  it needs a person
  5  the time was up
  0  all are complete
"""

import math
from argparse import Namespace

from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.kube.waiting import exit_code, in_words, settle
from agentsession.cli.options import Parser, seconds
from agentsession.cli.render.formats import print_data
from agentsession.cli.render.terminal import GREEN, RED, YELLOW, Table
from agentsession.cli.verbs._selection import chosen
from agentsession.domain.read_model.view import WaitResult

_SAID = {
    WaitResult.COMPLETE: ("complete", GREEN),
    WaitResult.FAILED: ("failed", RED),
    WaitResult.NEEDS_PERSON: ("needs a person", YELLOW),
    WaitResult.PENDING: ("timed out", YELLOW),
}


def configure(parser: Parser) -> None:
    parser.sessions()
    parser.add_argument("--timeout", type=seconds, default=math.inf, help="such as 30m; 0 looks once")
    parser.output("json", "yaml")


def run(cluster: Cluster, options: Namespace) -> int:
    results = settle(cluster, chosen(cluster, options), options.selector, options.timeout)
    if options.output:
        print_data(results[0] if len(options.names) == 1 else {"items": results}, options.output)
    else:
        Table().print([result["name"], _SAID[result["outcome"]], in_words(result)] for result in results)
    return exit_code(results)
