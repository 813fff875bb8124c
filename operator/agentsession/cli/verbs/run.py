"""Starts a session, or one in each of several projects.

  kubectl agent run "Fix the rounding of totals." --follow
  kubectl agent run --issue 412 --project shop
  kubectl agent run -f upgrade.md -l team=payments --skip-if-active job=upgrade --allow-empty

Without --project or -l, the project is the namespace's only one, or that of the current git clone.
"""

import math
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from agentsession.cli.errors import CliError, HttpStatusError, RequestCancelledError
from agentsession.cli.kube import reading
from agentsession.cli.kube.cluster import SESSIONS, Cluster
from agentsession.cli.kube.parallel import map_parallel, try_each
from agentsession.cli.kube.waiting import exit_code, wait_for_results
from agentsession.cli.options import VerbParser, read_text, seconds, session_name
from agentsession.cli.render.formats import FORMATS, print_list, print_object, reference
from agentsession.cli.render.summary import status_line
from agentsession.cli.render.terminal import note, say, warn
from agentsession.cli.verbs import _manifests
from agentsession.domain.limits import MAX_PROMPT
from agentsession.domain.read_model.view import Json, Lane, Need, part, view
from agentsession.domain.states import PrState

_DONE_WHEN = {each.lower(): each for each in ("Merged", "Mergeable", "TurnEnds")}


def configure(parser: VerbParser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="PROMPT", default=[], help="the task, or - for standard input")
    add("-f", "--file", help="read the prompt from a file")
    add("--issue", help="add the text of the issue with this number to the task")
    add(
        "-p",
        "--project",
        action="extend",
        type=_names,
        default=[],
        help="the project; for several, repeat it or use commas",
    )
    add("-l", "--selector", help="run in every project with these labels")
    add("--name", type=session_name, help="by default, a name is generated")
    add("--label", action="append", default=[], metavar="KEY=VALUE", help="label the session")
    add("--branch", help="by default, agent/NAME-HASH")
    add("--base-branch", help="by default, the project's base branch")
    add("--done-when", type=_done_when, choices=_DONE_WHEN.values(), help="what completes the session")
    parser.add_flag("--allow-empty", help="complete the session even if it changes nothing")
    add(
        "--depends-on",
        action="extend",
        type=_names,
        default=[],
        metavar="SESSION",
        help="start once these sessions are complete",
    )
    add("--requested-by", metavar="LOGIN", help="assign the pull request to this user")
    add(
        "--ttl",
        type=_ttl,
        default="7d",
        help="delete the session this long after it ends, or `never`; by default 7d",
    )
    add(
        "--skip-if-active",
        metavar="KEY=VALUE",
        help="add this label, and skip a project where a session with it is live or has an open pull request",
    )
    parser.add_flag("--follow", help="print the conversation, and exit as `wait` does")
    parser.add_flag("--dry-run", help="have the cluster check the manifest, and only print it")
    parser.add_output(*FORMATS)


def run(cluster: Cluster, options: Namespace) -> int:
    piped = not (options.words or options.file or options.issue or sys.stdin.isatty())
    prompt = read_text(options.words, "-" if piped else options.file, MAX_PROMPT, "prompt")
    if not prompt and not options.issue:
        raise CliError(
            'There is no task. Give a prompt, --file or --issue: `kubectl agent run "Fix the typo."`'
        )
    wanted = _manifests.build_sessions(
        options, cluster.namespace, _manifests.choose_projects(cluster, options), prompt
    )
    if options.skip_if_active:
        wanted = _skip_active(cluster, wanted, options.skip_if_active)
    needed = (SESSIONS.path(cluster.namespace, name) for name in options.depends_on)
    for name, found in zip(options.depends_on, map_parallel(cluster.find, needed), strict=True):
        if not found:
            warn(f"There is no session {name} yet. This one waits until it exists and is complete.")
    created = list(_create(cluster, wanted, options))
    style = options.output or (options.dry_run and "yaml")
    shown = wanted if options.dry_run and created else created
    if style and len(shown) == 1:
        print_object(shown[0], style)
    elif style:
        print_list(shown, style)
    if len(created) < len(wanted):
        return 1
    if options.dry_run or not created:
        return 0
    batch = created[0]["metadata"].get("labels", {}).get(_manifests.BATCH_LABEL)
    selector = batch and f"{_manifests.BATCH_LABEL}={batch}"
    if selector:
        note(f"To select them all: -l {selector}")
    return _follow(cluster, created, selector) if options.follow else 0


def _create(cluster: Cluster, wanted: list[Json], options: Namespace) -> Iterator[Json]:
    create = partial(cluster.create, SESSIONS.path(cluster.namespace), dry_run=options.dry_run)
    for session, result in try_each(create, wanted, HttpStatusError):
        if isinstance(result, HttpStatusError):
            name = session["metadata"]["name"]
            taken = f"Session {name} exists already. Choose another --name, or leave it out."
            note(f"error: {taken if result.status == 409 else result}")
            continue
        if not options.output and not options.dry_run:
            say(f"{reference(result)} created")
        yield result


def _skip_active(cluster: Cluster, wanted: list[Json], selector: str) -> list[Json]:
    active = {
        session["spec"]["project"]: session["metadata"]["name"]
        for session in cluster.items(SESSIONS.path(cluster.namespace), labelSelector=selector)
        if _is_active(session)
    }
    for project in (session["spec"]["project"] for session in wanted):
        if project in active:
            note(f"Skipped project {project}: session {active[project]} is still active.")
    return [session for session in wanted if session["spec"]["project"] not in active]


def _is_active(session: Json) -> bool:
    viewed = view(session)
    over = viewed.ended or viewed.lane == Lane.ENDED or viewed.need == Need.PR_CLOSED
    return not over or part(session, "pr").get("state") == PrState.OPEN


def _follow(cluster: Cluster, sessions: list[Json], selector: str | None) -> int:
    """Prints status changes, and the conversation if there is only one session. Returns the exit code."""
    last_status: dict[str, str] = {}

    def print_status(result: Json) -> None:
        if last_status.get(result["name"]) != status_line(result):
            last_status[result["name"]] = status_line(result)
            note(f"{result['name']}: {status_line(result)}")

    def print_conversation() -> None:
        with suppress(RequestCancelledError, CliError, BrokenPipeError):  # The status line gives the cause.
            for block in reading.follow(logs, sessions[0], warn) if len(sessions) == 1 else ():
                say(block, end="")

    logs, printer = cluster.fork(), threading.Thread(target=print_conversation)
    printer.start()
    try:
        results = wait_for_results(cluster, sessions, selector, math.inf, print_status)
        # Wait for the last lines. The log of a session that has ended stops by itself.
        printer.join(30 if results[0]["ended"] else 1)
    finally:
        logs.cancel()
    return exit_code(results)


def _names(text: str) -> list[str]:
    return [session_name(name) for name in text.split(",")]


def _done_when(text: str) -> str:
    return _DONE_WHEN.get(text.lower().replace("-", ""), text)


def _ttl(text: str) -> str | None:
    if text.lower() == "never":
        return None
    seconds(text)
    return f"{text}s" if text.isdecimal() else text.lower()
