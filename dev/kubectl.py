"""kubectl and helm, bound to one kubeconfig so that the user's own context is never touched."""

import json
from base64 import b64encode
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dev.layout import KUBECONFIG, TOOLS
from dev.process import run

Manifest = dict[str, Any]


@dataclass(frozen=True)
class Kubectl:
    namespace: str = "default"
    kubeconfig: Path = KUBECONFIG
    program: Path = TOOLS / "kubectl"

    def __call__(self, *arguments: str, stdin: str = "") -> str:
        return run(*self.command(*arguments), stdin=stdin)

    def command(self, *arguments: str) -> list[str]:
        cache = self.kubeconfig.parent / "kubectl-cache"
        scope = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={cache}", f"--namespace={self.namespace}"]
        return [str(self.program), *scope, *arguments]

    def within(self, namespace: str) -> "Kubectl":
        return replace(self, namespace=namespace)

    def apply(self, *manifests: Manifest) -> None:
        # Server-side apply is faster: client-side apply first downloads and parses every schema.
        documents = "\n".join(map(json.dumps, manifests))
        self("apply", "--server-side", "--force-conflicts", "--filename=-", stdin=documents)

    def patch(self, kind: str, name: str, changes: Manifest) -> None:
        self("patch", kind, name, "--type=merge", f"--patch={json.dumps(changes)}")

    def get(self, kind: str, name: str) -> Manifest | None:
        found = self("get", kind, name, "--ignore-not-found", "--output=json")
        return json.loads(found) if found else None

    def items(self, kind: str, *filters: str) -> list[Manifest]:
        return list(json.loads(self("get", kind, *filters, "--output=json"))["items"])

    def helm(self, *arguments: str | Path, stdin: str = "") -> str:
        scope = [f"--kubeconfig={self.kubeconfig}", f"--namespace={self.namespace}"]
        return run(TOOLS / "helm", *scope, *arguments, stdin=stdin)


def restricted_namespace(name: str) -> Manifest:
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def secret(name: str, values: dict[str, str]) -> Manifest:
    # It uses `data`, because a server-side apply of `stringData` never removes a key.
    data = {key: b64encode(value.encode()).decode() for key, value in values.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data}
