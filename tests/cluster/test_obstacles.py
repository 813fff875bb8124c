"""Whatever keeps a session from starting shows in its status, and once that is fixed it starts by itself."""

import pytest

from dev import services
from tests.cluster.harness.objects import Object
from tests.cluster.harness.sessions import commit


@pytest.fixture
def closed_port():
    """A closed port on Gitea's pod. A pod refuses the connection at once, whereas a Service would not
    answer."""
    [gitea] = services.kubectl.items("pods", "--selector=app=gitea")
    return f"{gitea['status']['podIP']}:3001"


def test_each_fault_of_the_project_shows_until_it_is_fixed(new_project, accounts, closed_port):
    project = new_project(apply=False, repository={"secretName": "late"})
    url = project.manifest["spec"]["repository"]["url"]
    session = project.start(commit())
    session.wait_for(session="not_started/project_missing", message="AgentProject app does not exist")
    assert session.conditions() == {"Reconciling"}

    project.apply()
    session.wait_for(session="not_started/project_not_ready", message="Secret late")
    project.wait_for_condition("Ready", "False", "Secret late")

    project.set_secret("late", token="not-the-token")
    status = session.wait_for(session="not_started/forge_unavailable", message="rejected the token")
    assert "not-the-token" not in str(status)

    project.patch(repository={"url": f"http://{closed_port}/{project.repository}"})
    session.wait_for(session="not_started/forge_unavailable", message=closed_port)
    project.patch(timing={"startTimeout": "1s"})
    session.wait_for(session="stuck/forge_unavailable", message=closed_port)
    assert session.conditions() == {"Stalled"}
    assert project.pods_and_claims() == []

    project.set_secret("late", token=f"{accounts.agent_token}\n")
    project.patch(repository={"url": f"{url}.git"}, timing={"startTimeout": "10m"})
    session.wait_for(session="idle/turn_ended", pr="open")
    project.wait_for_condition("Ready")


def test_without_a_forge_the_clone_shows_an_unreachable_repository_and_a_wrong_token(
    new_project, accounts, closed_port
):
    project = new_project(webhook=False, forge={"type": "none"})
    url = project.manifest["spec"]["repository"]["url"]
    project.set_secret("git", token="not-the-token")
    project.patch(repository={"url": f"http://{closed_port}/{project.repository}"})
    session = project.start(commit())
    session.wait_for(session="not_started/clone_failed", message=closed_port)

    project.patch(repository={"url": url})
    session.wait_for(session="not_started/clone_failed", message="the token was rejected")

    project.set_secret("git", token=accounts.agent_token)
    session.wait_for(session="done/turn_complete")
    assert session.read("change.txt") == "changed\n"


def test_a_quota_a_missing_node_and_a_missing_image_each_show_until_fixed(kubectl, new_project):
    spec = {"hard": {"pods": "0"}}
    kubectl.apply({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}, "spec": spec})
    quota = Object(kubectl, "ResourceQuota", "none")
    quota.wait(lambda found: found["status"]["used"], "the quota to be in force")
    # With the pull policy `Never`, the kubelet contacts no registry.
    missing = {"name": "agent", "image": "localhost/missing:1", "imagePullPolicy": "Never"}
    project = new_project(podTemplate={"spec": {"nodeSelector": {"pool": "none"}, "containers": [missing]}})
    session = project.start(commit())
    session.wait_for(session="not_started/quota_exceeded", message="exceeded quota: none")

    quota.delete()
    session.wait_for(session="not_started/unschedulable", message="node affinity/selector")

    project.patch(podTemplate={"spec": {"nodeSelector": None}})
    session.wait_for(session="not_started/image_unavailable", message="localhost/missing:1")

    project.patch(podTemplate=None)
    assert session.wait_for(session="idle/turn_ended", pr="open")["runtime"]["crashes"] == 0


def test_an_invalid_pod_ends_the_session_and_leaves_no_claim(new_project):
    project = new_project(podTemplate={"spec": {"hostname": "Not_A_Hostname"}})
    session = project.start(commit())

    session.wait_for(session="terminated/error_in_process", message="spec.hostname", workspace="reclaimed")
    assert session.conditions() == {"Stalled"}
    assert session.wait_for_event("Terminated")["type"] == "Warning"
    session.claim.wait_until_gone()
    assert project.pods_and_claims() == []

    project.patch(podTemplate=None)
    project.wait(lambda found: found["status"]["observedGeneration"] == 2, "the fixed project to be seen")
    session.patch(restores=1)
    session.wait_for(session="idle/turn_ended", pr="open")
