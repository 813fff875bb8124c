"""The names, paths and ports that the operator, the pod and the CLI agree on."""

from typing import NamedTuple

GROUP = "agentsession.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"

# Labels of pods and claims.
MANAGED_BY = "app.kubernetes.io/managed-by"
MANAGER = "agentsession"
SESSION_LABEL = f"{GROUP}/session"
ROLE_LABEL = f"{GROUP}/role"

# On a session: how it ended, for a backup that drops `.status`.
OUTCOME = f"{GROUP}/outcome"
# On a session: any new value asks for a reader pod, which then carries the same value.
READ_REQUEST = f"{GROUP}/read"
# On a claim: a `Retention` and a `Placement`.
# The stored key stays as it was released.
RETENTION = f"{GROUP}/custody"
PLACEMENT = f"{GROUP}/placement"
# On a claim that no agent has had yet, so that `setup.once` may be trusted with its Secret.
PRISTINE = f"{GROUP}/pristine"
# On a claim: any new value asks for an inspection now, and for deletion if all is saved.
CLEANUP_REQUEST = f"{GROUP}/cleanup"

AGENT_CONTAINER = "agent"
INSPECT_CONTAINER = "inspect"
TRANSCRIPT_CONTAINER = "transcript"
DIFF_CONTAINER = "diff"

TOOLS = "/opt/agentsession"
VOLUME = "/workspace"
CLONE = f"{VOLUME}/repo"
HOME = f"{VOLUME}/home"
SECRETS = "/var/run/agentsession"
# Each is a mounted Secret, a file for each key. Only the gate has the first, and only `prepare` the last.
GIT_SECRET = f"{SECRETS}/git"
AGENT_SECRET = f"{SECRETS}/agent"
SETUP_SECRET = f"{SECRETS}/setup"
# PEM certificates to trust beside the system's, if the install has any.
CA_VARIABLE = "AGENTSESSION_CA_BUNDLE"
CONFIG_VARIABLE = "AGENTSESSION_CONFIG"
LINK_PORT = 7420
GATE_PORT = 7421
# Where the gate asks the runner about each push. Like the gate's own, it is on loopback.
GUARD_PORT = 7422


class Key(NamedTuple):
    """Names a session or a project."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


def reader_pod_name(claim_name: str) -> str:
    return f"{claim_name}-read"
