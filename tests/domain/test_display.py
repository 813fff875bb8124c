"""The display word, for every canonical state. First match wins."""

from itertools import product

import pytest

from agentsession.domain.read_model.display import display_word
from agentsession.domain.resources.status import SessionStatus

OPEN = {
    "ci_failing": "ci_failed",
    "changes_requested": "changes_requested",
    "merge_conflicts": "merge_conflicts",
    "merge_ready": "mergeable",
    "approved": "approved",
    "no_changes": "no_changes",
    "review_pending": "review_pending",
    "in_progress": "pr_open",
}
SPEAKING = {("merged", "merged"): "merged"} | {("open", reason): word for reason, word in OPEN.items()}
SILENT = [("none", "not_created"), ("none", "cleared_on_restore"), ("closed", "closed_unmerged")]
SOFT = [("working", "task_in_progress"), ("idle", "turn_ended")]


@pytest.mark.parametrize(
    "state, reason, word",
    [
        ("terminated", "manually_killed", "killed"),
        ("terminated", "runtime_lost", "killed"),
        ("terminated", "agent_process_exited", "killed"),
        ("terminated", "auto_cleanup", "cleanup"),
        ("terminated", "pr_merged", "cleanup"),
        ("terminated", "error_in_process", "errored"),
        ("terminated", "any_other_reason", "terminated"),
        ("done", "turn_complete", "done"),
        ("needs_input", "permission_requested", "needs_input"),
        ("stuck", "no_progress", "stuck"),
        ("detecting", "runtime_lost", "detecting"),
        ("not_started", "setup", "spawning"),
    ],
)
def test_a_hard_state_outranks_any_pull_request(state, reason, word):
    assert {display_word(state, reason, *pr) for pr in (*SPEAKING, *SILENT)} == {word}


@pytest.mark.parametrize("pr, word", SPEAKING.items(), ids=SPEAKING.values())
def test_an_open_or_merged_pull_request_outranks_the_soft_states(pr, word):
    assert {display_word(*soft, *pr) for soft in SOFT} == {word}


def test_otherwise_a_soft_state_is_its_own_word():
    for (state, reason), pr in product(SOFT, SILENT):
        assert display_word(state, reason, *pr) == state


def test_the_status_has_no_place_to_store_the_word():
    assert not {"word", "phase", "display"} & SessionStatus.model_fields.keys()
