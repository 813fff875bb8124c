"""`kubectl_complete-agent`: kubectl runs it to complete this plugin's arguments, in every shell."""

import argparse
import sys
from contextlib import closing, suppress

from agentsession.cli.errors import CliError
from agentsession.cli.kube.cluster import PROJECTS, SESSIONS, Cluster, Kind
from agentsession.cli.kube.proxy import Kubectl
from agentsession.cli.main import spare_the_collector, split_verb
from agentsession.cli.options import Parser
from agentsession.cli.verbs import VERBS

_FILES, _NO_FILES = ":0", ":4"
_NAMESPACES = Kind("/api/v1", "namespaces")
_KINDS = {"SESSION": SESSIONS, "PROJECT": PROJECTS, "NAMESPACE": _NAMESPACES}


def main() -> None:
    spare_the_collector()
    *before, typed = sys.argv[1:] or [""]
    found: list[str] | None = []
    with suppress(CliError):
        found = _candidates(before, typed)
    print(
        *(each for each in found or () if each.startswith(typed)),
        _FILES if found is None else _NO_FILES,
        sep="\n",
    )


def _candidates(before: list[str], typed: str) -> list[str] | None:
    """None leaves it to the shell, which offers files."""
    verb, rest = split_verb(before)
    if verb not in VERBS:
        return [] if verb else [f"{name}\t{summary}" for name, summary in VERBS.items()]
    actions = [action for action in Parser.of(verb)._actions if action.help != argparse.SUPPRESS]
    if typed.startswith("-"):
        return [f"{name}\t{action.help}" for action in actions for name in action.option_strings]
    with_value = {name: action for action in actions if action.nargs != 0 for name in action.option_strings}
    if rest and rest[-1] in with_value:
        return _values(with_value[rest[-1]], rest[:-1])
    given = sum(
        not word.startswith("-") and earlier not in with_value
        for earlier, word in zip(["", *rest], rest, strict=False)
    )
    for index, action in enumerate(action for action in actions if not action.option_strings):
        if index == given or (action.nargs == "*" and action.dest != "words"):
            return _values(action, rest)
    return []


def _values(action: argparse.Action, arguments: list[str]) -> list[str] | None:
    holds = str(action.metavar or action.dest).upper()
    if holds in ("FILE", "KUBECONFIG"):
        return None
    if holds not in _KINDS:
        return list(action.choices or ())
    so_far, _ = Parser("", None).parse_known_args(arguments)
    with closing(Kubectl(arguments)) as kubectl:
        cluster, kind = Cluster(kubectl, so_far.namespace), _KINDS[holds]
        path = kind.path(None if kind == _NAMESPACES else cluster.namespace)
        return list(cluster.names(path))
