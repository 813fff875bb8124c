"""Sends the agent a message. It is delivered once, in order, when the agent is ready for it.

kubectl agent send fix-rounding "Also cover refunds."
kubectl agent send -l team=payments --interrupt "Stop: the API has changed."
"""

from argparse import ArgumentTypeError, Namespace
from functools import partial

from agentsession.cli.errors import CliError
from agentsession.cli.kube import steering
from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.options import VerbParser, read_text, session_name
from agentsession.cli.verbs._selection import edit_each, select_sessions
from agentsession.domain.limits import MAX_MESSAGE
from agentsession.domain.read_model.view import has_ended


def configure(parser: VerbParser) -> None:
    parser.add_argument("first", nargs="?", metavar="SESSION", help="omit it when using -l")
    parser.add_argument(
        "words", nargs="*", metavar="MESSAGE", default=[], help="the text, or - for standard input"
    )
    parser.add_argument("-f", "--file", help="read the message from a file")
    parser.add_flag("--interrupt", help="cancel the current turn first")
    parser.add_selector()


def run(cluster: Cluster, options: Namespace) -> int:
    words = options.words if options.first is None else [options.first, *options.words]
    try:
        options.names = [] if options.selector or not words else [session_name(words.pop(0))]
    except ArgumentTypeError as error:
        raise CliError(f"{error}.\nThe session comes first: `kubectl agent send SESSION MESSAGE`.") from error
    text = read_text(words, options.file, MAX_MESSAGE, "message")
    if not text:
        raise CliError(
            "There is no message. Give it after the session, with --file, or as - for standard input."
        )
    sessions = select_sessions(cluster, options)
    if options.selector:
        sessions = [each for each in sessions if not has_ended(each)]
    if not sessions:
        raise CliError(f"Every session that matches {options.selector} has ended. Restore them first.")
    return edit_each(cluster, sessions, partial(steering.send, text=text, interrupt=options.interrupt))
