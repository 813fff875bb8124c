"""A labelled issue becomes exactly one session, and a single comment on the issue shows its status."""

import pytest

from dev.process import DevError, wait_until
from tests.cluster.harness.objects import TIMEOUT
from tests.cluster.harness.people import add_collaborator
from tests.cluster.harness.sessions import Session, commit
from tests.cluster.harness.turns import after_push, conversation


def sessions_of(project, number):
    found = project.kubectl.items("agentsessions", f"--selector=agentsession.dev/issue={number}")
    return [Session(project, each) for each in found]


def comment_with(repository, number, words):
    """Waits until the issue's comment has these words, and fails if there is a second comment."""

    def found():
        bodies = [each["body"] for each in repository.comments(number)]
        assert len(bodies) <= 1, bodies
        return next((body for body in bodies if words in body), None)

    return wait_until(found, f"{words!r} on issue {number}", TIMEOUT, every=0.5)


def only_session(project, number):
    comment_with(project.repository, number, "waiting to start")
    [session] = sessions_of(project, number)
    return session


def test_the_task_from_a_strangers_issue_is_its_text_at_the_time_a_writer_labelled_it(new_project):
    project = new_project(intake={"label": "Agent"}, limits={"running": 0})
    repository = project.repository
    stranger = add_collaborator(repository, "stranger", "read")
    number = stranger.open_issue("Totals are off by one", commit(text="vouched"))
    repository.set_labels(number, repository.new_label("agent"))

    session = only_session(project, number)
    spec = session.manifest["spec"]
    assert (spec["requestedBy"], spec["ttlAfterEnd"]) == ("reviewer", "168h")

    stranger.call("PATCH", f"/issues/{number}", {"title": "Something else", "body": commit(text="edited")})
    project.patch(limits={"running": 1})
    pr = after_push(session, 1)["pr"]
    pull = repository.pull(pr["number"])
    assert session.read("change.txt") == "vouched\n"
    assert "edited" not in conversation(project)[0] + pull["body"]
    assert (pull["title"], pull["assignee"]["login"]) == ("Totals are off by one", "reviewer")
    comment_with(repository, number, f"Pull request (open): {pr['url']}")

    # The merge closes the issue, and that must not kill the session.
    repository.merge(pr["number"])
    comment_with(repository, number, "**merged**")
    released = session.wait(
        lambda found: '"released":true' in found["metadata"]["annotations"]["agentsession.dev/intake"],
        "intake to see the issue closed",
    )
    assert released["spec"]["state"] == "Running"


def test_each_labelling_starts_one_session_and_unlabelling_or_closing_kills_it(new_project):
    project = new_project(intake={"label": "agent"}, limits={"running": 0}, webhook=False)
    repository, label = project.repository, project.repository.new_label("agent")
    deleted, unlabelled, closed, later = (repository.open_issue(f"Task {n}") for n in range(4))
    for number in (deleted, unlabelled, closed):
        repository.set_labels(number, label)
    sessions = {number: only_session(project, number) for number in (deleted, unlabelled, closed)}

    # Recreating the project drops the operator's cached state for it, as a restart would.
    project.delete()
    project.wait_until_gone()
    sessions[deleted].delete()
    project.apply()
    comment_with(repository, deleted, "has since been deleted")
    assert sessions_of(project, deleted) == []

    repository.call("DELETE", "/collaborators/agent")
    project.wait_for_condition("ForgeWorking", "False")
    repository.allow("agent", "write")
    repository.set_labels(later, label)
    only_session(project, later)
    assert [each["spec"]["state"] for each in project.kubectl.items("agentsessions")] == ["Running"] * 3

    repository.set_labels(unlabelled)
    repository.call("PATCH", f"/issues/{closed}", {"state": "closed"})
    repository.set_labels(deleted)
    for number in (unlabelled, closed):
        comment_with(repository, number, "**killed**")
        sessions[number].wait_for(session="terminated/manually_killed")

    for number in (unlabelled, deleted):
        repository.set_labels(number, label)
    comment_with(repository, unlabelled, "waiting to start")
    wait_until(lambda: sessions_of(project, deleted), "a new session", TIMEOUT, every=1)
    assert [len(sessions_of(project, number)) for number in (deleted, unlabelled, closed)] == [1, 2, 1]


def test_a_webhook_brings_many_issues_in_without_polling_and_they_queue(new_project):
    project = new_project(intake={"label": "agent"}, limits={"running": 0}, timing={"pollEvery": "24h"})
    repository, label = project.repository, project.repository.new_label("agent")
    project.wait_for_condition("Ready")
    numbers = [repository.open_issue(f"Task {n}") for n in range(12)]
    for number in numbers:
        repository.set_labels(number, label)

    for number in numbers:
        comment_with(repository, number, "waiting to start")
    sessions_of(project, numbers[-1])[0].wait_for(session="not_started/queued")
    assert len(project.kubectl.items("agentsessions")) == len(numbers)
    assert project.kubectl.items("pods,persistentvolumeclaims") == []


@pytest.mark.exclusive
def test_a_new_leader_starts_sessions_only_for_issues_that_have_had_none(new_project, operator):
    project = new_project(intake={"label": "agent"}, limits={"running": 0})
    repository, label = project.repository, project.repository.new_label("agent")
    kept, deleted, meanwhile = numbers = [repository.open_issue(f"Task {n}") for n in range(3)]
    for number in (kept, deleted):
        repository.set_labels(number, label)
    sessions = {number: only_session(project, number) for number in (kept, deleted)}

    operator.scale(0)
    sessions[deleted].delete()
    repository.set_labels(meanwhile, label)
    operator.scale(1)

    only_session(project, meanwhile)
    comment_with(repository, deleted, "has since been deleted")
    assert [len(sessions_of(project, number)) for number in numbers] == [1, 0, 1]


def test_intake_without_a_forge_is_refused(new_project):
    with pytest.raises(DevError, match="intake needs a forge"):
        new_project(intake={"label": "agent"}, forge=None)
