"""The kopf timer on the Lease, under the chart's own RBAC."""

import pytest

from tests.cluster.harness.objects import Object
from tests.cluster.harness.sessions import commit
from tests.cluster.harness.turns import after_push

pytestmark = pytest.mark.exclusive


def test_the_timer_polls_the_forge_even_after_its_lease_is_deleted_and_kopf_marks_no_object(
    operator, new_project
):
    # Without a webhook, only the timer's poll can find a comment.
    project = new_project(webhook=False, timing={"pollEvery": "2s"})
    session = project.start(commit())
    number = after_push(session, 1)["pr"]["number"]
    [before] = operator.pods()

    lease = Object(operator.kubectl, "Lease", operator.name)
    uid = lease.uid
    # A foreground deletion makes kopf stop the timer, so the comment needs the timer of the new Lease.
    lease.delete("--cascade=foreground")
    lease.wait(lambda found: found["metadata"]["uid"] != uid, "the leader to create it again")
    project.repository.comment(number, commit(text="polled"))
    session.wait_for_push("change.txt", "polled")

    for each in (lease, project, session, session.pod):
        assert "finalizers" not in each.get()["metadata"]
    for each in (lease, project, session, session.pod, session.claim):
        assert "kopf" not in str(
            {key: each.get()["metadata"].get(key) for key in ("annotations", "finalizers")}
        )
    [after] = operator.pods()
    assert after["status"]["containerStatuses"] == before["status"]["containerStatuses"]
