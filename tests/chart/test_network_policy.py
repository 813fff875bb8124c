"""The local cluster enforces no NetworkPolicy, so these read the spec that the operator is given."""

import os
from ipaddress import ip_address, ip_network
from unittest.mock import patch

import pytest

from agentsession.adapters.kubernetes.pod_parts import labels
from agentsession.domain.facts import Role
from agentsession.domain.names import LINK_PORT, Key
from agentsession.process.settings import Settings
from tests.chart.rendering import environment, of_kind, render

METADATA = ["169.254.169.254", "169.254.170.23", "fd00:ec2::254", "fd20:ce::254"]


def policy(manifests):
    variables = {name: value or "from the pod" for name, value in environment(manifests).items()}
    with patch.dict(os.environ, variables, clear=True):
        return Settings.from_environment().network_policy


def allows_egress(spec, address, port):
    def contains(block):
        return ip_address(address) in ip_network(block)

    def matches(peer):
        block = peer.get("ipBlock")
        return block and contains(block["cidr"]) and not any(map(contains, block.get("except", ())))

    return any(
        ("to" not in rule or any(map(matches, rule["to"])))
        and ("ports" not in rule or port in [each["port"] for each in rule["ports"]])
        for rule in spec["egress"]
    )


@pytest.fixture(scope="module")
def default():
    return render()


def test_only_the_operators_pods_reach_a_runner_and_only_its_link(default):
    spec, [deployment] = policy(default), of_kind(default, "Deployment")
    assert spec["policyTypes"] == ["Ingress", "Egress"]
    for role in Role:
        assert spec["podSelector"]["matchLabels"].items() <= labels(Key("shop", "task"), role).items()
    # The selectors are in one peer, so both must match. In two peers, one match would be enough.
    operator = {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "ops"}},
        "podSelector": deployment["spec"]["selector"],
    }
    assert spec["ingress"] == [{"from": [operator], "ports": [{"protocol": "TCP", "port": LINK_PORT}]}]


def test_agents_reach_the_internet_and_dns_but_no_metadata_service(default):
    spec = policy(default)
    assert [address for address in METADATA if allows_egress(spec, address, 80)] == []
    assert allows_egress(spec, "203.0.113.7", 443) and allows_egress(spec, "2001:db8::7", 443)
    assert allows_egress(spec, "169.254.20.10", 53)


def test_the_values_can_allow_the_metadata_service(default):
    spec = policy(render(networkPolicy={"allowMetadata": True}))
    assert all(allows_egress(spec, address, 80) for address in METADATA)
    assert spec["ingress"] == policy(default)["ingress"]


@pytest.mark.parametrize("rules", [[], [{"to": [{"ipBlock": {"cidr": "203.0.113.0/24"}}]}]])
def test_egress_rules_from_the_values_replace_the_default_ones(rules):
    assert policy(render(networkPolicy={"egress": rules}))["egress"] == rules


def test_disabling_the_policy_removes_it_and_the_operators_right_to_write_it():
    manifests = render(networkPolicy={"enabled": False})
    assert policy(manifests) is None
    assert "networkpolicies" not in str(manifests)
