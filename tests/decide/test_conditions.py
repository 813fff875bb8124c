"""A session's conditions, which follow the kstatus conventions."""

from agentsession.domain.resources.meta import Condition
from tests.decide.given import NO_FORGE, START, killed, merged, new, proposed, pull, table, working


@table(
    "story, true",
    {
        "starting": (new, {"Reconciling"}),
        "detecting": (lambda: working().link_drops(), {"Reconciling"}),
        "working": (working, {"Ready"}),
        "idle": (proposed, {"Ready"}),
        "needs input": (lambda: working().asks_permission(), {"Ready"}),
        "stuck": (lambda: working().waits("30m"), {"Stalled"}),
        "ended incomplete": (killed, {"Stalled"}),
        "done": (lambda: working(NO_FORGE).ends_turn("c1"), {"Ready", "Complete"}),
        "merged": (merged, {"Ready", "Complete"}),
        "merged, then suspended": (lambda: merged().asks(state="Suspended"), {"Ready", "Complete"}),
        "merged, then killed": (lambda: merged().asks(state="Killed"), {"Ready", "Complete"}),
        "killed, then merged": (lambda: killed().reads(pull("merged")), {"Ready", "Complete"}),
    },
)
def test_the_conditions_that_are_true(story, true):
    story = story()
    assert [each.type for each in story.status.conditions] == ["Ready", "Reconciling", "Stalled", "Complete"]
    assert story.conditions == true


def test_a_stalled_session_says_why():
    stalled = working().waits("30m").status.conditions[2]
    assert stalled.reason == "NoProgress"
    assert "30m" in stalled.message


def test_a_conditions_time_moves_only_when_it_flips():
    story = working().waits("1m").ends_turn("c1")
    assert story.status.conditions[0].last_transition_time == START
    assert story.link_drops().status.conditions[0].last_transition_time == story.now


def test_the_status_and_its_conditions_name_the_generation():
    status = working().gets_message().status
    assert {status.observed_generation, *(each.observed_generation for each in status.conditions)} == {2}


def test_conditions_are_never_read_back():
    story = proposed()
    forged = Condition(type="Complete", status="True", reason="Forged", last_transition_time=START)
    story.session = story.session.replace(status=story.status.replace(conditions=(forged,)))
    assert story.decides().conditions == {"Ready"}
