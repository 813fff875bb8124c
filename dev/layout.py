"""Where things are: the checkout's own files, the machine's one cluster, and its loopback ports."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LOCAL = ROOT / ".dev"
TOOLS = LOCAL / "tools" / "bin"
SHIPPED_PYTHON = LOCAL / "python" / "bin" / "python"
KUBECONFIG = LOCAL / "kubeconfig"
ENV_FILE = LOCAL / "env"

# The ports are the machine's, so the cluster is too: any checkout finds, updates or removes it.
MACHINE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "agentsession"
CLUSTER = MACHINE / "cluster"

API_PORT = 16443
# Each is both a Service's node port and the loopback port that leads to it.
GITEA_PORT = 30300
MODEL_PORT = 30301

OPERATOR = "agentsession"  # the namespace, the Helm release and the Deployment
SERVICES = "agentsession-dev"  # the namespace of Gitea and the scripted model
