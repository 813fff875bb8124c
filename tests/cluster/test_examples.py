"""The API server accepts each example as it is, and the pod that each example project generates."""

import json

import yaml

from agentsession.adapters.kubernetes.agent_pod import agent_pod
from agentsession.adapters.kubernetes.pod_parts import Install
from agentsession.domain.facts import Claim, GitSecret, Policy
from agentsession.domain.protocol.link import Guidance
from agentsession.domain.resources.project import ProjectSpec
from agentsession.ports import Launch
from dev.generate import CHART
from dev.layout import ROOT
from dev.process import wait_until
from tests.decide.given import session

EXAMPLES = ROOT / "manifests" / "examples"
VALUES = sorted(EXAMPLES.glob("*.values.yaml"))
# The examples under gitops/ are left out, because they are for other controllers.
MANIFESTS = sorted({*EXAMPLES.glob("*.yaml"), *EXAMPLES.glob("agents/*.yaml")} - {*VALUES})


def assert_accepted(kubectl, manifests):
    flags = ["--dry-run=server", "--validate=strict", "--warnings-as-errors", "--output=name", "--filename=-"]
    assert len(kubectl("create", *flags, stdin="\n".join(map(json.dumps, manifests))).split()) == len(
        manifests
    )


def pod_of(project):
    policy = Policy(
        ProjectSpec.model_validate(project["spec"]), git_secret=GitSecret("git", {"token": "token"})
    )
    claim = Claim("claim", "uid", pristine=True)
    pod = agent_pod(Launch(session(), policy, Guidance()), claim, Install("agent:1"), "nonce", "hash")
    metadata = pod["metadata"] | {"name": project["metadata"]["name"], "namespace": None}
    return pod | {"apiVersion": "v1", "kind": "Pod", "metadata": metadata}


def test_every_example_and_its_pod_is_accepted_in_a_restricted_namespace(kubectl):
    manifests = [each for path in MANIFESTS for each in yaml.safe_load_all(path.read_text())]
    assert_accepted(kubectl, manifests)

    kubectl.apply(*(each for each in manifests if each["kind"] == "ServiceAccount"))
    wait_until(lambda: kubectl.get("serviceaccount", "default"), "the default service account")
    assert_accepted(kubectl, [pod_of(each) for each in manifests if each["kind"] == "AgentProject"])


def test_the_chart_takes_every_example_of_values(kubectl):
    assert VALUES
    for path in VALUES:
        rendered = yaml.safe_load_all(kubectl.helm("template", "example", CHART, f"--values={path}"))
        assert_accepted(kubectl, [each for each in rendered if each and each["kind"] == "Deployment"])
