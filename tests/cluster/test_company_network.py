"""A forge, a model and a chat that can be reached only over TLS under a private authority."""

import json

import pytest

from agentsession.domain.names import CA_VARIABLE
from dev.generate import CHART
from dev.layout import OPERATOR
from tests.cluster.company.edge import CHAT, GIT, MODEL, PASSWORD, Edge
from tests.cluster.harness.receiver import Receiver
from tests.cluster.harness.sessions import commit


@pytest.fixture
def upgrade(operator):
    """Adds values to the release until the test ends."""
    own = json.loads(operator.kubectl.helm("get", "values", OPERATOR, "--output=json"))

    def upgrade(**values):
        flags = ["--force-conflicts", "--history-max=3", "--values=-"]
        operator.kubectl.helm("upgrade", OPERATOR, CHART, *flags, stdin=json.dumps(own | values))
        operator.kubectl("rollout", "status", f"deployment/{OPERATOR}", "--timeout=2m")

    yield upgrade
    upgrade()


def test_an_https_remote_without_a_forge_works_once_its_authority_is_trusted(
    kubectl, cluster, new_project, tmp_path
):
    edge = Edge(kubectl, cluster, tmp_path)
    names = {"hostAliases": [{"ip": edge.address, "hostnames": [GIT]}]}
    project = new_project(apply=False, forge={"type": "none"}, podTemplate={"spec": names})
    project.manifest["spec"]["repository"]["url"] = f"https://{GIT}/{project.repository}.git/"
    project.apply()
    session = project.start(commit())

    session.wait_for(session="not_started/clone_failed", message="certificate is not trusted")
    gate = {"name": "gate", "env": [{"name": CA_VARIABLE, "value": edge.authority}]}
    project.patch(podTemplate={"spec": {"initContainers": [gate]}})
    session.wait_for(session="done/turn_complete", pr="none")
    assert session.read("change.txt") == "changed\n"


@pytest.mark.exclusive
def test_the_charts_proxy_ca_and_pull_secrets_apply_and_the_link_and_api_bypass_the_proxy(
    kubectl, cluster, new_project, operator, upgrade, tmp_path
):
    receiver = Receiver(kubectl)
    edge = Edge(kubectl, cluster, tmp_path, chat=f"{receiver.address}:8080")
    # `.svc` is for the cluster's other projects, whose forge the proxy would refuse.
    proxy = {"httpsProxy": edge.proxy, "httpProxy": edge.proxy, "noProxy": ".svc"}
    upgrade(proxy=proxy, caBundle=edge.authority, imagePullSecrets=["registry"])

    project = new_project(apply=False, notify={"secretName": "notify"})
    project.manifest["spec"]["repository"]["url"] = f"git@{GIT}:{project.repository}.git"
    project.set_secret("model", ANTHROPIC_BASE_URL=f"https://{MODEL}")
    project.set_secret("notify", urls=f"jsons://{CHAT}/works?cto=3600&rto=3600")
    project.apply()
    version = f"https://{GIT}/api/v1/version"
    clients = [
        f"node -e 'fetch(process.argv[1]).then(r => r.text()).then(console.log)' {version} 2>/dev/null",
        f"python -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read())' {version}",
        f"git ls-remote ssh://git@{GIT}/{project.repository}.git",
        f"git ls-remote https://{GIT}/demo/not-through-the-gate",
        "echo $HTTPS_PROXY",
    ]
    session = project.start("\n".join([*(f"$ {each}" for each in clients), commit()]))

    session.wait_for(session="idle/turn_ended", pr="open")
    node, python, by_ssh, direct, *_ = project.outputs()
    assert '"version"' in node
    assert '"version"' in python
    assert "refs/heads/main" in by_ssh
    assert "could not read Username" in direct  # Gitea asked for a login.
    receiver.wait_for("is ready to merge")
    assert PASSWORD not in session.pod.logs()

    pod, asked = session.pod.get(), edge.asked_for()
    api_server = kubectl.within("default").get("service", "kubernetes")["spec"]["clusterIP"]
    assert {address.partition(":")[0] for address in (GIT, MODEL, CHAT)} <= asked
    assert not {pod["status"]["podIP"], api_server, "127.0.0.1"} & asked
    for spec in (pod["spec"], operator.get()["spec"]["template"]["spec"]):
        assert spec["imagePullSecrets"] == [{"name": "registry"}]
