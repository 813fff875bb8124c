"""Polling works without webhooks, and a failing forge shows only in the project's status."""

from tests.cluster.harness.sessions import commit
from tests.cluster.harness.turns import PATIENT, after_poll, after_push


def test_without_webhooks_a_failing_forge_changes_no_session_and_nothing_is_lost(new_project):
    project = new_project(webhook=False, timing=PATIENT)
    repository, session = project.repository, project.start(commit())
    number = after_push(session, 1)["pr"]["number"]
    session.set_check("pending")
    before = after_poll(session)

    repository.call("DELETE", "/collaborators/agent")
    failing = project.wait_for_condition("ForgeWorking", "False")
    session.set_check("failure", commit(text="fixed"))
    project.wait_for_condition("Ready", "False", "Check repository.url")
    assert failing["reason"] == "ForgeFailing"
    assert str(repository) in failing["message"]
    during = session.status
    assert all(
        during[part] == before[part] for part in ("session", "pr", "runtime", "delivered", "conditions")
    )

    repository.allow("agent", "write")
    project.wait_for_condition("ForgeWorking")
    after_push(session, 2)
    repository.merge(number)
    session.wait_for_condition("Complete")
    assert repository.read("change.txt").split() == ["changed", "fixed"]
