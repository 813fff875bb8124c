"""Messages reach the same conversation once each, in order."""

from tests.cluster.harness.sessions import PAUSE, commit


def test_messages_wait_for_the_turn_and_arrive_once_in_order_unless_one_interrupts(project):
    session = project.start(f"{PAUSE}\n{commit('log', 'task')}")
    session.wait_until_paused()
    session.send(commit("log", "first"))
    session.send(commit("log", "second"))
    assert session.wait_for(session="working")["delivered"]["count"] == 1
    session.proceed()
    session.wait_for(session="idle", turn=3)
    assert session.read("log").split() == ["task", "first", "second"]

    # A delivered id is not delivered again, even if its text or its position in the list changes.
    session.exec("rm ~/paused ~/proceed")
    endless = f"{PAUSE}\n{commit('log', 'cancelled')}"
    session.patch(messages=[{"id": "m2", "text": commit("log", "again")}, {"id": "long", "text": endless}])
    session.wait_until_paused()
    session.send(commit("log", "urgent"), id="urgent", interrupt=True)

    status = session.wait_for(session="idle/turn_ended", turn=5)
    assert session.read("log").split() == ["task", "first", "second", "urgent"]
    assert status["delivered"]["messages"] == ["m1", "m2", "long", "urgent"]
    assert "echo task" in project.conversation("echo urgent")
    assert len(project.repository.pulls()) == 1
