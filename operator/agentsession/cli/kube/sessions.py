"""Fetches a session by its name."""

from agentsession.cli.errors import HttpStatusError
from agentsession.cli.kube.cluster import SESSIONS, Cluster
from agentsession.domain.read_model.view import Json


def fetch_session(cluster: Cluster, name: str, namespace: str | None = None) -> Json:
    namespace = namespace or cluster.namespace
    try:
        return cluster.get(SESSIONS.path(namespace, name))
    except HttpStatusError as error:
        if error.status == 404 and name in str(error) and "not found" in str(error):
            hint = "`kubectl agent ls --all -A` lists them."
            raise HttpStatusError(
                404, f"There is no session {name} in namespace {namespace}. {hint}"
            ) from error
        raise
