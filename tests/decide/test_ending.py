"""How a session ends: done, merged, cleaned up or killed."""

from dataclasses import replace

from agentsession.domain.effects import MergePullRequest
from agentsession.domain.facts import ForgeRead
from agentsession.domain.states import Reason
from tests.decide.given import FAILED, NO_FORGE, PASSED, killed, merged, proposed, pull, table, working

GREEN = pull(checks=(PASSED,))
APPROVED = replace(GREEN, approved_commits=frozenset({"c1"}))
AUTO_MERGE = {"reactions": {"approved-and-green": {"action": "auto-merge"}}}
READY = ["Pull request #7 is ready to merge"]


@table(
    "done_when, found, state, complete",
    {
        "TurnEnds, once it is opened": ("TurnEnds", pull(), "done/turn_complete", True),
        "TurnEnds, before it is opened": ("TurnEnds", None, "idle/turn_ended", False),
        "TurnEnds, closed": ("TurnEnds", pull("closed"), "idle/pr_closed", False),
        "Mergeable, green": ("Mergeable", GREEN, "done/mergeable", True),
        "Mergeable, merged already": ("Mergeable", pull("merged"), "done/mergeable", True),
        "Mergeable, checks running": ("Mergeable", pull(), "idle/turn_ended", False),
        "Mergeable, an older commit is green": (
            "Mergeable",
            replace(GREEN, head_sha="c0"),
            "idle/turn_ended",
            False,
        ),
        "Merged, green": ("Merged", GREEN, "idle/turn_ended", False),
        "Merged, merged": ("Merged", pull("merged"), "idle/merged_waiting_decision", True),
        "Merged is the default": (None, GREEN, "idle/turn_ended", False),
    },
)
def test_what_completes_a_session(done_when, found, state, complete):
    story = working(doneWhen=done_when).ends_turn("c1").reads(found)
    assert (story.state, story.status.complete) == (state, complete)


@table(
    "turn",
    {
        "cut off": lambda s: s.is_blocked(Reason.TURN_CUT_OFF),
        "stopped short with the agent ready": lambda s: s.reports("ready"),
        "not pushed yet": lambda s: s.ends_turn("c1", push="retrying"),
        "rejected by the remote": lambda s: s.ends_turn("c1", push="rejected"),
        "with work uncommitted": lambda s: s.ends_turn("c1", uncommitted="a.py"),
        "without changes": lambda s: s.ends_turn(),
        "with a message waiting": lambda s: s.gets_message().ends_turn("c1"),
        "while held": lambda s: s.asks(state="Held").ends_turn("c1"),
    },
)
def test_a_turn_is_never_done_when(turn):
    story = turn(working(NO_FORGE | {"reactions": {"agent-idle": {"action": "none"}}})).waits("1h")
    assert (story.status.ended, story.status.complete) == (False, False)


def test_a_turn_without_changes_is_done_under_allow_empty():
    story = working(allowEmpty=True).sees(others_unfinished=True).ends_turn().reads(None)
    assert (story.state, story.status.complete, story.told) == ("done/nothing_to_change", True, [])


def test_done_needs_a_read_from_after_the_turn():
    story = proposed(doneWhen="Mergeable").gets_message().takes_delivery().reads(GREEN).ends_turn()
    assert (story.state, story.decision.refresh) == ("idle/turn_ended", True)
    assert story.reads(pull(checks=(FAILED,))).state == "idle/turn_ended"


def test_a_merged_session_is_cleaned_up_a_day_after_its_last_message():
    story = merged().waits("5m").gets_message().takes_delivery().ends_turn()
    assert story.waits("23h59m").state == "idle/merged_waiting_decision"
    assert (story.waits("1m").state, story.conditions) == ("terminated/pr_merged", {"Ready", "Complete"})


def test_the_day_after_a_merge_counts_from_the_merge():
    story = proposed().reads(GREEN).waits("100h").reads(pull("merged"))
    assert story.waits("23h").state == "idle/merged_waiting_decision"


def test_a_merged_session_stays_complete_when_its_idle_pod_dies():
    story = merged().pod_dies()
    assert story.status.complete
    assert story.waits("2s").status.complete


def test_a_message_after_the_merge_makes_it_incomplete_until_the_turn_ends():
    story = merged().gets_message()
    assert not story.status.complete
    assert not story.takes_delivery().status.complete
    assert story.ends_turn().status.complete


@table(
    "story",
    {"no changes": lambda: working().ends_turn(), "closed": lambda: proposed().reads(pull("closed"))},
)
def test_a_session_left_idle_is_cleaned_up_only_on_a_fresh_read(story):
    story = story().waits("24h")
    assert (story.status.ended, story.decision.refresh) == (False, True)
    assert story.decision.watch is not None
    assert (story.reads_again().state, story.conditions) == ("terminated/auto_cleanup", {"Stalled"})


def test_a_pull_request_that_the_fresh_read_finds_stops_the_cleanup():
    assert not working().ends_turn().waits("24h").reads(pull()).waits("100h").status.ended


@table(
    "story",
    {
        "hibernated": lambda: proposed().hibernates(),
        "working": working,
        "waiting for an answer": lambda: working().asks_permission(),
        "in doubt": lambda: working().link_drops().ticks(3),
        "suspended": lambda: working().asks(state="Suspended"),
        "without its project": lambda: working().loses_project(),
    },
)
def test_a_kill_ends_any_session_and_tells_nobody(story):
    story = story()
    before = story.told
    story.asks(state="Killed")
    assert (story.state, story.runtime) == ("terminated/manually_killed", "exited/finished")
    assert (story.status.activity.state, story.status.detecting, story.told) == ("exited", None, before)
    assert ("StopPod" in story.effects) == (story.facts.pod is not None)


def test_an_ended_session_is_deleted_only_if_it_asks_to_be():
    assert "DeleteSession" not in killed().waits("1000h").effects
    story = killed(ttlAfterEnd="7d")
    assert "DeleteSession" not in story.waits("6d23h").effects
    assert story.decision.requeue_at == story.status.session.since + story.session.spec.ttl_after_end
    assert story.waits("1h").effects[-1] == "DeleteSession"


def test_the_longest_time_to_live_that_the_api_accepts_is_waited_out():
    assert "DeleteSession" not in killed(ttlAfterEnd="999999d" * 4).effects


def test_deletion_gives_notices_an_hour_to_arrive():
    story = working(NO_FORGE, ttlAfterEnd="0s").ends_turn("c1")
    assert "DeleteSession" not in story.waits("59m").effects
    assert "DeleteSession" in story.waits("1m").effects


def test_by_default_people_are_told_once_that_it_is_ready_and_nothing_is_merged():
    story = proposed().reads(APPROVED).waits("1m").reads_again()
    assert (story.effects, story.told) == ([], READY)


def test_auto_merge_names_the_approved_commit():
    story = proposed(AUTO_MERGE).reads(APPROVED)
    assert (story.decision.effects, story.told) == ((MergePullRequest(7, "c1"),), [])


@table(
    "history",
    {
        "with no approval": lambda s: s.reads(GREEN),
        "on an approval of an earlier commit": lambda s: s.reads(
            replace(GREEN, approved_commits=frozenset({"c0"}))
        ),
        "with no checks": lambda s: s.reads(replace(APPROVED, checks=())).waits("5m").reads_again(),
        "a draft": lambda s: s.reads(replace(APPROVED, draft=True)),
        "on a stale read": lambda s: s.reads(APPROVED).waits("1m"),
        "during a turn": lambda s: s.gets_message().takes_delivery().reads(APPROVED),
        "with a message waiting": lambda s: s.gets_message().reads(APPROVED),
        "ahead of a newer commit": lambda s: (
            s.gets_message().takes_delivery().ends_turn("c2").reads(APPROVED)
        ),
        "while held": lambda s: s.asks(state="Held").reads(APPROVED),
    },
)
def test_auto_merge_never_merges(history):
    story = working(AUTO_MERGE).ends_turn("c1").reads(pull(checks=()))
    assert "MergePullRequest" not in history(story).effects


def test_a_merge_that_the_forge_refuses_goes_to_a_person():
    story = proposed(AUTO_MERGE).reads(APPROVED).sees(failures={MergePullRequest: "Squash is not allowed"})
    assert story.told == READY
    assert "Squash is not allowed" in story.status.outbox[0].text


def test_a_mergeable_session_stays_for_its_auto_merge():
    story = proposed(AUTO_MERGE, doneWhen="Mergeable").reads(APPROVED)
    assert (story.status.ended, story.effects) == (False, ["MergePullRequest"])
    assert story.reads(pull("merged")).state == "done/mergeable"


def test_a_session_that_others_still_wait_for_outlives_its_time_to_live():
    story = killed(ttlAfterEnd="1h").sees(has_dependents=True).waits("2h")
    assert "DeleteSession" not in story.effects
    assert "DeleteSession" in story.sees(has_dependents=False).effects


def test_a_routine_read_is_not_enough_for_a_merge():
    story = proposed(AUTO_MERGE)
    story.sees(forge=ForgeRead(APPROVED, story.now, story.now, may_be_cached=True))
    assert (story.effects, story.decision.refresh) == ([], True)
    assert story.reads_again().effects == ["MergePullRequest"]
