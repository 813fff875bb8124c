"""Prepares a cluster that has the chart for a simulation, and restores it afterwards."""

import asyncio
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agentsession.adapters.kubernetes.api import path_of
from agentsession.domain.base import Json
from dev.kubectl import Kubectl, restricted_namespace
from dev.layout import OPERATOR, ROOT
from dev.native.node import Node
from dev.simulation.api import administrator, for_each
from dev.simulation.kubelet import SIMULATED


def new_namespace(kubectl: Kubectl, purpose: str) -> Kubectl:
    manifest = restricted_namespace(name := f"{purpose}-{secrets.token_hex(3)}")
    manifest["metadata"]["labels"][SIMULATED] = "true"
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}
    kubectl.within(name).apply(manifest, account)
    return kubectl.within(name)


@contextmanager
def reserve_cluster(kubectl: Kubectl) -> Iterator[None]:
    """Scales the installed operator to zero for the block, since it would act on the same sessions.

    Afterwards it deletes the simulation's namespaces, and scales the operator up again.
    """
    installed, deployment = kubectl.within(OPERATOR), f"deployment/{OPERATOR}"
    replicas = installed("get", deployment, "--output=jsonpath={.spec.replicas}")
    try:
        installed("scale", deployment, "--replicas=0")
        installed(
            "wait", "--for=delete", "pods", f"--selector=app.kubernetes.io/name={OPERATOR}", "--timeout=2m"
        )
        yield
    finally:
        try:
            asyncio.run(_delete_simulated_namespaces(kubectl.kubeconfig))
        finally:
            installed("scale", deployment, f"--replicas={replicas}")
            installed("rollout", "status", deployment, "--timeout=2m")


async def _delete_simulated_namespaces(kubeconfig: Path) -> None:
    """Deletes all simulated namespaces, including those that an interrupted run left."""
    async with administrator(kubeconfig) as client:

        async def remove_finalizers(pod: Json) -> None:
            path = path_of("pods", pod["metadata"]["namespace"], pod["metadata"]["name"])
            await client.call_with_retry("PATCH", path, {"metadata": {"finalizers": None}})

        for each in (await client.call("GET", f"/api/v1/namespaces?labelSelector={SIMULATED}"))["items"]:
            await client.call_with_retry("DELETE", path := f"/api/v1/namespaces/{each['metadata']['name']}")
            await for_each((await client.call("GET", f"{path}/pods"))["items"], remove_finalizers)


def kubeconfig_inside(node: Node) -> Path:
    return node.folder / "kube" / "super-admin.conf"


def run_inside(node: Node, module: str, *arguments: str, python: Path = Path(sys.executable)) -> bool:
    """Runs a Python module in the node's network, and returns whether it succeeded.

    There it can reach pods, and reaches the API server without a port forwarder.
    """
    program = ["env", f"PYTHONPATH={ROOT}", str(python), "-m", module]
    return subprocess.run(node.enter(*program, *arguments)).returncode == 0
