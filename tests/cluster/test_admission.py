"""Sessions queue for a running slot and for a branch, and their status says so."""

from tests.cluster.harness.sessions import commit


def test_the_oldest_queued_session_gets_the_free_slot(kubectl, new_project):
    project = new_project(limits={"running": 0})
    older, younger = (project.start(commit(), name) for name in ("first", "second"))
    for session in (older, younger):
        session.wait_for(session="not_started/queued", message="limits.running")
    assert project.pods_and_claims() == []

    project.patch(limits={"running": 1})
    older.wait_for(session="idle", pr="open")
    younger.wait_for(session="not_started/queued")
    assert kubectl("get", "pods", "--output=name").split() == [f"pod/{older.pod.name}"]

    older.patch(state="Suspended")
    younger.wait_for(runtime="alive")
    assert older.pod.get() is None


def test_a_session_waits_for_its_branch_and_then_does_its_own_task_on_it(project):
    holder = project.start(commit("log", "first"), "holder", branch="agent/shared")
    holder.wait_for(session="idle", pr="open")
    rival = project.start(commit("log", "second"), "rival", branch="agent/shared")
    rival.wait_for(session="not_started/awaiting_branch", message="holder")
    assert rival.claim.get() is None

    holder.patch(state="Killed")
    rival.wait_for(session="idle/turn_ended", pr="open")
    assert rival.read("log").split() == ["first", "second"]
    assert len(project.repository.pulls()) == 1
