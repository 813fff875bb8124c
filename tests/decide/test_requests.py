"""Reopening an ended session, and coming back from a backup."""

from agentsession.domain.effects import RecordOutcome
from agentsession.domain.names import OUTCOME
from agentsession.domain.states import Reason
from tests.decide.given import NO_FORGE, Story, killed, proposed, pull, table, working


def done():
    return working(NO_FORGE).ends_turn("c1").sees(pod=None)


def outcome_of(story):
    (effect,) = (effect for effect in story.decision.effects if isinstance(effect, RecordOutcome))
    return {OUTCOME: effect.outcome.model_dump_json(exclude_none=True)}


def from_backup(annotations, **spec):
    return Story(NO_FORGE, metadata={"uid": "session-2", "annotations": annotations}, **spec).decides()


@table(
    "restored",
    {
        "Killed back to Running": lambda: killed().waits("1m").asks(state="Running"),
        "restores raised": lambda: done().asks(restores=1),
    },
)
def test_a_restore_starts_again_with_the_pull_request_cleared(restored):
    story = restored()
    assert (story.state, story.pr) == ("not_started/restored", "none/cleared_on_restore")
    assert (story.effects, story.status.handled.epoch, story.conditions) == (
        ["StartAgentPod"],
        1,
        {"Reconciling"},
    )


def test_restores_raised_on_a_live_session_does_nothing_then_or_later():
    story = working(NO_FORGE).asks(restores=1)
    assert story.state == "working/task_in_progress"
    assert story.ends_turn("c1").decides().state == "done/turn_complete"


def test_a_session_that_is_still_killed_is_not_restored():
    assert killed().asks(restores=1).state == "terminated/manually_killed"


def test_only_a_read_from_after_the_restore_finds_the_pull_request_again():
    story = killed().waits("1m").asks(state="Running").restarts()
    assert (story.pr, story.effects) == ("none/cleared_on_restore", [])
    assert story.decision.watch == (story.session.branch, None)
    assert (story.reads(pull()).pr, story.state, story.effects) == ("open/in_progress", "idle/turn_ended", [])


def test_a_turn_that_a_kill_cut_off_is_continued():
    story = working().asks(state="Killed").asks(state="Running").restarts("active")
    assert (story.state, story.effects) == ("working/task_in_progress", [])


def test_a_restored_session_takes_a_new_turn_to_be_done_again():
    story = done().asks(restores=1).restarts().waits("1m")
    assert (story.state, story.effects) == ("idle/turn_ended", [])
    assert story.gets_message().takes_delivery().ends_turn("c2").state == "done/turn_complete"


def test_a_restore_forgets_crashes_and_blockers():
    story = working({"limits": {"relaunches": 0}}).is_blocked(Reason.PROVIDER_LIMIT).pod_dies().waits("2m")
    assert story.state == "terminated/agent_process_exited"
    assert (story.asks(restores=1).status.runtime.crashes, story.status.activity) == (0, None)


def test_a_restore_without_its_claim_starts_from_the_task_and_says_so():
    story = done().asks(restores=1).loses_volume()
    assert story.delivery.with_brief
    assert "conversation is gone" in story.takes_delivery().message


def test_a_restore_waits_if_its_branch_has_passed_to_another():
    story = killed().sees(branch_rival="team/other").asks(state="Running").reads(pull(number=8))
    assert (story.state, story.pr) == ("not_started/awaiting_branch", "none/cleared_on_restore")


def test_the_outcome_is_recorded_once_and_withdrawn_by_a_restore():
    story = proposed().asks(state="Killed")
    assert "RecordOutcome" not in story.annotated(outcome_of(story)).effects
    assert RecordOutcome(None) in story.asks(state="Running").decision.effects


def test_a_backup_that_drops_the_status_does_not_run_an_ended_session_again():
    story = from_backup(outcome_of(done()))
    assert (story.state, story.status.complete, story.effects) == ("done/turn_complete", True, [])
    assert story.asks(restores=1).state == "not_started/restored"


def test_a_backup_does_not_repeat_a_restore_that_was_served():
    ended = working(NO_FORGE, restores=2).ends_turn("c1")
    assert from_backup(outcome_of(ended), restores=2).state == "done/turn_complete"


@table(
    "story",
    {
        "copied from another session": lambda: from_backup(outcome_of(done()), prompt="Another task."),
        "mangled": lambda: from_backup({OUTCOME: "{"}),
    },
)
def test_an_outcome_is_ignored_if(story):
    assert story().effects == ["StartAgentPod"]
