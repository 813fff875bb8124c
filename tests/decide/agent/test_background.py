"""Background work delays completion and hibernation, and nothing else."""

from agentsession.domain.protocol.link import Guidance
from tests.decide.given import FAILED, NO_FORGE, REVIEW, proposed, pull, table, working


@table("waiting", {"a subagent": "subagent", "a process": "process"})
def test_a_session_is_done_only_once_its_background_work_is_over(waiting):
    story = working(NO_FORGE, allowEmpty=True).ends_turn(waiting=waiting).waits("20m")
    assert (story.state, story.runtime) == ("working/task_in_progress", "alive/process_running")
    assert story.message == "The agent is waiting for its background work"
    assert story.goes_on_by_itself().message is None
    assert story.ends_turn("c1").state == "done/turn_complete"


@table(
    "waiting, state",
    {
        "a silent subagent has stalled": ("subagent", "stuck/no_progress"),
        "a silent process has not": ("process", "working/task_in_progress"),
    },
)
def test_whether_silent_background_work_counts_as_a_stall(waiting, state):
    assert working().ends_turn(waiting=waiting).waits("31m").state == state


@table(
    "event, sending",
    {
        "a message": (lambda s: s.gets_message(), ["m1"]),
        "a failed check": (lambda s: s.reads(pull(checks=(FAILED,))), ["ci-failed"]),
        "a rejected push": (
            lambda s: s.ends_turn("c2", waiting="process", push="rejected", push_error="Too large"),
            ["agent-idle"],
        ),
        "not what that work may yet commit": (lambda s: s.ends_turn(waiting="process", uncommitted="a"), []),
        "nothing while it is at work again": (lambda s: s.goes_on_by_itself().gets_message(), []),
        "nothing once the budget is spent": (lambda s: s.under(budget_spent=True).gets_message(), []),
    },
)
def test_what_an_agent_that_waits_for_its_background_work_is_sent(event, sending):
    assert event(working().ends_turn("c1", waiting="process").reads(pull())).sending == sending


def test_the_pull_request_opens_when_the_agent_first_stops():
    assert "OpenPullRequest" in working().ends_turn("c1", waiting="process").effects


def test_a_cycle_that_the_agent_starts_reopens_an_ended_turn():
    story = proposed().waits("9m").goes_on_by_itself()
    assert story.waits("5m").state == "working/task_in_progress"
    story.ends_turn("c2", summary="The server crashed.")
    assert (story.state, story.status.result.summary) == ("idle/turn_ended", "The server crashed.")


def test_a_pod_that_dies_during_the_wait_is_replaced():
    story = working().ends_turn("c1", waiting="process").pod_dies().waits("2s").sees(pod=None)
    assert story.effects == ["StartAgentPod", "OpenPullRequest"]


@table(
    "stops, posted",
    {
        "the first summary and the last": (["Started.", "Half way.", "Done."], ["Started.", "Done."]),
        "the same summary once": (["Done.", "Done."], ["Done."]),
    },
)
def test_reviewers_get_at_most_two_answers_from_a_turn(stops, posted):
    story = proposed().reads(pull(feedback=(REVIEW,))).takes_delivery()
    for text in stops[:-1]:
        story.ends_turn(waiting="subagent", summary=text).goes_on_by_itself()
    story.ends_turn(summary=stops[-1])
    assert [each.text for each in story.status.outbox if each.to != "people"] == posted


@table(
    "reported, effects",
    {
        "another period is corrected": (60, ["SendGuidance"]),
        "the project's period is left alone": (600, ["Deliver"]),
        "a runner of release 0.2.0 knows of none, and still gets messages": (None, ["Deliver"]),
    },
)
def test_the_runner_is_told_the_grace_period(reported, effects):
    assert proposed().reports(guidance=Guidance(background_grace=reported)).gets_message().effects == effects
