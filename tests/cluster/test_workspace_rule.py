"""A claim is deleted only on proof that all of its work is saved."""

import json

from agentsession.domain.names import RETENTION
from tests.cluster.harness.sessions import PAUSE, commit


def retention(claim):
    return json.loads(claim["metadata"]["annotations"][RETENTION])


def test_a_saved_workspace_is_retained_for_its_time_and_then_reclaimed(project):
    session = project.start(f"$ mkdir -p __pycache__ && touch __pycache__/ignored.pyc\n{commit()}")
    session.wait_for(session="idle", pr="open")
    project.repository.merge(session.pull_number, "squash")
    project.patch(timing={"endAfter": "0s"})

    session.claim.wait(lambda found: retention(found)["inspectedAt"], "the first inspection")
    session.wait_for(session="terminated/pr_merged", workspace="retained")

    project.patch(workspace={"retainFor": "1s"})
    session.wait_for(workspace="reclaimed")
    session.wait_for_event("WorkspaceReclaimed")
    session.claim.wait_until_gone()
    session.pod.wait_until_gone()


def test_an_ended_session_keeps_unsaved_work_and_says_what_it_is(new_project):
    project = new_project(workspace={"retainFor": "0s"})
    stash = "$ echo idea >> README.md && git stash"
    session = project.start(f"{commit()}\n{stash}\n$ touch draft.txt\n{PAUSE}")
    session.wait_until_paused()

    session.patch(state="Killed")

    unsaved = "; ".join(session.wait_for(workspace="kept")["workspace"]["unsaved"])
    assert [each for each in ("draft.txt", "stashed", "never pushed") if each not in unsaved] == []
    assert session.wait_for_event("WorkspaceKept", "draft.txt")["type"] == "Warning"
    session.pod.wait_until_gone()
    assert "deletionTimestamp" not in session.claim.get()["metadata"]


def test_deleting_sessions_and_their_project_reclaims_saved_work_and_keeps_the_rest(new_project):
    project = new_project(workspace={"retainFor": "0s"})
    saved, unsaved = project.start(commit(), "saved"), project.start(f"$ touch draft.txt\n{PAUSE}", "unsaved")
    saved.wait_for(session="idle", pr="open")
    unsaved.wait_until_paused()
    saved_claim, unsaved_claim = saved.claim, unsaved.claim

    for each in (project, saved, unsaved):
        each.delete("--cascade=foreground")

    saved_claim.wait_until_gone()
    kept = unsaved_claim.wait(lambda found: retention(found)["state"] == "kept", "the claim to be kept")
    assert "deletionTimestamp" not in kept["metadata"]
    assert unsaved_claim.wait_for_event("WorkspaceKept", "draft.txt")["type"] == "Warning"
    for each in (project, saved, unsaved):
        each.wait_until_gone()
