"""Effects as desired state, through the whole lifecycle: what is no longer wanted does not happen."""

import pytest

from agentsession.domain.facts import Cause, Refusal
from agentsession.domain.forge import Hint
from agentsession.domain.names import OUTCOME, READ_REQUEST
from agentsession.domain.states import PrState, Reason
from agentsession.ports import ForgeError, PortError
from tests.fakes.cluster import FakeWorkspace
from tests.fakes.world import key

POLL = 17
AUTO_MERGE = {"reactions": {"approved-and-green": {"action": "auto-merge"}}}


def while_a_log_is_fetched(world):
    """Leaves the operator at the start of a fetch that takes 25 seconds. No poll or webhook will follow."""
    world.wire.in_flight_for["log_excerpt"] = 25
    world.check("failed")
    world.run_until_called("log_excerpt")
    world.apply_project(timing={"pollEvery": "1h"})


@pytest.mark.parametrize(
    "meanwhile",
    [
        pytest.param(lambda world: world.forge.change(1, state=PrState.MERGED), id="merged"),
        pytest.param(lambda world: world.forge.change(1, state=PrState.CLOSED), id="closed"),
        pytest.param(lambda world: world.check("passed"), id="a rerun passes"),
        pytest.param(lambda world: world.edit(state="Held"), id="held"),
        pytest.param(
            lambda world: world.apply_project(reactions={"ci-failed": {"action": "none"}}), id="switched off"
        ),
    ],
)
def test_a_failed_check_is_not_sent_if_it_stops_mattering_while_its_log_is_fetched(in_review, meanwhile):
    while_a_log_is_fetched(in_review)
    meanwhile(in_review)
    in_review.run(60)

    assert (len(in_review.deliveries()), len(in_review.forge.pulls)) == (1, 1)


def test_a_slow_log_is_fetched_once_and_sent_whatever_else_wakes_the_session(in_review):
    in_review.forge.logs["ci"] = "the slow log"
    while_a_log_is_fetched(in_review)
    for number in range(30):
        in_review.edit(requestedBy=f"dev{number}")
        in_review.run(1)

    assert [("> the slow log" in each.text) for each in in_review.deliveries()] == [False, True]
    assert in_review.wire.calls["log_excerpt"] == 1


def test_a_persons_message_does_not_wait_for_a_slow_log(in_review):
    while_a_log_is_fetched(in_review)
    in_review.send("m1")
    in_review.run(2)

    assert in_review.deliveries()[-1].text == "<m1>"


def while_a_merge_is_retried(world):
    world.apply_project(**AUTO_MERGE)
    world.wire.retries_for["merge"] = 40
    approve(world)
    world.run_until_called("merge")


@pytest.mark.parametrize(
    "meanwhile",
    [
        pytest.param(lambda world: world.edit(state="Killed"), id="killed"),
        pytest.param(lambda world: world.edit(state="Suspended"), id="suspended"),
        pytest.param(lambda world: world.edit(state="Held"), id="held"),
        pytest.param(lambda world: world.delete(), id="deleted"),
        pytest.param(lambda world: world.send("m1"), id="a message"),
        pytest.param(lambda world: world.apply_project(), id="auto-merge is switched off"),
        pytest.param(lambda world: world.delete_project(), id="the project is deleted"),
        pytest.param(
            lambda world: world.forge.change(1, approved_commits=frozenset()), id="approval withdrawn"
        ),
    ],
)
def test_a_merge_that_is_still_being_retried_is_cancelled(in_review, meanwhile):
    while_a_merge_is_retried(in_review)
    meanwhile(in_review)
    in_review.run(60)

    assert in_review.forge.pulls[1].state == PrState.OPEN


def test_a_kill_cancels_a_merge_even_while_the_status_cannot_be_written(in_review):
    while_a_merge_is_retried(in_review)
    in_review.wire.retries_for["write_status"] = 100
    in_review.edit(state="Killed")
    in_review.run(60)

    assert in_review.forge.pulls[1].state == PrState.OPEN


def test_a_slow_merge_is_not_restarted_by_other_passes(in_review):
    while_a_merge_is_retried(in_review)
    for number in range(45):
        in_review.edit(requestedBy=f"dev{number}")
        in_review.run(1)

    assert (in_review.status().pr.state, in_review.wire.calls["merge"]) == ("merged", 1)


def test_a_refused_merge_backs_off_and_is_reported_once(in_review, monkeypatch):
    def merge(number, head_sha, method):
        raise ForgeError("The token may not merge")

    monkeypatch.setattr(in_review.forge, "merge", merge)
    while_a_merge_is_retried(in_review)
    in_review.wire.retries_for.clear()
    in_review.run(600)

    assert 5 < in_review.wire.calls["merge"] < 15
    assert in_review.notifier.titles == ["team/task: Pull request #1 is ready to merge"]


def test_no_pull_request_is_opened_for_a_session_that_is_killed_while_its_issue_is_fetched(world):
    world.apply(issue=7)
    world.run(4)
    world.wire.in_flight_for["issue"] = 20
    world.end_turn()
    world.run(5)
    world.edit(state="Killed")
    world.run(60)

    assert (world.wire.calls["issue"], world.forge.pulls) == (2, {})


def test_a_pull_request_is_opened_even_if_the_next_turn_begins_meanwhile(working):
    working.wire.retries_for["open"] = 10
    working.end_turn()
    working.run(2)
    working.send("m1")
    working.run(12)

    assert (working.state(), working.status().pr.state) == ("working/task_in_progress", "open")


def test_a_refused_pod_holds_up_no_other_effect_of_a_restored_session(in_review):
    in_review.edit(state="Killed")
    in_review.run(10)
    assert OUTCOME in in_review.session().metadata.annotations

    in_review.cluster.refusal = Refusal(Cause(Reason.QUOTA_EXCEEDED, "exceeded quota: pods"))
    in_review.edit(state="Running")
    in_review.run(10)

    assert in_review.state() == "not_started/quota_exceeded"
    assert OUTCOME not in in_review.session().metadata.annotations
    assert in_review.claim().retention is None


def test_a_refused_reader_is_not_taken_for_a_refused_agent(working):
    working.cluster.refusal = Refusal(Cause(Reason.POD_REFUSED, "no readers"), permanent=True)
    session = working.session()
    metadata = session.metadata.replace(annotations={READ_REQUEST: "1"})
    working.cluster.put(key("task"), session.replace(metadata=metadata))
    working.edit(state="Killed")
    working.run(1)
    working.cluster.refusal = None
    working.run(60)

    assert working.status().workspace.read_request == "1"


def test_a_claim_that_cannot_be_annotated_keeps_no_pod_from_stopping(working, monkeypatch):
    def set_retention(self, key, claim, retention):
        raise PortError("the webhook denies it")

    monkeypatch.setattr(FakeWorkspace, "set_retention", set_retention)
    working.edit(state="Killed")
    working.run(60)

    assert (working.pod(), working.wire.calls["start_inspection"]) == (None, 0)


def test_a_session_is_killed_at_once_while_the_request_for_its_pod_hangs(world):
    world.wire.in_flight_for["start_agent"] = 15
    world.apply()
    world.run(3)
    world.edit(state="Killed")
    world.run(1)
    assert world.state() == "terminated/manually_killed"

    world.run(20)
    assert world.pod() is None


def test_a_pod_whose_deletion_is_on_its_way_is_given_no_turn(in_review):
    first = in_review.runner()
    in_review.wire.in_flight_for["stop"] = 10
    in_review.edit(state="Suspended")
    in_review.run(2)
    in_review.edit(state="Running")
    in_review.send("m1")
    for number in range(5):
        in_review.edit(requestedBy=f"dev{number}")
        in_review.run(1)
    assert (in_review.runner(), len(in_review.deliveries())) == (first, 1)

    in_review.run(10)
    assert (in_review.state(), in_review.deliveries()[-1].text) == ("working/task_in_progress", "<m1>")


def test_a_deletion_that_arrives_after_a_restore_takes_no_claim(in_review):
    claim = in_review.claim().uid
    in_review.apply_project(workspace={"retainFor": "0s"})
    in_review.wire.in_flight_for["delete"] = 14
    in_review.edit(state="Killed")
    in_review.run_until_called("delete")

    in_review.edit(state="Running")
    in_review.send("m1")
    in_review.run(20)
    assert (in_review.claim().uid, in_review.claim().terminating) == (claim, False)
    assert in_review.state() == "working/task_in_progress"


def test_an_event_about_an_effect_is_recorded_once_it_has_succeeded(in_review, monkeypatch):
    def delete(self, key, claim, *, if_unchanged=True):
        raise PortError("the webhook denies it")

    def reclaimed():
        return [event for _, event in in_review.cluster.events if event.reason == "WorkspaceReclaimed"]

    in_review.apply_project(workspace={"retainFor": "0s"})
    with monkeypatch.context() as patch:
        patch.setattr(FakeWorkspace, "delete", delete)
        in_review.edit(state="Killed")
        in_review.run(30)
        assert not reclaimed()

    in_review.run(40)
    assert (len(reclaimed()), in_review.claim()) == (1, None)


def approve(world):
    world.check("passed")
    world.forge.change(1, approved_commits=frozenset({world.pull().head_sha}))


@pytest.mark.parametrize(
    "meanwhile",
    [
        pytest.param(lambda world: None, id="auto-merge is switched off"),
        pytest.param(lambda world: world.edit(state="Held"), id="and the session is held"),
    ],
)
def test_a_merge_is_cancelled_while_the_projects_secrets_are_slow(in_review, meanwhile):
    in_review.apply_project(**AUTO_MERGE)
    in_review.wire.retries_for["merge"] = 10
    approve(in_review)
    in_review.run_until_called("merge")
    in_review.wire.in_flight_for["secret"] = 7
    in_review.apply_project()
    meanwhile(in_review)
    in_review.run(30)

    assert in_review.forge.pulls[1].state == PrState.OPEN


def test_a_kill_cancels_a_merge_while_an_earlier_status_write_hangs(in_review):
    in_review.apply_project(**AUTO_MERGE)
    in_review.wire.retries_for["merge"] = 10
    approve(in_review)
    in_review.run_until_called("merge")
    in_review.wire.in_flight_for["write_status"] = 14
    in_review.edit(requestedBy="dev")  # Any change of status will do.
    in_review.run(1)
    in_review.edit(state="Killed")
    in_review.run(60)

    assert in_review.forge.pulls[1].state == PrState.OPEN


def test_no_merge_starts_after_a_kill_that_came_while_the_status_was_written(in_review):
    in_review.apply_project(**AUTO_MERGE)
    in_review.run(2)
    in_review.wire.answers_after["write_status"] = 4
    approve(in_review)
    in_review.loop.call_soon(
        in_review.lifecycle.projects[key("shop")].take_hint, Hint(numbers=frozenset({1}))
    )
    in_review.run_until_called("write_status")
    in_review.run(1)
    in_review.edit(state="Killed")
    in_review.run(30)

    assert in_review.forge.pulls[1].state == PrState.OPEN


def test_a_refused_merge_keeps_its_backoff_while_checks_are_rerun(in_review):
    def merge(number, head_sha, method):
        raise ForgeError("The token may not merge")

    in_review.forge.merge = merge
    in_review.apply_project(**AUTO_MERGE)
    approve(in_review)
    for _ in range(10):
        in_review.run(40)
        in_review.check("pending")
        in_review.run(20)
        in_review.check("passed")

    assert in_review.wire.calls["merge"] < 20


def test_a_failed_check_reaches_the_agent_while_comments_keep_coming(in_review):
    in_review.wire.in_flight_for["log_excerpt"] = 25
    in_review.check("failed")
    for number in range(15):
        in_review.comment(f"remark {number}")
        in_review.run(20)

    assert len(in_review.deliveries()) > 1


def test_a_failed_check_reaches_the_agent_while_a_conflicting_base_keeps_moving(in_review):
    in_review.wire.in_flight_for["log_excerpt"] = 25
    in_review.check("failed")
    for number in range(15):
        in_review.forge.change(1, conflicts=True, base_sha=f"base{number}")
        in_review.run(20)

    assert len(in_review.deliveries()) > 1


def test_a_killed_session_does_not_adopt_the_pull_request_of_the_next_on_its_branch(world):
    def refuse(new):
        raise ForgeError("502")

    world.apply(branch="agent/shared")
    world.run()
    world.apply("second", branch="agent/shared", prompt="Another task.")
    open_it, world.forge.open = world.forge.open, refuse
    world.end_turn()
    world.run(20)
    world.edit(state="Killed")
    world.run(10)
    world.forge.open = open_it
    world.end_turn("second")
    world.run(40)

    assert (world.status("second").pr.number, world.status().pr.number) == (1, None)


@pytest.mark.parametrize(
    ("method", "dirty", "reason"),
    [("delete", False, "WorkspaceReclaimed"), ("set_retention", True, "WorkspaceKept")],
)
def test_an_event_is_recorded_if_the_watch_is_quicker_than_the_answer(working, method, dirty, reason):
    working.apply_project(workspace={"retainFor": "0s"}, reactions={"agent-idle": {"action": "none"}})
    working.end_turn(dirty=dirty)
    working.run()
    working.wire.answers_after[method] = 2
    working.edit(state="Killed")
    working.run(60)

    assert reason in [event.reason for _, event in working.cluster.events]


def test_a_pull_request_is_opened_for_an_issue_even_if_a_message_was_waiting(world):
    world.apply(issue=7)
    world.run(4)
    world.wire.in_flight_for["issue"] = 1.5
    world.send("m1")
    world.end_turn()
    world.run(10)

    assert (world.deliveries()[-1].text, world.status().pr.state) == ("<m1>", "open")


def test_a_comment_that_comes_while_a_log_is_fetched_goes_into_the_same_delivery(in_review):
    in_review.wire.in_flight_for["log_excerpt"] = 25
    in_review.check("failed")
    in_review.run_until_called("log_excerpt")
    in_review.comment("<rename it>")
    in_review.run(30)

    [_, delivery] = in_review.deliveries()
    assert ("These checks fail" in delivery.text, "<rename it>" in delivery.text) == (True, True)


def test_a_merge_is_cancelled_when_its_project_turns_out_to_have_been_replaced(in_review):
    while_a_merge_is_retried(in_review)
    in_review.wire.retries_for["secret"] = 100
    del in_review.cluster.projects[key("shop")]  # No watch reports this.
    in_review.apply_project()
    in_review.run(60)

    assert in_review.forge.pulls[1].state == PrState.OPEN


@pytest.mark.parametrize(
    "meanwhile", [lambda world: world.edit(state="Killed"), lambda world: world.delete()]
)
def test_no_pod_is_started_for_a_session_that_was_stopped_while_its_status_was_written(world, meanwhile):
    world.apply_project(forge={"type": "none"})
    world.wire.answers_after["write_status"] = 4
    world.apply()
    world.run_until_called("write_status")
    world.run(1)
    meanwhile(world)
    world.run(20)

    assert world.wire.calls["ensure"] == 0
