"""Finds the sessions that a command line names or selects, and edits each of them."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial

from agentsession.cli.errors import CliError
from agentsession.cli.kube.cluster import SESSIONS, Cluster
from agentsession.cli.kube.parallel import map_parallel, try_each
from agentsession.cli.kube.sessions import fetch_session
from agentsession.cli.kube.steering import SpecEdit, write_edit
from agentsession.cli.render.formats import reference
from agentsession.cli.render.terminal import note, say, warn
from agentsession.domain.read_model.view import Json


def select_sessions(cluster: Cluster, options: Namespace) -> list[Json]:
    """Returns the named sessions, or those that the selector matches. One of the two must be given."""
    if bool(options.names) == bool(options.selector and options.selector.strip()):
        raise CliError("Name one or more sessions, or choose them with -l SELECTOR, but not both.")
    if options.names:
        if options.all_namespaces:
            raise CliError(
                "A session's name is only unique within its namespace. Use -n NAMESPACE instead of -A."
            )
        return list(map_parallel(partial(fetch_session, cluster), dict.fromkeys(options.names)))
    namespace = None if options.all_namespaces else cluster.namespace
    if found := list(cluster.items(SESSIONS.path(namespace), labelSelector=options.selector)):
        return found
    where = f"namespace {namespace}" if namespace else "any namespace"
    raise CliError(f"No session in {where} matches {options.selector}. See `kubectl get ags --show-labels`.")


def edit_each(cluster: Cluster, sessions: list[Json], build: Callable[[Json], SpecEdit]) -> int:
    """Writes an edit to each session and returns the exit code. A failure does not stop the others."""
    code = 0
    for session, result in try_each(lambda each: write_edit(cluster, each, build), sessions, CliError):
        if isinstance(result, CliError):
            note(f"error: {result}")
            code = 1
        else:
            say(f"{reference(session)} {result.confirmation}")
            for warning in result.warnings:
                warn(warning)
    return code
