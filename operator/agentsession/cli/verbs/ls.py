"""Lists sessions, those that need a person first. Ended ones are hidden unless they need a person."""

from argparse import Namespace
from collections.abc import Iterable
from functools import partial

from agentsession.cli.kube.cluster import SESSIONS, Cluster
from agentsession.cli.kube.watching import watch
from agentsession.cli.options import VerbParser, project_name
from agentsession.cli.render.formats import FORMATS, print_list, print_object, printed_part
from agentsession.cli.render.summary import (
    LANE_COLOURS,
    format_cost,
    format_pull_request,
    summarize,
    summary_key,
)
from agentsession.cli.render.terminal import Cell, Table, age, note
from agentsession.domain.read_model.view import Json, Lane

_RANK = {lane: rank for rank, lane in enumerate(Lane)}


def configure(parser: VerbParser) -> None:
    parser.add_selector()
    parser.add_flag("-a", "--all", help="include ended sessions")
    parser.add_argument("-p", "--project", type=project_name, help="list only this project's sessions")
    parser.add_flag("-w", "--watch", help="after listing, print each change")
    parser.add_flag("--no-headers", help="do not print column names")
    parser.add_output("wide", *FORMATS)


def run(cluster: Cluster, options: Namespace) -> None:
    namespace = None if options.all_namespaces else cluster.namespace
    path = SESSIONS.path(namespace)
    query = {
        "labelSelector": options.selector,
        "fieldSelector": options.project and f"spec.project={options.project}",
    }
    if options.watch:
        _watch(cluster, path, query, options)
        return
    cards = [_card(session, options) for session in cluster.items(path, **query)]
    listed = _filter_and_sort(cards, options)
    if options.output in FORMATS:
        print_list((card["session"] for card in listed), options.output)
    elif listed:
        Table().print([*_header(options), *(_row(card, options) for card in listed)])
    elif cards:
        note(f"No live sessions. --all lists the {len(cards)} that ended.")
    else:
        note(f"No sessions in {f'namespace {namespace}' if namespace else 'any namespace'}.")


def _card(session: Json, options: Namespace) -> Json:
    """Returns the session's summary, plus the part of the object that `-o` will print."""
    return summarize(session) | {
        "session": options.output in FORMATS and printed_part(session, options.output)
    }


def _filter_and_sort(cards: Iterable[Json], options: Namespace) -> list[Json]:
    wanted = (card for card in cards if options.all or card["need"] or not card["ended"])
    return sorted(wanted, key=lambda card: _RANK[card["lane"]])


def _watch(cluster: Cluster, path: str, query: Json, options: Namespace) -> None:
    table, header = Table(), _header(options)
    shown: dict[str, Json] = {}
    for update in watch(cluster, path, query, transform=partial(_card, options=options)):
        # A session that is already shown gets its last row when it ends, even without --all.
        cards = [card for card in update.present if summary_key(card) in shown]
        cards += _filter_and_sort(
            (card for card in update.present if summary_key(card) not in shown), options
        )
        rows = [_row(shown.pop(key) | {"word": "deleted"}, options) for key in update.gone if key in shown]
        for card in cards:
            before, shown[summary_key(card)] = shown.get(summary_key(card)), card
            if options.output in FORMATS:
                print("---\n" if options.output == "yaml" else "", end="")
                print_object(card.pop("session"), options.output)
            elif not before or _row(card, options) != _row(before, options):
                rows.append(_row(card, options))
        if rows and options.output not in FORMATS:
            table.print([*header, *rows])
            header = []


def _header(options: Namespace) -> list[list[Cell]]:
    names: list[Cell] = ["NAMESPACE"] if options.all_namespaces else []
    names += ["NAME", "PROJECT", "STATUS", "REASON", "NEEDS", "PR", "COST", "AGE"]
    names += ["BRANCH", "URL", "MESSAGE"] if options.output == "wide" else []
    return [] if options.no_headers else [names]


def _row(card: Json, options: Namespace) -> list[Cell]:
    colour = LANE_COLOURS[card["lane"]]
    row: list[Cell] = [card["namespace"]] if options.all_namespaces else []
    row += [card["name"], card["project"], (card["word"], colour), card["reason"]]
    row += [
        ("you", colour) if card["need"] else "-",
        format_pull_request(card["pr"]),
        format_cost(card["costUSD"]),
        age(card["created"]),
    ]
    if options.output == "wide":
        row += [card["branch"] or "-", (card["pr"] or {}).get("url") or "-", card["message"] or ""]
    return row
