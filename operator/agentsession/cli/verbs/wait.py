"""Waits until every selected session is complete, has failed or needs a person.

The exit code is the first of these that applies to any session:
  3  it ended without being complete, or was deleted
  4  it needs a person
  5  the timeout passed
  0  all are complete
"""

import math
from argparse import Namespace

from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.kube.waiting import exit_code, wait_for_results
from agentsession.cli.options import VerbParser, seconds
from agentsession.cli.render.formats import print_data
from agentsession.cli.render.summary import status_line
from agentsession.cli.render.terminal import GREEN, RED, YELLOW, Table
from agentsession.cli.verbs._selection import select_sessions
from agentsession.domain.read_model.view import WaitResult

_OUTCOME_CELLS = {
    WaitResult.COMPLETE: ("complete", GREEN),
    WaitResult.FAILED: ("failed", RED),
    WaitResult.NEEDS_PERSON: ("needs a person", YELLOW),
    WaitResult.PENDING: ("timed out", YELLOW),
}


def configure(parser: VerbParser) -> None:
    parser.add_sessions()
    parser.add_argument(
        "--timeout", type=seconds, default=math.inf, help="how long to wait, such as 30m; 0 checks once"
    )
    parser.add_output("json", "yaml")


def run(cluster: Cluster, options: Namespace) -> int:
    results = wait_for_results(cluster, select_sessions(cluster, options), options.selector, options.timeout)
    if options.output:
        print_data(results[0] if len(options.names) == 1 else {"items": results}, options.output)
    else:
        Table().print(
            [result["name"], _OUTCOME_CELLS[result["outcome"]], status_line(result)] for result in results
        )
    return exit_code(results)
