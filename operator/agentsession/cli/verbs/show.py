"""Shows a session's status, the reason for it, its history, and what to do next."""

import shlex
from argparse import Namespace
from textwrap import indent

from agentsession.cli.kube.cluster import Cluster
from agentsession.cli.kube.detail import fetch_detail
from agentsession.cli.kube.sessions import fetch_session
from agentsession.cli.options import VerbParser
from agentsession.cli.render.formats import FORMATS, print_object
from agentsession.cli.render.summary import LANE_COLOURS, format_cost
from agentsession.cli.render.terminal import BOLD, DIM, GREEN, RED, YELLOW, Cell, Table, age, one_line, say
from agentsession.domain.read_model.view import Json

_CHECK_COLOURS = {"passed": GREEN, "failed": RED}
_TASK_LINES = 12


def configure(parser: VerbParser) -> None:
    parser.add_session()
    parser.add_output(*FORMATS)


def run(cluster: Cluster, options: Namespace) -> None:
    session = fetch_session(cluster, options.name)
    if options.output:
        print_object(session, options.output)
        return
    detail = fetch_detail(cluster, session)
    status = (detail["word"], LANE_COLOURS[detail["lane"]])
    say((detail["name"], BOLD), "  ", status, f" ({detail['reason']}) for {age(detail['since'])}")
    if detail["message"]:
        say(indent(detail["message"], "  "))
    say()
    Table().print(_facts(detail))
    lines = detail["task"].splitlines()
    more = [f"... and {len(lines) - _TASK_LINES} more lines"] if len(lines) > _TASK_LINES else []
    _text("Task", "\n".join(lines[:_TASK_LINES] + more))
    if detail["dependencies"]:
        _heading("Depends on")
        for node in detail["dependencies"]:
            word = (node["word"], LANE_COLOURS.get(node["lane"], ""))
            say(f"  {node['prefix']}{node['name']}  ", word, ", met" if node["met"] else "")
    _table(
        "Checks",
        [
            [c["name"], (c["state"], _CHECK_COLOURS.get(c["state"], YELLOW)), c.get("url", "")]
            for c in detail["checks"]
        ],
    )
    _text("Unsaved", "\n".join(detail["workspace"].get("unsaved", ())))
    _text("Not read yet", "\n".join(one_line(text)[:100] for text in detail["unread"]))
    _text("Agent's summary", detail["summary"])
    _table(
        "History",
        [[(age(e["time"]), DIM), (e["reason"], YELLOW * e["warning"]), e["note"]] for e in detail["history"]],
    )
    # The suggested commands must reach the same cluster when they are pasted.
    flags = "".join(
        f" {shlex.quote(flag)}"
        for flag in cluster.proxy.kubectl
        if flag.startswith(("--context", "--kubeconfig"))
    )
    _text("Next", "\n".join([detail["advice"], *(f"  {command}{flags}" for command in detail["commands"])]))


def _facts(detail: Json) -> list[list[Cell]]:
    pr, runtime, workspace, usage = detail["pr"], detail["runtime"], detail["workspace"], detail["usage"]
    facts = {
        "Project": f"{detail['project']} in namespace {detail['namespace']}",
        "Branch": detail["branch"],
        "Pull request": pr and f"#{pr['number']} {pr['state']} ({pr['reason']})  {pr['url'] or ''}",
        "Runtime": runtime and f"{runtime.get('state')} ({runtime.get('reason')})",
        "Workspace": workspace and f"{workspace['claimName']} ({workspace.get('state')})",
        "Model": usage.get("model"),
        "Turns": usage and f"{usage.get('turns', 0)}, in {usage.get('workingSeconds', 0)}s",
        "Cost": detail["costUSD"] and format_cost(detail["costUSD"]),
        "Age": age(detail["created"]),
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
