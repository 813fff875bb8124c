"""A short chaos run. `make chaos` is the full one."""

import asyncio

import pytest

from dev.chaos.api_server import ApiServer
from dev.chaos.plan import SHORT, generate_plan
from dev.chaos.run import run
from dev.kubectl import Kubectl
from dev.simulation.cluster import new_namespace, reserve_cluster


@pytest.mark.exclusive
def test_every_rule_holds_while_the_leader_the_api_server_pods_and_the_forge_fail(cluster):
    with reserve_cluster(Kubectl()):
        kubectl = new_namespace(Kubectl(), "chaos")
        assert asyncio.run(run(generate_plan(7, SHORT), kubectl, ApiServer(cluster.on_node))) == set()
