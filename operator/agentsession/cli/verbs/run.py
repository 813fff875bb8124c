"""Starts a session, or one in each of several projects.

  kubectl agent run "Fix the rounding of totals." --follow
  kubectl agent run --issue 412 --project shop
  kubectl agent run -f upgrade.md -l team=payments --skip-if-active job=upgrade --allow-empty

Without --project or -l, the project is the namespace's only one, or that of the clone you stand in.
"""

import math
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from agentsession.cli.errors import ApiError, CancelledError, CliError
from agentsession.cli.kube import reading
from agentsession.cli.kube.cluster import SESSIONS, Cluster
from agentsession.cli.kube.parallel import at_once, outcomes
from agentsession.cli.kube.waiting import exit_code, in_words, settle
from agentsession.cli.options import Parser, read_text, seconds, session_name
from agentsession.cli.render.formats import FORMATS, print_list, print_object, reference
from agentsession.cli.render.terminal import note, say, warn
from agentsession.cli.verbs import _manifests as manifest
from agentsession.domain.limits import MAX_PROMPT
from agentsession.domain.read_model.view import Json, Lane, Need, part, view
from agentsession.domain.states import PrState

_DONE_WHEN = {each.lower(): each for each in ("Merged", "Mergeable", "TurnEnds")}


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="PROMPT", default=[], help="or - for standard input")
    add("-f", "--file", help="read the prompt from a file")
    add("--issue", help="an issue's number, whose text joins the task")
    add(
        "-p",
        "--project",
        action="extend",
        type=_names,
        default=[],
        help="repeat it, or use commas, for several",
    )
    add("-l", "--selector", help="run in every project with these labels")
    add("--name", type=session_name, help="by default, one is made up")
    add("--label", action="append", default=[], metavar="KEY=VALUE", help="label the session")
    add("--branch", help="by default, agent/NAME-HASH")
    add("--base-branch", help="by default, the project's")
    add("--done-when", type=_done_when, choices=_DONE_WHEN.values(), help="what completes the session")
    parser.switch("--allow-empty", help="a turn that changes nothing completes it")
    add("--depends-on", action="extend", type=_names, default=[], metavar="SESSION", help="start after these")
    add("--requested-by", metavar="LOGIN", help="who is assigned the pull request")
    add("--ttl", type=_ttl, default="7d", help="delete it this long after it ends: 7d, or `never`")
    add(
        "--skip-if-active",
        metavar="KEY=VALUE",
        help="label it so, and skip a project where such a session is live or has an open pull request",
    )
    parser.switch("--follow", help="print the conversation, and exit as `wait` does")
    parser.switch("--dry-run", help="have the cluster check the manifest, and only print it")
    parser.output(*FORMATS)


def run(cluster: Cluster, options: Namespace) -> int:
    piped = not (options.words or options.file or options.issue or sys.stdin.isatty())
    prompt = read_text(options.words, "-" if piped else options.file, MAX_PROMPT, "prompt")
    if not prompt and not options.issue:
        raise CliError(
            'There is no task. Give a prompt, --file or --issue: `kubectl agent run "Fix the typo."`'
        )
    wanted = manifest.sessions(options, cluster.namespace, manifest.projects(cluster, options), prompt)
    if options.skip_if_active:
        wanted = _not_active(cluster, wanted, options.skip_if_active)
    needed = (SESSIONS.path(cluster.namespace, name) for name in options.depends_on)
    for name, found in zip(options.depends_on, at_once(cluster.find, needed), strict=True):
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
    batch = created[0]["metadata"].get("labels", {}).get(manifest.BATCH_LABEL)
    selector = batch and f"{manifest.BATCH_LABEL}={batch}"
    if selector:
        note(f"To choose them all: -l {selector}")
    return _follow(cluster, created, selector) if options.follow else 0


def _create(cluster: Cluster, wanted: list[Json], options: Namespace) -> Iterator[Json]:
    create = partial(cluster.create, SESSIONS.path(cluster.namespace), dry_run=options.dry_run)
    for session, made in outcomes(create, wanted, ApiError):
        if isinstance(made, ApiError):
            name = session["metadata"]["name"]
            taken = f"Session {name} exists already. Choose another --name, or leave it out."
            note(f"error: {taken if made.status == 409 else made}")
            continue
        if not options.output and not options.dry_run:
            say(f"{reference(made)} created")
        yield made


def _not_active(cluster: Cluster, wanted: list[Json], selector: str) -> list[Json]:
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
    seen = view(session)
    over = seen.ended or seen.lane == Lane.ENDED or seen.need == Need.PR_CLOSED
    return not over or part(session, "pr").get("state") == PrState.OPEN


def _follow(cluster: Cluster, sessions: list[Json], selector: str | None) -> int:
    """Several conversations at once would be unreadable, so then only the changes of status are shown."""
    said: dict[str, str] = {}

    def changed(result: Json) -> None:
        if said.get(result["name"]) != in_words(result):
            said[result["name"]] = in_words(result)
            note(f"{result['name']}: {in_words(result)}")

    def print_conversation() -> None:
        with suppress(CancelledError, CliError, BrokenPipeError):  # The status tells what went wrong.
            for block in reading.follow(logs, sessions[0], warn) if len(sessions) == 1 else ():
                say(block, end="")

    logs, printer = cluster.fork(), threading.Thread(target=print_conversation)
    printer.start()
    try:
        results = settle(cluster, sessions, selector, math.inf, changed)
        # The last lines are still on their way. An ended session's log ends by itself.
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
