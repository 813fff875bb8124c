"""Upgrades, uninstalls and reinstalls the chart while an agent is in the middle of a turn."""

import json

import pytest

from dev import project as manifests
from dev.generate import CHART
from dev.kubectl import restricted_namespace
from dev.layout import OPERATOR
from dev.process import wait_until
from tests.cluster.harness.objects import Object
from tests.cluster.harness.operator import PODS
from tests.cluster.harness.sessions import commit

pytestmark = pytest.mark.exclusive

CRD = "agentsessions.agentsession.dev"
WAITING = "$ echo $$ >> /tmp/shells; until [ -e /tmp/go ]; do sleep 0.2; done"


@pytest.fixture
def install(operator):
    """Installs or upgrades the release in a namespace. Restores the cluster's own release afterwards."""
    own = json.loads(operator.kubectl.helm("get", "values", OPERATOR, "--output=json"))

    def upgrade(namespace=OPERATOR, **values):
        flags = ["--install", "--force-conflicts", "--history-max=3", "--values=-"]
        operator.kubectl.within(namespace).helm(
            "upgrade", OPERATOR, CHART, *flags, stdin=json.dumps(own | values)
        )

    yield upgrade
    upgrade()
    scale_to_one_replica(operator)


@pytest.fixture
def new_namespace(kubectl):
    names = []

    def create(suffix):
        names.append(f"{kubectl.namespace}-{suffix}")
        kubectl.apply(restricted_namespace(names[-1]))
        return kubectl.within(names[-1])

    yield create
    for name in names:
        kubectl("delete", "namespace", name, "--wait=false")


def scale_to_one_replica(operator):
    operator.scale(1)
    wait_until(lambda: len(operator.pods()) == 1, "the earlier replica to go")


def apply_session_without_project(kubectl):
    """Applies a session whose project is missing, so that an operator writes its status and starts no pod."""
    kubectl.apply(manifests.session("stray", {"project": "absent", "prompt": "Wait."}))
    return Object(kubectl, "AgentSession", "stray")


def test_an_agent_keeps_working_through_an_upgrade_an_uninstall_and_two_namespaced_installs(
    project, kubectl, operator, new_namespace, install
):
    session = project.start(f"{WAITING}\n{commit()}")
    agent = session.wait_for(session="working")["runtime"]["podUid"]
    shell = session.exec("until [ -s /tmp/shells ]; do sleep 0.2; done; cat /tmp/shells")

    # The upgrade brings a CRD up to date, and changes a setting that goes into agents' pods.
    crd = kubectl.get("crd", CRD)["spec"]
    older = [{"op": "remove", "path": "/spec/versions/0/additionalPrinterColumns"}]
    kubectl("patch", "crd", CRD, "--type=json", f"--patch={json.dumps(older)}")
    install(imagePullPolicy="Never")
    assert kubectl.get("crd", CRD)["spec"] == crd
    scale_to_one_replica(operator)
    session.patch(allowEmpty=True)
    session.wait_for(session="working", runtime="alive")
    doomed = [apply_session_without_project(kubectl), Object(kubectl, "AgentProject", "spare")]
    kubectl.apply(project.manifest | {"metadata": {"name": "spare"}})
    for each in doomed:
        each.wait(lambda found: found["status"]["observedGeneration"] == 1, "the operator to see it")

    operator.kubectl.helm("uninstall", OPERATOR)
    operator.kubectl("wait", "--for=delete", "pods", PODS, "--timeout=2m")
    for each in doomed:
        each.delete()
        assert each.get() is None
    for kept in (session, project, session.claim, session.pod, Object(kubectl, "NetworkPolicy", OPERATOR)):
        assert "deletionTimestamp" not in kept.get()["metadata"]

    other, unwatched = new_namespace("b"), new_namespace("c")
    ignored, theirs = apply_session_without_project(unwatched), apply_session_without_project(other)
    roles_only = {"userRoles": {"create": False}}
    install(watchNamespaces=[kubectl.namespace], **roles_only)
    install(other.namespace, watchNamespaces=[other.namespace], crds={"install": False}, **roles_only)
    assert kubectl.items("clusterroles,clusterrolebindings", PODS) == []
    assert session.exec("touch /tmp/go; cat /tmp/shells") == shell
    status = session.wait_for(session="idle/turn_ended", pr="open")
    assert (status["runtime"]["podUid"], status["usage"]["turns"]) == (agent, 1)
    assert [event for event in session.events() if event["type"] == "Warning"] == []

    theirs.wait_for_condition("Reconciling", message="absent does not exist")
    for each in (other, operator.kubectl):
        each("rollout", "status", f"deployment/{OPERATOR}", "--timeout=2m")
    other.helm("uninstall", OPERATOR)
    assert "session" not in ignored.status
