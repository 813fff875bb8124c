"""Finds the namespace that kubectl would use. Asking kubectl would make a small verb a fifth slower."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from agentsession.cli.errors import CliError

_SERVICE_ACCOUNT_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def default_namespace(flags: Mapping[str, str]) -> str:
    """Returns the context's namespace, else the pod's own, else `default`. `flags` are kubectl's."""
    if namespace := _context_namespace(flags):
        return namespace
    if "KUBERNETES_SERVICE_HOST" in os.environ and _SERVICE_ACCOUNT_NAMESPACE.exists():
        return os.environ.get("POD_NAMESPACE") or _SERVICE_ACCOUNT_NAMESPACE.read_text().strip()
    return "default"


def _context_namespace(flags: Mapping[str, str]) -> str | None:
    """As in kubectl, the first file that names the current context, or defines a context, wins."""
    listed = (os.environ.get("KUBECONFIG") or str(Path.home() / ".kube/config")).split(os.pathsep)
    paths = map(Path, [flags["--kubeconfig"]] if flags.get("--kubeconfig") else filter(None, listed))
    files = [_load(path) for path in paths if path.is_file()]
    name = flags.get("--context") or next(filter(None, (each.get("current-context") for each in files)), None)
    contexts = (entry for each in files for entry in each.get("contexts") or ())
    context = next((entry.get("context") for entry in contexts if entry.get("name") == name), None)
    return (context or {}).get("namespace")


def _load(path: Path) -> dict[str, Any]:
    try:
        found = yaml.load(path.read_bytes(), _LOADER) or {}
    except yaml.YAMLError:
        found = None  # The parser's own message quotes the file, which may hold a credential.
    if not isinstance(found, dict):
        raise CliError(f"{path} is not a valid kubeconfig. Check it with `kubectl config view`.")
    return found
