"""Finds the namespace that kubectl would use. Asking kubectl would make a small verb a fifth slower."""

import os
from collections.abc import Mapping
from pathlib import Path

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
    name = flags.get("--context") or next(filter(None, (current for current, _ in files)), None)
    return next((namespaces[name] for _, namespaces in files if name in namespaces), None)


def _load(path: Path) -> tuple[str | None, dict[str | None, str | None]]:
    """Returns a file's current context, and the namespace of each context that it defines."""
    try:
        config = yaml.load(path.read_bytes(), _LOADER) or {}
        entries = config.get("contexts") or ()
        namespaces = {each.get("name"): (each.get("context") or {}).get("namespace") for each in entries}
    except (yaml.YAMLError, AttributeError, TypeError):
        # The parser's own message quotes the file, which may hold a credential.
        raise CliError(f"{path} is not a valid kubeconfig. Check it with `kubectl config view`.") from None
    return config.get("current-context"), namespaces
