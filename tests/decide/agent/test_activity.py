"""What the runner reports, and the states that follow from the agent's activity."""

from datetime import date

from agentsession.domain.effects import GrowClaim
from agentsession.domain.protocol.link import Totals, Turn
from agentsession.domain.states import Reason
from tests.decide.given import FAILED, REQUEST, proposed, pull, table, working

WAITS_FOR_A_PERSON = {
    "a question": (lambda s: s.asks_permission(), "needs_input/permission_requested"),
    "a blocker": (lambda s: s.is_blocked(Reason.AUTH_REJECTED), "stuck/auth_rejected"),
}


@table(
    "event, state, text",
    {
        "active": (lambda s: s, "working/task_in_progress", None),
        "ready": (lambda s: s.ends_turn("c1"), "idle/turn_ended", None),
        "idle": (lambda s: s.ends_turn("c1").reports("idle"), "idle/turn_ended", None),
        "waiting": (lambda s: s.asks_permission(), "needs_input/permission_requested", REQUEST.title),
        "at a limit": (
            lambda s: s.is_blocked(Reason.LIMIT_REACHED, "25 USD"),
            "stuck/limit_reached",
            "25 USD",
        ),
        "blocked with no cause given": (lambda s: s.is_blocked(None, "?"), "stuck/agent_error", "?"),
        "a full disk that can't grow": (
            lambda s: s.is_blocked(Reason.DISK_FULL, "No space").sees(failures={GrowClaim: "No resizing"}),
            "stuck/disk_full",
            "No space. No resizing",
        ),
        "work left uncommitted": (
            lambda s: s.ends_turn(uncommitted="a.py"),
            "idle/unsaved_work",
            "Not on the branch: a.py",
        ),
        "a push that was rejected": (
            lambda s: s.ends_turn("c1", push="rejected", push_error="Too large"),
            "idle/push_failed",
            "Too large",
        ),
    },
)
def test_the_agents_activity_determines_the_state(event, state, text):
    story = event(working())
    assert (story.state, story.message) == (state, text)


@table("event, state", WAITS_FOR_A_PERSON)
def test_no_timeout_and_no_probe_ends_a_wait_for_a_person(event, state):
    story = event(working()).ticks(5).link_drops().link_returns()
    assert story.state == state
    assert story.hibernates().waits("100h").state == state
    assert len(story.told) == 1


@table("event, state", WAITS_FOR_A_PERSON)
def test_a_wait_for_a_person_outlasts_a_suspension(event, state):
    story = event(working()).asks(state="Suspended")
    assert (story.state, story.effects) == (state, ["StopPod"])


@table("event, state", WAITS_FOR_A_PERSON)
def test_a_report_from_the_agent_ends_a_wait_for_a_person(event, state):
    story = event(working())
    assert story.state == state
    assert (story.reports("active").state, story.status.activity.request) == (
        "working/task_in_progress",
        None,
    )


def test_a_turn_without_progress_is_stuck_until_it_moves_and_notifies_once():
    story = working()
    assert story.waits("29m59s").state == "working/task_in_progress"
    assert story.waits("1s").ticks(5).state == "stuck/no_progress"
    assert story.told == ["The agent is stuck (no_progress)"]
    assert story.reports("active").state == "working/task_in_progress"


def test_progress_writes_nothing_and_puts_the_stall_off():
    story = working()
    before = story.status
    assert story.waits("20m").reports("active").waits("20m").status == before


def test_a_report_out_of_order_is_dropped():
    story = working()
    old = story.facts.link
    story.ends_turn("c1").gets_message().takes_delivery().ends_turn("c2")
    before = story.status
    assert story.sees(link=old).status == before


def test_a_push_that_keeps_failing_is_shown_keeps_its_pod_and_becomes_stuck():
    story = working().ends_turn("c1", push="retrying", push_error="502")
    assert (story.waits("29m").state, story.message, story.effects) == ("idle/push_failed", "502", [])
    assert (story.waits("1m").state, story.runtime) == ("stuck/push_failed", "alive/process_running")


def test_the_agents_last_message_is_the_result():
    assert working().status.result is None
    assert proposed().status.result.summary == "Fixed."


@table(
    "costs, stored",
    {
        "unknown is absent, never zero": ([None], None),
        "zero is known": ([0], "0.0000"),
        "it is the total so far": ([0.5, 0.84], "0.8400"),
        "it never falls": ([0.84, 0.1], "0.8400"),
        "it outlasts a report without one": ([0.84, None], "0.8400"),
    },
)
def test_the_stored_cost(costs, stored):
    story = working()
    for cost in costs:
        story.reports("active", totals=Totals(turns=3, working_seconds=412.7, cost_usd=cost))
    usage = story.status.usage
    assert (usage.turns, usage.working_seconds, usage.cost_usd) == (3, 412, stored)


def test_only_what_was_spent_today_counts_for_today():
    story = working().reports("active", totals=Totals(cost_usd=5)).waits("24h")
    story.reports("active", totals=Totals(cost_usd=6)).reports("active", totals=Totals(cost_usd=8))
    assert (story.status.usage.day, story.status.usage.day_cost_usd) == (date(2030, 1, 2), "3.0000")


def test_the_model_that_answered_is_kept_through_a_report_without_one():
    story = working().reports("active", totals=Totals(model="claude-opus-4-5"))
    assert story.reports("active", totals=Totals()).status.usage.model == "claude-opus-4-5"


def test_a_session_without_credit_hibernates_at_once_and_notifies_once():
    story = working().is_blocked(Reason.CREDIT_EXHAUSTED)
    assert (story.state, story.effects) == ("stuck/credit_exhausted", ["StopPod"])
    story.sees(pod=None).waits("100h")
    assert (story.runtime, story.effects) == ("exited/hibernated", [])
    assert story.told == ["The agent is stuck (credit_exhausted)"]
    assert story.gets_message().effects == ["StartAgentPod"]


def test_nobody_is_alarmed_by_a_block_that_a_waiting_message_may_lift():
    story = working().gets_message().is_blocked(Reason.AGENT_ERROR)
    assert (story.sending, story.told) == (["m1"], [])
    assert story.takes_delivery().is_blocked(Reason.AGENT_ERROR).told == ["The agent is stuck (agent_error)"]


def activity(story):
    return story.status.activity.state


@table("settings, almost", {"by default": ({}, "4m59s"), "as set": ({"timing": {"idleAfter": "1m"}}, "59s")})
def test_a_ready_agent_becomes_idle_in_one_write_that_changes_nothing_else(settings, almost):
    story = proposed(settings)
    before = story.status
    assert story.waits(almost).reports().status == before
    idle = before.replace(activity=before.activity.replace(state="idle"))
    assert story.waits("1s").status == idle
    assert story.reports().ticks(3).sees(link=None).waits("1m").status == idle


@table(
    "event, expected",
    {
        "a failed probe leaves it": (lambda s: s.link_drops().link_returns(), "idle"),
        "a longer idleAfter leaves it": (lambda s: s.under({"timing": {"idleAfter": "1h"}}), "idle"),
        "a delivery ends it": (lambda s: s.gets_message().takes_delivery(), "active"),
        "the next turn's end starts the clock again": (
            lambda s: s.gets_message().takes_delivery().ends_turn().waits("4m59s"),
            "ready",
        ),
        "so does a turn that was never seen active": (
            lambda s: s.gets_message().reports(ledger=s.delivery.ledger, turn=Turn(number=2, finished=True)),
            "ready",
        ),
        "hibernation ends it": (lambda s: s.waits("5m"), "exited"),
    },
)
def test_once_the_agent_is_idle(event, expected):
    assert activity(event(proposed().waits("5m"))) == expected


@table(
    "event, sending",
    {
        "a message": (lambda s: s.gets_message(), ["m1"]),
        "a reaction": (lambda s: s.reads(pull(checks=(FAILED,))), ["ci-failed"]),
    },
)
def test_an_idle_agent_is_sent_what_a_ready_one_is(event, sending):
    story = event(proposed().waits("5m"))
    assert (activity(story), story.sending) == ("idle", sending)
