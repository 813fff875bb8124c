"""Runs a benchmark with simulated runners, inside the network of a control plane that has the chart."""

import sys
from pathlib import Path

import uvloop

from dev.bench import budget, churn, fleet, launch, projects, reaction
from dev.kubectl import Kubectl, restricted_namespace
from dev.layout import API_PORT, MACHINE, OPERATOR, ROOT, SHIPPED_PYTHON
from dev.native.node import control_plane
from dev.process import DevError
from dev.simulation.cluster import kubeconfig_inside, run_inside
from dev.simulation.environment import simulate

BENCHMARKS = {
    "launch": launch.measure,
    "budget": budget.measure,
    "reaction": reaction.measure,
    "fleet": fleet.measure,
    "projects": projects.measure,
    "night": churn.measure,
}
# Only these controllers run. The others would waste CPU on claims that are never bound.
_CONTROLLERS = "--controllers=statefulset,serviceaccount"
_UNLIMITED = ("--kube-api-qps=10000", "--kube-api-burst=10000")


def run(name: str, scale: float) -> None:
    # Without pvc-protection, a deleted claim keeps its finalizer forever.
    controllers = _CONTROLLERS + (",pvc-protection" if name == "night" else "")
    # It uses the local cluster's port, so that the two can never run at once.
    with control_plane(MACHINE / "bench", API_PORT, (controllers, *_UNLIMITED)) as node:
        kubectl = Kubectl(OPERATOR, node.kubeconfig)
        kubectl.apply(restricted_namespace(OPERATOR))
        kubectl.helm("install", OPERATOR, ROOT / "Chart", "--set=replicas=0")
        kubectl("wait", "--for=condition=Established", "crd", "--all")
        arguments = (name, str(kubeconfig_inside(node)), str(scale))
        # The operator and its baselines run on the same Python as the image, not on this machine's.
        if not run_inside(node, __name__, *arguments, python=SHIPPED_PYTHON):
            raise DevError(f"The benchmark `{name}` did not run to its end.")


async def _measure(name: str, kubeconfig: str, scale: str) -> None:
    async with simulate(Kubectl(kubeconfig=Path(kubeconfig))) as simulation:
        await BENCHMARKS[name](simulation, float(scale))


if __name__ == "__main__":
    uvloop.run(_measure(*sys.argv[1:]))
