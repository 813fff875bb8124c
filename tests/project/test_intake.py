"""Intake through the real lifecycle: crashes, failures and crowds."""

from dataclasses import replace

import pytest

from agentsession.domain.forge import Hint
from agentsession.domain.limits import MAX_PROMPT
from agentsession.domain.states import PrState
from agentsession.project.intake import ISSUES_PER_ROUND
from tests.fakes.wire import Fault
from tests.fakes.world import key

ROUND = 16


def take_in(world, *numbers, **spec):
    """Gives the names of the sessions after one round."""
    for number in numbers:
        world.forge.label(number)
    world.apply_project(intake={"label": "agent"}, **spec)
    world.run()
    return [each.name for each in world.cluster.sessions]


def forge_message(world):
    conditions = world.cluster.projects[key("shop")].status.conditions
    return next(each.message for each in conditions if each.type == "ForgeWorking")


def test_the_issue_is_never_fetched_again_yet_the_pull_request_closes_it(world):
    [name] = take_in(world, 12)
    world.end_turn(name)
    world.run(ROUND)

    assert "> Fix totals\n> \n> They round up." in world.session(name).spec.prompt
    assert world.wire.calls["issue"] == 0
    assert "Closes #12" in world.forge.proposals[1].body
    assert (world.forge.proposals[1].title, world.forge.proposals[1].assignee) == ("Fix totals", "dev")
    assert world.pull(name).url in world.forge.said(12)


def test_the_longest_issue_fits_in_a_prompt(world):
    world.forge.label(12, "x\n" + "\n" * 2 * MAX_PROMPT + "x")
    [name] = take_in(world)
    assert len(world.session(name).spec.prompt) <= MAX_PROMPT


@pytest.mark.parametrize("fault", [each for each in Fault if each != Fault.NONE])
@pytest.mark.parametrize("after", range(8))
def test_a_fault_at_any_call_leaves_one_session_that_is_not_made_again(world, fault, after):
    take_in(world, limits={"running": 0})
    world.forge.label(12)
    world.wire.faults.extend([Fault.NONE] * after + [fault])
    world.run(3 * ROUND)
    [made] = world.cluster.sessions

    world.wire.faults.clear()
    world.delete(made.name)
    world.crash()
    world.run(ROUND)
    assert world.cluster.sessions == {}
    assert "deleted" in world.forge.said(12)


def test_a_crowd_comes_in_oldest_first_at_a_bounded_pace_and_waits_for_slots(world):
    assert len(take_in(world, *range(1, 501), limits={"running": 2})) == ISSUES_PER_ROUND
    for _ in range(5):
        world.lifecycle.projects[key("shop")].take_hint(Hint(issues=True))
        world.run(1)
    assert world.wire.calls["create"] == world.wire.calls["comment_text"] == ISSUES_PER_ROUND

    world.run(15 * 500 // ISSUES_PER_ROUND)
    assert [each.spec.issue for each in world.cluster.sessions.values()] == list(range(1, 501))
    assert len(world.cluster.pods) == 2
    assert world.wire.calls["comment"] == 500 + 2

    world.wire.calls.clear()
    world.run(15)
    assert (world.wire.calls["labelled"], world.wire.calls["comment_text"], world.wire.calls["comment"]) == (
        1,
        0,
        0,
    )


def test_a_webhook_is_answered_without_waiting_for_the_poll(world):
    take_in(world, timing={"pollEvery": "1h"})
    world.forge.label(12)
    world.run(ROUND)
    assert world.cluster.sessions == {}
    world.lifecycle.projects[key("shop")].take_hint(Hint(issues=True))
    world.run()
    assert len(world.cluster.sessions) == 1


def test_a_failed_listing_kills_nothing_and_shows_on_the_project_while_pull_requests_go_on(world):
    [name] = take_in(world, 12)
    world.forge.hides_issues = True
    world.crash()
    world.run(ROUND)
    world.end_turn(name)
    world.run(ROUND)
    assert (world.session(name).spec.state, world.status(name).pr.state) == ("Running", "open")
    assert forge_message(world) == "Intake: the token may not read issues"

    world.forge.hides_issues = False
    world.run(ROUND)
    assert forge_message(world) == ""


def test_an_issue_that_takes_no_comment_holds_up_no_other(world):
    world.forge.locked = set(range(1, ISSUES_PER_ROUND + 1))
    take_in(world, *world.forge.locked, 99, limits={"running": 0})
    world.run(5 * ROUND)
    assert "waiting to start" in world.forge.said(99)
    assert forge_message(world) == "Intake: issue #1: the issue is locked"


def test_a_withdrawal_kills_once_so_that_a_person_can_restore(world):
    [name] = take_in(world, 12)
    del world.forge.issues[12]
    world.run(2 * ROUND)
    assert world.state(name) == "terminated/manually_killed"
    assert "**killed**" in world.forge.said(12)

    world.edit(name, state="Running")
    world.run(2 * ROUND)
    assert not world.status(name).ended


def test_an_issue_closed_by_a_merge_that_the_session_has_not_seen_kills_nothing(world):
    [name] = take_in(world, 12, timing={"pollEvery": "1h"})
    world.end_turn(name)
    world.run()
    world.forge.change(1, state=PrState.MERGED)
    del world.forge.issues[12]
    world.lifecycle.projects[key("shop")].take_hint(Hint(issues=True))
    world.run()
    assert world.status(name).pr.state == "open"
    assert (world.session(name).spec.state, world.wire.calls["amend"]) == ("Running", 1)


def test_labelling_again_between_two_looks_replaces_the_session(world):
    take_in(world, 12)
    world.forge.issues[12] = replace(world.forge.issues[12], event_id="2")
    world.run(2 * ROUND)
    old, new = world.cluster.sessions.values()
    assert (old.spec.state, new.spec.state) == ("Killed", "Running")
    assert new.key.name in world.forge.said(12)


@pytest.mark.parametrize("change", [{}, {"intake": {"label": "other"}}], ids=["off", "another label"])
def test_changing_the_intake_kills_nothing(world, change):
    [name] = take_in(world, 12)
    world.apply_project(**change)
    world.run()
    world.forge.issues.clear()
    world.run(2 * ROUND)
    assert world.state(name) == "working/task_in_progress"


def test_labelled_issues_wait_behind_the_daily_budget(working):
    working.end_turn(cost=6)
    working.run()
    names = take_in(working, 1, 2, limits={"dailyCostUSD": 5})[1:]

    assert [working.state(name) for name in names] == ["not_started/daily_budget_spent"] * 2
    assert not any(map(working.pod, names))
