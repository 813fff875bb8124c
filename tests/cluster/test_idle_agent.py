"""An agent that stops without a commit is reminded, and then a person is told."""

from dev.process import wait_until
from tests.cluster.harness.turns import after_escalation, conversation, event_messages


def test_uncommitted_work_is_sent_back_twice_and_a_turn_without_changes_goes_to_a_person(project):
    session = project.start("$ echo half > draft.txt")

    given_up = after_escalation(session, "agent-idle")
    _, *reminders = conversation(project)
    assert given_up["session"]["reason"] == "unsaved_work"
    assert ["or remove it:\n> ?? draft.txt" in each for each in reminders] == [True, True]
    assert "draft.txt" in event_messages(session, "Escalated")[0]

    session.send("$ rm draft.txt\nsay: Which rounding do you mean?")
    empty = session.wait_for(session="idle/no_changes")
    assert empty["delivered"]["count"] == 4
    assert project.repository.pulls() == []
    wait_until(
        lambda: [
            note for note in event_messages(session, "AgentIdle") if "Which rounding do you mean?" in note
        ],
        "the agent's last words in an Event",
    )
