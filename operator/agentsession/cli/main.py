"""`kubectl agent`: finds the verb, starts kubectl, and turns every failure into a line or two.

Whatever can wait is imported only once kubectl is on its way.
"""

import gc
import os
import signal
import sys

from agentsession.cli.errors import USAGE_ERROR, CliError
from agentsession.cli.kube.proxy import CONNECTION_FLAGS, Kubectl
from agentsession.cli.verbs import VERBS


def split_verb(arguments: list[str]) -> tuple[str | None, list[str]]:
    """The first word that is neither an option nor an option's value, and all the others."""
    with_value = {"-n", "--namespace", *CONNECTION_FLAGS}
    for index, word in enumerate(arguments):
        if not word.startswith("-") and not (index and arguments[index - 1] in with_value):
            return word, arguments[:index] + arguments[index + 1 :]
    return None, arguments


def spare_the_collector() -> None:
    """Modules and parsed JSON hold no garbage, and searching them for it doubles the time of a long list."""
    gc.set_threshold(200_000)


def main() -> None:
    spare_the_collector()
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    os._exit(execute(sys.argv[1:]))  # All is flushed, and taking Python apart would only cost time.


def execute(arguments: list[str]) -> int:
    try:
        code = _dispatch(arguments)
        print(end="", flush=True)
        return code
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)  # The reader has left: flushing would only fail again.
    except (CliError, OSError, UnicodeError) as error:
        from agentsession.cli.render.terminal import note

        note(f"error: {error}")
        return 1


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
        print(f"Runs and steers coding agents.\n\n{verbs}\n`kubectl agent VERB --help` says more.")
        return 0
    if verb not in VERBS:
        from difflib import get_close_matches

        guess = "".join(f" Did you mean `{match}`?" for match in get_close_matches(verb, VERBS, 1))
        print(f"error: There is no verb {verb!r}.{guess}\nSee `kubectl agent --help`.", file=sys.stderr)
        return USAGE_ERROR
    return _run(verb, rest)


def _run(verb: str, arguments: list[str]) -> int:
    kubectl = None if {"-h", "--help"} & {*arguments} else Kubectl(arguments)
    from agentsession.cli.kube.cluster import Cluster
    from agentsession.cli.options import Parser

    options = Parser.of(verb).read(arguments)
    kubectl = kubectl or Kubectl(arguments)  # That `-h` came after `--`.
    return options.run(Cluster(kubectl, options.namespace), options) or 0
