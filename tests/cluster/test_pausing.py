"""Suspension, a hold, hibernation and a missing project each pause the agent, with no loss and no warning."""

from tests.cluster.harness.sessions import PAUSE, commit


def warning_messages(session):
    return [event["message"] for event in session.events() if event["type"] == "Warning"]


def test_a_suspended_turn_goes_on_when_resumed_and_messages_wait_for_it(project):
    session = project.start(f"$ echo draft >> log\n{PAUSE}\n{commit('log', 'task')}")
    session.wait_until_paused()

    session.patch(state="Suspended")
    session.send(commit("log", "message"))
    session.pod.wait_until_gone()
    status = session.wait_for(session="idle/suspended", runtime="exited/suspended")
    assert status["delivered"]["count"] == 1

    session.patch(state="Running")
    session.wait_for(session="idle/turn_ended", pr="open", turn=2)
    assert session.read("log").split() == ["draft", "task", "message"]
    assert warning_messages(session) == []


def test_a_held_session_keeps_its_pod_for_a_person_and_then_goes_on_with_their_work(project):
    session = project.start(f"{PAUSE}\n{commit('log', 'task')}")
    pod = session.wait_until_paused()["runtime"]["podUid"]

    session.patch(state="Held")
    session.wait_for(session="idle/held", activity="ready")
    project.patch(timing={"hibernateAfter": "0s"})
    session.exec("echo person >> log && git add log && git commit -m 'Help out' && git push")
    assert session.read("log") == "person\n"
    session.wait_for(session="idle/held", runtime="alive")

    session.patch(state="Running")
    status = session.wait_for(session="idle/turn_ended", pr="open", turn=1)
    assert session.read("log").split() == ["person", "task"]
    assert status["runtime"]["podUid"] == pod


def test_an_idle_session_hibernates_and_a_message_wakes_the_same_conversation(new_project):
    project = new_project(timing={"hibernateAfter": "1s"})
    session = project.start(commit("log", "task"))
    session.wait_for(session="idle/turn_ended", pr="open", runtime="exited/hibernated")
    session.pod.wait_until_gone()

    session.send(commit("log", "woken"))
    session.wait_for(session="idle/turn_ended", runtime="exited/hibernated", turn=2)
    assert session.read("log").split() == ["task", "woken"]
    assert project.conversation("echo woken").count("echo task") == 1
    session.wait_for_event("Hibernated")

    project.repository.merge(session.pull_number)
    session.wait_for(session="idle/merged_waiting_decision", runtime="exited/hibernated")
    assert warning_messages(session) == []


def test_a_session_is_suspended_while_its_project_is_gone(project):
    session = project.start(f"{PAUSE}\n{commit()}")
    session.wait_until_paused()

    project.delete()
    project.wait_until_gone()
    session.wait_for(
        session="idle/suspended", message="AgentProject app does not exist any more", workspace="in_use"
    )
    session.pod.wait_until_gone()

    project.apply()
    session.wait_for(session="idle/turn_ended", pr="open")
    assert session.read("change.txt") == "changed\n"
    assert warning_messages(session) == []
