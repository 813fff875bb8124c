"""`make chaos [SEED=N]`: does the full chaos run on the local cluster."""

import asyncio
import secrets
import sys
from dataclasses import replace

import click

from dev.chaos import real_sessions
from dev.chaos.api_server import ApiServer
from dev.chaos.checker import Rule
from dev.chaos.plan import FULL, Scenario, generate_plan
from dev.chaos.run import print_verdict, run
from dev.cluster import choose
from dev.kubectl import Kubectl
from dev.native.cluster import Native
from dev.process import DevError, say
from dev.simulation.cluster import kubeconfig_inside, new_namespace, reserve_cluster, run_inside
from dev.simulation.replicas import LOGS


@click.command()
@click.option("--seed", type=int, default=lambda: secrets.randbelow(100_000), help="By default a new one.")
def main(seed: int) -> None:
    say(f"Seed {seed}. The local cluster's operator is stopped meanwhile. Logs are in {LOGS}.")
    cluster = choose()
    with reserve_cluster(Kubectl()):
        kubectl = new_namespace(Kubectl(), "chaos")
        if isinstance(cluster, Native):
            held = _with_real_pods(seed, kubectl, cluster)
        else:
            say("All sessions are simulated: this machine has no route to kind's pods.")
            plan = generate_plan(seed, replace(FULL, simulated=FULL.simulated + FULL.real, real=0))
            held = print_verdict(asyncio.run(run(plan, kubectl, ApiServer(cluster.on_node))), "all sessions")
    if not held:
        raise DevError(f"A rule was broken. The same plan runs again with: make chaos SEED={seed}")


def _with_real_pods(seed: int, kubectl: Kubectl, cluster: Native) -> bool:
    repository, node = real_sessions.prepare(kubectl), cluster.node
    held = run_inside(node, "dev.chaos.run", str(kubeconfig_inside(node)), kubectl.namespace, str(seed))
    names = (
        session_plan.name
        for session_plan in generate_plan(seed, FULL).session_plans
        if session_plan.scenario == Scenario.REAL
    )
    violations = {
        violation
        for name in names
        for violation in real_sessions.find_violations(kubectl.namespace, repository, name)
    }
    return print_verdict(violations, "real agents", (Rule.WORK, Rule.MESSAGES)) and held


if __name__ == "__main__":
    try:
        main()
    except DevError as error:
        sys.exit(f"error: {error}")
