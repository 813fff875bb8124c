"""A killed session can be reopened: with its own files if the volume is still there, or else from its
branch."""

from tests.cluster.harness.sessions import PAUSE, commit


def test_a_restore_resumes_the_conversation_or_says_that_it_is_gone(project):
    # The task has no commands, since the scripted model would run them again in a new conversation.
    session = project.start("Keep a log.")
    session.send(f"$ echo draft >> log\n{PAUSE}\n{commit('log', 'task')}")
    session.wait_until_paused()
    session.patch(state="Killed")
    session.wait_for(session="terminated/manually_killed", runtime="exited/finished")
    assert session.conditions() == {"Stalled"}

    session.patch(state="Running")
    number = session.wait_for(session="idle/turn_ended", pr="open", workspace="in_use")["pr"]["number"]
    assert session.read("log").split() == ["draft", "task"]

    project.patch(workspace={"retainFor": "0s"})
    session.patch(state="Killed")
    session.wait_for(session="terminated/manually_killed", workspace="reclaimed")
    session.claim.wait_until_gone()

    session.patch(state="Running")
    session.send(commit("log", "afresh"))
    session.wait_for(session="idle/turn_ended", pr="open", turn=3, message="conversation is gone")
    assert session.read("log").split() == ["draft", "task", "afresh"]
    assert "Keep a log." in project.conversation("echo afresh")
    assert [pull["number"] for pull in project.repository.pulls()] == [number]
    session.wait_for_event("ConversationRenewed")
    assert "Detecting" not in session.event_reasons()
