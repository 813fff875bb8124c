"""The paths and ports of the checkout and of the machine's one local cluster."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LOCAL = ROOT / ".dev"
TOOLS = LOCAL / "tools" / "bin"
SHIPPED_PYTHON = LOCAL / "python" / "bin" / "python"
KUBECONFIG = LOCAL / "kubeconfig"
ENV_FILE = LOCAL / "env"

# The ports are fixed, so a machine has one cluster, and every checkout shares it.
MACHINE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "agentsession"
CLUSTER = MACHINE / "cluster"

API_PORT = 16443
# Each is a Service's node port, and also the loopback port that is forwarded to it.
GITEA_PORT = 30300
MODEL_PORT = 30301

OPERATOR = "agentsession"  # the namespace, the Helm release and the Deployment
SERVICES = "agentsession-dev"  # the namespace of Gitea and the scripted model
