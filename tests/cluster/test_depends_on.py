"""A session starts once the sessions that it depends on are complete and merged."""

from tests.cluster.harness.sessions import commit


def test_a_session_starts_from_the_merged_work_and_the_summary_of_its_dependency(project):
    second = project.start(commit("log", "second"), "second", dependsOn=["first"])
    second.wait_for(session="not_started/awaiting_dependency", message="first (which does not exist)")

    first = project.start(f"{commit('log', 'first')}\nsay: The log is begun.", "first", doneWhen="TurnEnds")
    first.wait_for(session="done", pr="open")
    second.wait_for(session="not_started/awaiting_dependency")
    assert second.claim.get() is None

    project.repository.merge(first.pull_number)
    second.wait_for(session="idle/turn_ended", pr="open")
    assert second.read("log").split() == ["first", "second"]
    assert "The log is begun." in project.conversation("echo second")


def test_a_failed_dependency_makes_a_session_stuck_until_it_is_restored(project):
    first = project.start(commit(), "first", state="Killed")
    second = project.start(commit(), "second", dependsOn=["first"])
    second.wait_for(session="stuck/dependency_failed", message="These dependencies ended incomplete: first")

    first.patch(state="Suspended")
    second.wait_for(session="not_started/awaiting_dependency")
    assert project.pods_and_claims() == []


def test_a_cycle_is_named_on_each_of_its_sessions_until_it_is_broken(project):
    a, b, c = (project.start(commit(), name, dependsOn=[other]) for name, other in ("ab", "bc", "ca"))
    for session, cycle in ((a, "a -> b -> c -> a"), (b, "b -> c -> a -> b"), (c, "c -> a -> b -> c")):
        session.wait_for(session="stuck/dependency_failed", message=cycle)

    c.patch(dependsOn=["later"])
    for session in (a, b, c):
        session.wait_for(session="not_started/awaiting_dependency")
    assert project.pods_and_claims() == []
