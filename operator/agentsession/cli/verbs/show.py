"""Says where a session stands, why, how it got there, and what to do next."""

import shlex
from argparse import Namespace
from textwrap import indent

from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.kube.detail import COLOURS, cost, detail
from agentsession.cli.options import Parser
from agentsession.cli.render.formats import FORMATS, print_object
from agentsession.cli.render.terminal import BOLD, DIM, GREEN, RED, YELLOW, Cell, Table, age, one_line, say
from agentsession.cli.verbs._selection import fetch
from agentsession.domain.read_model.view import Json

_CHECK_COLOURS = {"passed": GREEN, "failed": RED}
_TASK_LINES = 12


def configure(parser: Parser) -> None:
    parser.session()
    parser.output(*FORMATS)


def run(cluster: Cluster, options: Namespace) -> None:
    session = fetch(cluster, options.name)
    if options.output:
        print_object(session, options.output)
        return
    about = detail(cluster, session)
    standing = (about["word"], COLOURS[about["lane"]])
    say((about["name"], BOLD), "  ", standing, f" ({about['reason']}) for {age(about['since'])}")
    if about["message"]:
        say(indent(about["message"], "  "))
    say()
    Table().print(_facts(about))
    lines = about["task"].splitlines()
    more = [f"... and {len(lines) - _TASK_LINES} more lines"] if len(lines) > _TASK_LINES else []
    _text("Task", "\n".join(lines[:_TASK_LINES] + more))
    if about["chain"]:
        _heading("Depends on")
        for link in about["chain"]:
            word = (link["word"], COLOURS.get(link["lane"], ""))
            say(f"  {link['stem']}{link['name']}  ", word, ", met" if link["met"] else "")
    _table(
        "Checks",
        [
            [c["name"], (c["state"], _CHECK_COLOURS.get(c["state"], YELLOW)), c.get("url", "")]
            for c in about["checks"]
        ],
    )
    _text("Unsaved", "\n".join(about["workspace"].get("unsaved", ())))
    _text("Not read yet", "\n".join(one_line(text)[:100] for text in about["unread"]))
    _text("Last words", about["summary"])
    _table(
        "History",
        [[(age(e["time"]), DIM), (e["reason"], YELLOW * e["warning"]), e["note"]] for e in about["history"]],
    )
    # The commands must reach the same cluster when they are pasted.
    where = "".join(
        f" {shlex.quote(flag)}"
        for flag in cluster.kubectl.command
        if flag.startswith(("--context", "--kubeconfig"))
    )
    _text("Next", "\n".join([about["advice"], *(f"  {command}{where}" for command in about["commands"])]))


def _facts(about: Json) -> list[list[Cell]]:
    pr, runtime, workspace, usage = about["pr"], about["runtime"], about["workspace"], about["usage"]
    facts = {
        "Project": f"{about['project']} in namespace {about['namespace']}",
        "Branch": about["branch"],
        "Pull request": pr and f"#{pr['number']} {pr['state']} ({pr['reason']})  {pr['url'] or ''}",
        "Runtime": runtime and f"{runtime.get('state')} ({runtime.get('reason')})",
        "Workspace": workspace and f"{workspace['claimName']} ({workspace.get('state')})",
        "Model": usage.get("model"),
        "Turns": usage and f"{usage.get('turns', 0)}, in {usage.get('workingSeconds', 0)}s",
        "Cost": about["costUSD"] and cost(about["costUSD"]),
        "Age": age(about["created"]),
    }
    return [[f"{label}:", value] for label, value in facts.items() if value]


def _heading(title: str) -> None:
    say("\n", (f"{title}:", BOLD))


def _text(title: str, text: str | None) -> None:
    if text:
        _heading(title)
        say(indent(text, "  "))


def _table(title: str, rows: list[list[Cell]]) -> None:
    if rows:
        _heading(title)
        Table("  ").print(rows)
