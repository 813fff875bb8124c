"""Sessions that a GitOps tool or a pipeline applies."""

import json
import os

import yaml

from agentsession.domain.names import RETENTION
from dev.layout import KUBECONFIG, OPERATOR, ROOT, TOOLS
from dev.process import run, wait_until
from tests.chart.health import EXAMPLES, argo, flux
from tests.chart.rendering import environment, render
from tests.cluster.harness.metrics import scrape_leader
from tests.cluster.harness.objects import merged
from tests.cluster.harness.sessions import Session, commit

TRACKING = {"app.kubernetes.io/instance": "shop-sessions"}


def test_applying_again_changes_nothing_and_pruning_loses_nothing(new_project, kubectl):
    project = new_project(workspace={"retainFor": "0s"})
    example = yaml.safe_load((EXAMPLES / "session.yaml").read_text())
    changes = {"metadata": {"labels": TRACKING}, "spec": {"project": project.name, "prompt": commit()}}
    session = Session(project, merged(example, changes))

    def sync():
        """Applies without force, so it would fail with a conflict if the operator owned any field."""
        kubectl("apply", "--server-side", "--field-manager=gitops", "-f-", stdin=json.dumps(session.manifest))

    sync()
    session.wait_for(session="idle", pr="open")
    session.patch(state="Held")
    session.wait_for(session="idle/held")
    before = session.get()
    sync()
    kubectl("diff", "--server-side", "--field-manager=gitops", "-f-", stdin=json.dumps(session.manifest))
    after = session.get()
    assert (after["spec"], after["metadata"]["generation"]) == (
        before["spec"],
        before["metadata"]["generation"],
    )
    assert not {"annotations", "finalizers"} & after["metadata"].keys()
    assert (argo(after)[0], flux(after)) == ("Suspended", "InProgress")
    assert (argo(project.get())[0], flux(project.get())) == ("Healthy", "Current")

    # The NetworkPolicy selects the pod, and GitOps' tracking label is on nothing that the operator made.
    policy = kubectl.get("networkpolicy", "agentsession")["spec"]
    # The API server must store the policy unchanged, or the operator would apply it again at each start.
    assert policy == json.loads(environment(render(namespace=OPERATOR))["AGENTSESSION_NETWORK_POLICY"])
    assert policy["podSelector"]["matchLabels"].items() <= session.pod.get()["metadata"]["labels"].items()
    assert kubectl.items("pods,pvc,networkpolicies", "--selector=app.kubernetes.io/instance") == []
    metric, ours = scrape_leader(), {"namespace": kubectl.namespace, "project": project.name}
    assert metric("agentsession_sessions", **ours) == 1
    assert metric("agentsession_cost_usd_total", **ours) > 0
    assert metric("agentsession_start_seconds_count", pod="first") > 0

    session.exec("touch draft.txt")
    claim = session.claim
    session.delete("--cascade=foreground")  # As Argo CD prunes.
    claim.wait(
        lambda found: "draft.txt" in found["metadata"]["annotations"][RETENTION], "the claim to be kept"
    )
    assert "deletionTimestamp" not in claim.get()["metadata"]
    assert [pull["state"] for pull in project.repository.pulls()] == ["open"]
    wait_until(
        lambda: scrape_leader()("agentsession_workspaces_kept", namespace=kubectl.namespace), "a count"
    )


def test_the_example_ci_job_runs_a_session_and_passes_once_it_is_mergeable(project, kubectl):
    job = yaml.safe_load((EXAMPLES / "ci-job.yaml").read_text())["jobs"]["session"]
    given = {"NAMESPACE": kubectl.namespace, "PROJECT": project.name, "SESSION": "ci-1", "TASK": commit()}
    assert given.keys() == job["env"].keys()
    path = os.pathsep.join((str(ROOT / ".venv" / "bin"), str(TOOLS), os.environ["PATH"]))
    env = given | {"PATH": path, "KUBECONFIG": str(KUBECONFIG), "HOME": str(KUBECONFIG.parent)}

    printed = run("bash", "-e", "-c", job["steps"][0]["run"], env=env)

    assert json.loads(printed[printed.index("{") :])["outcome"] == "complete"
    done = kubectl.get("agentsession", "ci-1")
    assert (argo(done), flux(done)) == (("Healthy", "done: mergeable"), "Current")
