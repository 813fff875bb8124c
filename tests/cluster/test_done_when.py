"""When a session becomes `done`, and what happens to it afterwards."""

from tests.cluster.harness.sessions import commit


def test_with_turn_ends_a_session_is_done_once_its_pull_request_is_open_and_still_follows_it(project):
    session = project.start(commit(), doneWhen="TurnEnds")

    status = session.wait_for(session="done/turn_complete")
    assert (status["pr"]["state"], status["runtime"]["reason"]) == ("open", "finished")
    assert session.conditions() == {"Ready", "Complete"}

    project.repository.merge(status["pr"]["number"])
    session.wait_for(session="done/turn_complete", pr="merged", runtime="exited/finished")
    assert "Detecting" not in session.event_reasons()


def test_a_turn_without_changes_is_done_only_under_allow_empty(project):
    session = project.start("say: All is well.", doneWhen="TurnEnds")
    status = session.wait_for(session="idle/no_changes")
    assert status["result"]["summary"] == "All is well."
    assert "Complete" not in session.conditions()

    session.patch(allowEmpty=True)
    session.wait_for(session="done/nothing_to_change")
    assert "Complete" in session.conditions()
    assert project.repository.pulls() == []


def test_without_a_forge_a_session_is_done_once_pushed_and_cannot_wait_for_a_merge(new_project):
    project = new_project(webhook=False, forge=None)
    session = project.start(commit(), doneWhen="Merged")
    session.wait_for(session="stuck/forge_required", message="needs a forge")

    session.patch(doneWhen=None)
    session.wait_for(session="done/turn_complete", pr="none")
    assert session.read("change.txt") == "changed\n"
    assert project.repository.pulls() == []


def test_ttl_after_end_deletes_only_a_session_that_has_ended(project):
    session = project.start(commit(), state="Suspended", ttlAfterEnd="0s")
    session.wait_for(session="idle/suspended")
    session.patch(state="Killed", ttlAfterEnd="1h")
    session.wait_for(session="terminated/manually_killed")

    session.patch(ttlAfterEnd="2s")
    session.wait_until_gone()
    assert project.pods_and_claims() == []
