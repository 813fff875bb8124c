"""Shows sessions on a live web page, which acts with your own kubeconfig and permissions.

It listens on loopback only. Each link that it prints lets one browser in, once.
"""

import webbrowser
from argparse import Namespace
from threading import Thread

from agentsession.cli.board.fleet import Fleet
from agentsession.cli.board.server import BoardServer
from agentsession.cli.errors import CliError
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.options import VerbParser
from agentsession.cli.render.terminal import note, say


def configure(parser: VerbParser) -> None:
    parser.add_selector()
    parser.add_argument("--port", type=int, default=0, help="by default, any free port")
    parser.add_flag("--no-browser", help="only print the link")


def run(cluster: Cluster, options: Namespace) -> None:
    fleet = Fleet(cluster, None if options.all_namespaces else cluster.namespace, options.selector)
    try:
        board = BoardServer(cluster, fleet, options.port, announce=say)
    except (OSError, OverflowError) as error:
        raise CliError(
            f"The board cannot listen on port {options.port}: {error}. Leave out --port."
        ) from error
    with board:
        Thread(target=board.serve_forever, daemon=True).start()
        link = board.new_link()
        note("Open the link, which works once. Ctrl-C stops the board.")
        if not options.no_browser:
            Thread(target=webbrowser.open, args=[link], daemon=True).start()
        fleet.keep_current()
