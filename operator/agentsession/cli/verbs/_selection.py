"""Finding the sessions that a command line means, and acting on each."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial

from agentsession.cli.errors import ApiError, CliError
from agentsession.cli.kube.cluster import SESSIONS, Cluster
from agentsession.cli.kube.parallel import at_once, outcomes
from agentsession.cli.kube.steering import Edit, steer
from agentsession.cli.render.formats import reference
from agentsession.cli.render.terminal import note, say, warn
from agentsession.domain.read_model.view import Json


def fetch(cluster: Cluster, name: str, namespace: str | None = None) -> Json:
    namespace = namespace or cluster.namespace
    try:
        return cluster.get(SESSIONS.path(namespace, name))
    except ApiError as error:
        if error.status == 404 and name in str(error) and "not found" in str(error):
            hint = "`kubectl agent ls --all -A` lists them."
            raise ApiError(404, f"There is no session {name} in namespace {namespace}. {hint}") from error
        raise


def chosen(cluster: Cluster, options: Namespace) -> list[Json]:
    """The named sessions, or those that the selector matches. Never all of them by default."""
    if bool(options.names) == bool(options.selector and options.selector.strip()):
        raise CliError("Name one or more sessions, or choose them with -l SELECTOR, but not both.")
    if options.names:
        if options.all_namespaces:
            raise CliError("A name means nothing across namespaces. Use -n NAMESPACE instead of -A.")
        return list(at_once(partial(fetch, cluster), dict.fromkeys(options.names)))
    namespace = None if options.all_namespaces else cluster.namespace
    if found := list(cluster.items(SESSIONS.path(namespace), labelSelector=options.selector)):
        return found
    where = f"namespace {namespace}" if namespace else "any namespace"
    raise CliError(
        f"No session in {where} matches {options.selector}. `kubectl get ags --show-labels` helps."
    )


def steer_each(cluster: Cluster, sessions: list[Json], decide: Callable[[Json], Edit]) -> int:
    """One session's refusal does not stop the others. Returns the exit code."""
    code = 0
    for session, steered in outcomes(lambda each: steer(cluster, each, decide), sessions, CliError):
        if isinstance(steered, CliError):
            note(f"error: {steered}")
            code = 1
        else:
            say(f"{reference(session)} {steered.said}")
            for warning in steered.warnings:
                warn(warning)
    return code
