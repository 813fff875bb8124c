"""`dependsOn`: a session is queued until those before it are complete and merged."""

from agentsession.decide.dependencies import as_dependency, find_cycle
from agentsession.domain.facts import Dependency
from tests.decide.given import NO_FORGE, killed, merged, new, proposed, pull, table, working

MET, UNMET, FAILED = Dependency(complete=True, summary="Added it."), Dependency(), Dependency(failed=True)
WAITING, STUCK = "not_started/awaiting_dependency", "stuck/dependency_failed"


@table(
    "story, complete, failed",
    {
        "working": (working, False, False),
        "merged": (merged, True, False),
        "done with no pull request": (lambda: working(NO_FORGE).ends_turn("c1"), True, False),
        "done, yet to be merged": (lambda: proposed(doneWhen="TurnEnds"), False, False),
        "done, then merged": (lambda: proposed(doneWhen="TurnEnds").reads(pull("merged")), True, False),
        "done, then closed": (lambda: proposed(doneWhen="TurnEnds").reads(pull("closed")), False, True),
        "killed": (killed, False, True),
    },
)
def test_what_a_session_means_to_its_dependents(story, complete, failed):
    meaning = as_dependency(story().session)
    assert (meaning.complete, meaning.failed) == (complete, failed)


@table(
    "facts, state, text",
    {
        "one is unfinished": ({"dependencies": {"a": MET, "b": UNMET}}, WAITING, "Waiting for b"),
        "one is missing": ({"dependencies": {"a": MET}}, WAITING, "b (which does not exist)"),
        "one has failed": ({"dependencies": {"a": UNMET, "b": FAILED}}, STUCK, "complete: b."),
        "a cycle": ({"dependency_cycle": ("fix", "a", "fix")}, STUCK, "fix -> a -> fix"),
    },
)
def test_what_holds_a_session_back_is_named(facts, state, text):
    story = new(dependsOn=["a", "b"]).reads(None).sees(**facts).waits("100h")
    assert (story.state, story.effects) == (state, [])
    assert text in story.message


def test_a_dependency_once_met_stays_met_and_hands_on_its_summary():
    story = new(dependsOn=["a", "b", "a"]).reads(None).sees(dependencies={"a": MET})
    story.sees(dependencies={"a": FAILED, "b": as_dependency(merged().session)})
    assert story.effects == ["StartAgentPod"]
    assert [(d.name, d.summary) for d in story.status.dependencies] == [("a", "Added it."), ("b", "Fixed.")]


def test_a_failed_dependency_can_be_taken_out():
    story = new(dependsOn=["a"]).reads(None).sees(dependencies={"a": FAILED})
    assert (story.asks(dependsOn=[]).state, story.effects) == (
        "not_started/spawn_requested",
        ["StartAgentPod"],
    )


def test_a_dependency_added_later_does_not_stop_a_session_under_way():
    assert working().asks(dependsOn=["a"]).state == "working/task_in_progress"


@table(
    "graph, cycle",
    {
        "a diamond is none": ({"a": "bc", "b": "d", "c": "d"}, ""),
        "itself": ({"a": "a"}, "aa"),
        "the shortest way": ({"a": "bc", "b": "d", "c": "a", "d": "a"}, "aca"),
        "a cycle among others is not its own": ({"a": "b", "b": "c", "c": "b"}, ""),
    },
)
def test_which_dependency_cycle_is_found(graph, cycle):
    assert find_cycle("a", lambda name: tuple(graph.get(name, ""))) == tuple(cycle)
