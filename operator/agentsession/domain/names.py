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

# Annotations of a session.
# Records how the session ended, because backups drop `.status`.
OUTCOME = f"{GROUP}/outcome"
# Any new value requests a reader pod. The operator marks that pod with the same value.
READ_REQUEST = f"{GROUP}/read"

# Annotations of a claim.
# Holds a `Retention`. The key is `custody` because claims from earlier releases have that key.
RETENTION = f"{GROUP}/custody"
# Holds a `Placement`.
PLACEMENT = f"{GROUP}/placement"
# A new claim of a project with `setup` has this until just before its first delivery. While it is there, no
# agent can have written to the volume, so `setup.once` may be given its Secret.
PRISTINE = f"{GROUP}/pristine"
# Any new value requests an inspection now, and the claim's deletion if all of its work is saved.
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
# Where Secrets are mounted, with one file for each key. Only the `gate` container mounts GIT_SECRET, and only
# the `setup` container mounts SETUP_SECRET.
GIT_SECRET = f"{SECRETS}/git"
AGENT_SECRET = f"{SECRETS}/agent"
SETUP_SECRET = f"{SECRETS}/setup"
# Holds the chart's `caBundle`, if it is set: PEM certificates to trust in addition to the system's.
CA_VARIABLE = "AGENTSESSION_CA_BUNDLE"
CONFIG_VARIABLE = "AGENTSESSION_CONFIG"
LINK_PORT = 7420
GATE_PORT = 7421
# The port on which the gate asks the runner to approve each push. Like GATE_PORT, it is on loopback.
GUARD_PORT = 7422


class Key(NamedTuple):
    """The namespace and name of a session or a project."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


def reader_pod_name(claim_name: str) -> str:
    return f"{claim_name}-read"
