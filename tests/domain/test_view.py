"""The read model: what a status means to a person."""

import pytest

from agentsession.domain.read_model.advice import advice
from agentsession.domain.read_model.view import has_ended, view
from agentsession.domain.states import Reason, SessionState
from tests.cli.samples import ago, asking, session

BLOCKED = {"state": "blocked", "since": ago(1)}
ACTIVE, READY, ASKING = ({"activity": BLOCKED | {"state": s}} for s in ("active", "ready", "waiting_input"))
GAVE_UP = {"ci-failed": {"escalated": True}}
KEPT = {"state": "kept"}
TEXT = {"id": "m1", "text": "Go on."}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (session(), "working working None pending"),
        (session("s", "not_started/queued"), "spawning working None pending"),
        (session("s", "detecting/probe_failure"), "detecting working None pending"),
        (session("s", "idle/suspended"), "idle working None pending"),
        (session("s", "idle/turn_ended", "open/review_pending"), "review_pending in_review None pending"),
        (session("s", "idle/turn_ended", "open/ci_failing"), "ci_failed working None pending"),
        (session("s", "idle/turn_ended", "open/merge_ready"), "mergeable ready_to_merge None pending"),
        (session("s", "working/task_in_progress", "open/merge_ready"), "mergeable working None pending"),
        (session("s", "done/mergeable", "open/merge_ready"), "done ready_to_merge None complete"),
        (
            session("s", "idle/merged_waiting_decision", "merged/merged", complete=True),
            "merged ended None complete",
        ),
        (
            session("s", "working/task_in_progress", "merged/merged", complete=True),
            "merged working None pending",
        ),
        (asking(), "needs_input needs_you permission needs_person"),
        (session("s", "stuck/no_progress"), "stuck needs_you stuck needs_person"),
        (session("s", "idle/no_changes"), "idle needs_you no_changes needs_person"),
        (session("s", "idle/pr_closed", "closed/closed_unmerged"), "idle needs_you pr_closed needs_person"),
        (session("s", "idle/push_failed"), "idle needs_you push_failed needs_person"),
        (
            session("s", "idle/push_failed", reactions={"agent-idle": {"owed": True}}),
            "idle working None pending",
        ),
        (
            session("s", "idle/turn_ended", "open/ci_failing", reactions=GAVE_UP),
            "ci_failed needs_you escalated needs_person",
        ),
        (
            session("s", "idle/merged_waiting_decision", "merged/merged", complete=True, reactions=GAVE_UP),
            "merged ended None complete",
        ),
        (session("s", "terminated/runtime_lost"), "killed needs_you died failed"),
        (session("s", "terminated/runtime_lost", spec={"state": "Killed"}), "killed ended None failed"),
        (session("s", "terminated/manually_killed"), "killed ended None failed"),
        (session("s", "terminated/manually_killed", workspace=KEPT), "killed needs_you unsaved_work failed"),
        (session("s", "done/turn_complete", workspace=KEPT), "done needs_you unsaved_work complete"),
        (session("s", "terminated/pr_merged", "merged/merged", complete=True), "cleanup ended None complete"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_status_gives_one_word_lane_need_and_outcome(given, expected):
    seen = view(given)
    assert f"{seen.word} {seen.lane} {seen.need} {seen.outcome}" == expected


def test_a_session_that_the_operator_has_not_seen_is_spawning():
    unseen = {"metadata": {"generation": 1}, "spec": {}, "status": {"observedGeneration": -1}}
    assert view(unseen)[:3] == ("spawning", "spawn_requested", "working")
    assert advice(unseen).commands == ("doctor",)


def test_a_status_of_an_earlier_spec_settles_nothing():
    restored = session("s", "terminated/manually_killed")
    restored["metadata"]["generation"] = 2
    assert view(restored).outcome == "pending"


@pytest.mark.parametrize(
    ("state", "more", "message", "outcome"),
    [
        ("idle/no_changes", {}, TEXT, "pending"),
        ("idle/no_changes", {"delivered": {"messages": ["m1"]}}, TEXT, "needs_person"),
        ("idle/merged_waiting_decision", {"complete": True}, TEXT, "pending"),
        ("stuck/auth_rejected", {"activity": BLOCKED}, TEXT, "pending"),
        ("stuck/limit_reached", {}, TEXT, "pending"),
        ("stuck/image_unavailable", {}, TEXT, "needs_person"),
        ("stuck/no_progress", ACTIVE, TEXT, "needs_person"),
        ("stuck/no_progress", ACTIVE, TEXT | {"interrupt": True}, "pending"),
        ("needs_input/permission_requested", ASKING, TEXT, "needs_person"),
        (
            "needs_input/permission_requested",
            ASKING,
            {"id": "m1", "request": "r", "answer": "deny"},
            "pending",
        ),
        ("stuck/no_progress", READY, TEXT, "pending"),  # Only a subagent is silent.
        ("stuck/push_failed", READY, TEXT, "pending"),
        ("stuck/pr_not_opened", READY, TEXT, "pending"),
        ("stuck/probe_failure", READY, TEXT, "needs_person"),
        ("done/turn_complete", {}, TEXT, "complete"),
    ],
)
def test_an_unread_message_keeps_the_outcome_open_only_if_it_can_be_taken(state, more, message, outcome):
    assert view(session("s", state, spec={"messages": [message]}, **more)).outcome == outcome


def test_whatever_needs_a_person_comes_with_advice():
    for state in SessionState:
        for reason in Reason:
            assert advice(session("s", f"{state}/{reason}")).text.endswith(".")


@pytest.mark.parametrize(
    ("given", "command"),
    [
        (asking(), "answer {} allow"),
        (asking(spec={"state": "Suspended"}), "resume {}"),
        (session("s", "stuck/image_unavailable"), "doctor"),
        (session("s", "stuck/limit_reached", activity=BLOCKED), 'send {} "..."'),
        (session("s", "stuck/agent_error", activity=BLOCKED), "logs {}"),
        (session("s", "terminated/error_in_process"), "restore {}"),
    ],
)
def test_the_advice_starts_with_the_command_that_helps(given, command):
    assert advice(given).commands[0] == command


@pytest.mark.parametrize(
    ("state", "spec", "handled", "ended"),
    [
        ("working/task_in_progress", {"state": "Killed"}, {}, True),
        ("terminated/manually_killed", {"state": "Running"}, {"killed": True}, False),
        ("done/turn_complete", {"restores": 1}, {}, False),
        ("done/turn_complete", {"restores": 1}, {"restores": 1}, True),
    ],
)
def test_a_kill_or_a_restore_counts_before_the_operator_has_seen_it(state, spec, handled, ended):
    edited = session("s", state, spec=spec, handled=handled)
    edited["metadata"]["generation"] = 2
    assert has_ended(edited) == ended
