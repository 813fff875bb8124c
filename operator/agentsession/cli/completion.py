"""The entry point of `kubectl_complete-agent`, which kubectl runs to complete this plugin's arguments."""

import argparse
import sys
from contextlib import closing, suppress

from agentsession.cli.errors import CliError
from agentsession.cli.kube.cluster import PROJECTS, SESSIONS, Cluster, ResourceType
from agentsession.cli.kube.proxy import KubectlProxy
from agentsession.cli.main import split_verb
from agentsession.cli.options import VerbParser
from agentsession.cli.process import run_and_exit
from agentsession.cli.verbs import VERBS

# The last line of output tells the shell whether to offer file names.
_FILES, _NO_FILES = ":0", ":4"
_NAMESPACES = ResourceType("/api/v1", "namespaces")
_RESOURCES = {"SESSION": SESSIONS, "PROJECT": PROJECTS, "NAMESPACE": _NAMESPACES}


def main() -> None:
    run_and_exit(lambda: complete(sys.argv[1:]))


def complete(arguments: list[str]) -> int:
    """Prints the completions of the last argument, one a line, and returns the exit code."""
    *before, typed = arguments or [""]
    found: list[str] | None = []
    with suppress(CliError):
        found = _candidates(before, typed)
    matches = [each for each in found or () if each.startswith(typed)]
    print(*matches, _FILES if found is None else _NO_FILES, sep="\n", flush=True)
    return 0


def _candidates(before: list[str], typed: str) -> list[str] | None:
    """Returns what may follow the words in `before`, or None to let the shell offer file names."""
    verb, rest = split_verb(before)
    if verb not in VERBS:
        return [] if verb else [f"{name}\t{summary}" for name, summary in VERBS.items()]
    actions = [action for action in VerbParser.for_verb(verb)._actions if action.help != argparse.SUPPRESS]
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
    placeholder = str(action.metavar or action.dest).upper()
    if placeholder in ("FILE", "KUBECONFIG"):
        return None
    if placeholder not in _RESOURCES:
        return list(action.choices or ())
    options, _ = VerbParser("", None).parse_known_args(arguments)
    with closing(KubectlProxy(arguments)) as proxy:
        cluster, resource = Cluster(proxy, options.namespace), _RESOURCES[placeholder]
        path = resource.path(None if resource == _NAMESPACES else cluster.namespace)
        return list(cluster.names(path))
