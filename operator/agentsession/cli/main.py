"""The entry point of `kubectl agent`. It finds the verb, runs it, and prints any failure briefly.

Most of a small verb's time is start-up. So this module imports little, and the rest is imported while
kubectl is starting.
"""

import gc
import sys
from contextlib import closing
from typing import Any

from agentsession.cli.errors import USAGE_ERROR, CliError
from agentsession.cli.kube.proxy import CONNECTION_FLAGS, KubectlProxy
from agentsession.cli.process import run_and_exit
from agentsession.cli.render.terminal import note
from agentsession.cli.verbs import VERBS


def main() -> None:
    # Parsed JSON has no reference cycles, and searching it for them doubles the time of a long list.
    gc.set_threshold(200_000)
    run_and_exit(lambda: execute(sys.argv[1:]))


def execute(arguments: list[str]) -> int:
    """Runs one command line and returns its exit code."""
    try:
        code = _dispatch(arguments)
        print(end="", flush=True)
        return code
    except BrokenPipeError:
        raise  # This is no error, and `run_and_exit` exits quietly.
    except (CliError, OSError, UnicodeError) as error:
        note(f"error: {error}")
        return 1


def split_verb(arguments: list[str]) -> tuple[str | None, list[str]]:
    """Returns the verb and the other arguments. The verb is the first word that belongs to no option."""
    with_value = {"-n", "--namespace", *CONNECTION_FLAGS}
    for index, word in enumerate(arguments):
        if not word.startswith("-") and not (index and arguments[index - 1] in with_value):
            return word, arguments[:index] + arguments[index + 1 :]
    return None, arguments


def _dispatch(arguments: list[str]) -> int:
    verb, rest = split_verb(arguments)
    if verb == "help":
        verb, rest = (rest[0], ["--help"]) if rest else (None, [])
    if verb == "version" or (verb is None and "--version" in rest):
        from importlib.metadata import version

        print(f"kubectl-agent {version('agentsession')}")
        return 0
    if verb is None:
        verbs = "".join(f"  {name:12}{summary}\n" for name, summary in VERBS.items())
        print(f"Runs and steers coding agents.\n\n{verbs}\nFor a verb's options: `kubectl agent VERB --help`")
        return 0
    if verb not in VERBS:
        from difflib import get_close_matches

        guess = "".join(f" Did you mean `{match}`?" for match in get_close_matches(verb, VERBS, 1))
        note(f"error: There is no verb {verb!r}.{guess}\nSee `kubectl agent --help`.")
        return USAGE_ERROR
    return _run(verb, rest)


def _run(verb: str, arguments: list[str]) -> int:
    if {"-h", "--help"} & {*arguments}:
        _parse(verb, arguments)  # This prints the help and exits, even where kubectl is missing.
    with closing(KubectlProxy(arguments)) as proxy:
        from agentsession.cli.kube.cluster import Cluster

        options = _parse(verb, arguments)
        return options.run(Cluster(proxy, options.namespace), options) or 0


def _parse(verb: str, arguments: list[str]) -> Any:
    from agentsession.cli.options import VerbParser

    return VerbParser.for_verb(verb).parse(arguments)
