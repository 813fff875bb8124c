"""An effect that is no longer wanted is cancelled, and one that fails holds up no other."""

from agentsession.domain.names import OUTCOME
from tests.cluster.harness.objects import Object
from tests.cluster.harness.sessions import PAUSE, commit
from tests.cluster.harness.slow_forge import SlowForge
from tests.cluster.harness.turns import after_poll, after_push
from tests.cluster.test_auto_merge import AUTO_MERGE


def test_a_session_that_is_killed_during_a_slow_merge_does_not_merge(kubectl, new_project):
    forge = SlowForge(kubectl)
    project = new_project(forge={"url": forge.url}, reactions=AUTO_MERGE)
    repository, session = project.repository, project.start(commit())
    number = after_push(session, 1)["pr"]["number"]
    repository.review(number, "APPROVED")
    session.set_check("success")
    forge.wait_for("held")

    session.patch(state="Killed")
    session.wait_for(session="terminated/manually_killed")
    forge.release()

    assert after_poll(session)["pr"]["state"] == "open"
    assert forge.printed()[-1] == "abandoned"
    assert not repository.pull(number)["merged"]


def test_a_restored_session_whose_pod_is_refused_still_loses_its_outcome(kubectl, project):
    session = project.start(PAUSE)
    session.wait_for(session="working")
    session.patch(state="Killed")
    session.wait(lambda found: found["metadata"]["annotations"][OUTCOME], "the outcome")
    spec = {"hard": {"pods": "0"}}
    kubectl.apply({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}, "spec": spec})
    Object(kubectl, "ResourceQuota", "none").wait(lambda found: found["status"]["used"], "the quota")

    session.patch(state="Running")

    session.wait_for(session="not_started/quota_exceeded")
    assert OUTCOME not in session.get()["metadata"].get("annotations", {})


def test_a_session_can_be_killed_while_its_project_has_a_url_that_is_no_url(project):
    session = project.start(PAUSE)
    session.wait_for(session="working")

    project.patch(repository={"url": "https://[forge.example/acme/shop"})
    project.wait_for_condition("Ready", "False", "repository.url")
    session.patch(state="Killed")

    session.wait_for(session="terminated/manually_killed")
