"""Two replicas, of which only the holder of the Lease acts."""

import pytest

from dev.process import wait_until
from tests.cluster.harness.metrics import scrape
from tests.cluster.harness.objects import Object
from tests.cluster.harness.sessions import commit

pytestmark = pytest.mark.exclusive


def holder(operator, other_than=""):
    lease = Object(operator.kubectl, "Lease", operator.name)
    found = lease.wait(lambda found: found["spec"]["holderIdentity"] not in ("", other_than), "a holder")
    return found["spec"]["holderIdentity"]


def leadership_log_line(operator, pod):
    def lines():
        return [line for line in operator.kubectl("logs", pod).splitlines() if "Leading: " in line]

    [line] = wait_until(lines, f"{pod} to say that it leads")
    return line


def kill(operator, cluster, pod):
    """Stops a replica as if it had crashed, so that it does not release its Lease.

    The container is frozen before the pod is deleted, so it never handles SIGTERM. If only the container were
    killed, it would restart and keep its Lease.
    """
    [status] = operator.kubectl.get("pod", pod)["status"]["containerStatuses"]
    container = status["containerID"].rpartition("/")[2]
    cluster.on_node("ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=SIGSTOP", container)
    operator.kubectl("delete", "pod", pod, "--grace-period=1", "--wait=false")


def test_a_standby_forwards_webhooks_and_takes_over_without_disturbing_the_agent(
    operator, new_project, accounts, cluster
):
    project = new_project(webhook=False, timing={"pollEvery": "24h"})
    session = project.start(commit())
    operator.scale(2)
    agent = session.wait_for(session="idle", pr="open")["runtime"]["podUid"]
    first = holder(operator)
    [standby] = [
        pod["metadata"] | pod["status"]
        for pod in operator.pods()
        if pod["metadata"]["name"] != first and "deletionTimestamp" not in pod["metadata"]
    ]
    second = standby["name"]
    assert [scrape(pod)("agentsession_leader") for pod in (first, second)] == [1, 0]
    assert {event["reportingInstance"] for event in session.events()} == {first}

    # Only the leader knows the webhook secret, so a 403 from the standby shows that it forwarded the request.
    for secret in (accounts.webhook_secret, "another secret"):
        url = f"http://{standby['podIP']}:8080/webhooks/{project.kubectl.namespace}/{project.name}"
        project.repository.add_webhook(url, secret)
    project.repository.comment(session.pull_number, commit(text="hinted"))
    session.wait_for_push("change.txt", "hinted")
    wait_until(lambda: scrape(second)("agentsession_webhooks_total", code="403"), "a refused webhook")

    operator.kubectl("delete", "pod", first, "--wait=false")
    second = holder(operator, other_than=first)
    assert "the Lease was free" in leadership_log_line(operator, second)

    operator.scale(2)
    kill(operator, cluster, second)
    session.send(commit(text="leaderless"))
    third = holder(operator, other_than=second)
    assert f"the Lease of {second} ran out" in leadership_log_line(operator, third)

    assert session.wait_for_push("change.txt", "leaderless").split() == ["changed", "hinted", "leaderless"]
    assert session.status["runtime"]["podUid"] == agent
    assert not {"Detecting", "Stuck"} & {event["reason"] for event in session.events()}
    operator.scale(1)
    wait_until(lambda: len(operator.pods()) == 1, "one replica")


def test_a_leader_whose_lease_is_taken_exits_and_leads_again_once_it_is_free(operator):
    def give_lease_to(name):
        operator.kubectl.patch("lease", operator.name, {"spec": {"holderIdentity": name}})

    pod = Object(operator.kubectl, "Pod", holder(operator))
    restarts = pod.status["containerStatuses"][0]["restartCount"]
    give_lease_to("another")
    found = pod.wait(lambda found: found["status"]["containerStatuses"][0]["restartCount"] > restarts)
    assert found["status"]["containerStatuses"][0]["lastState"]["terminated"]["exitCode"] == 1
    assert "The Lease was lost" in operator.kubectl("logs", pod.name, "--previous")

    give_lease_to("")
    assert holder(operator) == pod.name
    operator.restart()  # If this pod exited again, the kubelet would delay its restart.
