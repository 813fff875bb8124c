"""What goes back to the agent, within which budget, and when a person is told instead."""

from dataclasses import replace

from agentsession.domain.effects import Deliver
from agentsession.domain.forge import MAX_COMMENT, Feedback
from agentsession.domain.states import Reason
from tests.decide.given import (
    BOT_COMMENT,
    FAILED,
    PASSED,
    REQUEST,
    REVIEW,
    merged,
    proposed,
    pull,
    table,
    working,
)

RED = pull(checks=(FAILED,))
REVIEWED = pull(feedback=(REVIEW,), changes_requested=True)
CONFLICTING = pull(conflicts=True)
REMARK = Feedback("comment-2", "reviewer", "And rename it.")
CI_ESCALATED = ["The agent could not fix a problem (ci-failed)"]

TRIGGERS = {
    "failed checks": (RED, "ci-failed", "fixing_ci"),
    "a review": (REVIEWED, "changes-requested", "resolving_review"),
    "a comment that blocks nothing": (pull(feedback=(REMARK,)), "changes-requested", "resolving_review"),
    "a bot's comment": (pull(feedback=(BOT_COMMENT,)), "bot-comments", "resolving_review"),
    "a conflict": (CONFLICTING, "merge-conflicts", "resolving_conflicts"),
}


def attempts(story, name="ci-failed"):
    return story.status.reactions[name].attempts


def fails_again(story, head):
    """The agent pushes a fix, whose checks run and fail."""
    return story.takes_delivery().ends_turn(head).reads(pull(head=head)).reads(replace(RED, head_sha=head))


def escalated():
    return fails_again(fails_again(proposed().reads(RED), "c2"), "c3")


def answers(story):
    return [notice.text for notice in story.status.outbox if notice.to == "pull-request"]


@table("found, name, reason", TRIGGERS)
def test_a_trigger_is_sent_once_and_counted_when_acknowledged(found, name, reason):
    story = proposed().reads(found).sees(failures={Deliver: "no acknowledgement"})
    assert (story.sending, attempts(story, name)) == ([name], 0)
    story.sees(failures={}).takes_delivery().reads_again()
    assert (story.state, story.sending, attempts(story, name)) == (f"working/{reason}", [], 1)
    assert story.told == []


@table("found, name, reason", TRIGGERS)
def test_a_trigger_wakes_the_same_conversation(found, name, reason):
    story = proposed().hibernates().reads(found)
    assert (story.state, story.effects) == ("not_started/waking", ["StartAgentPod"])
    assert (story.restarts().sending, story.delivery.with_brief) == ([name], False)
    assert story.takes_delivery().state == f"working/{reason}"


@table("found, name, reason", TRIGGERS)
def test_a_project_can_have_people_told_instead_or_nothing_done(found, name, reason):
    for action, notices in (("notify", 1), ("none", 0)):
        story = proposed({"reactions": {name: {"action": action}}}).reads(found).waits("1m").reads_again()
        assert (story.sending, len(story.told)) == ([], notices)


def test_all_pending_reactions_go_in_one_message():
    story = proposed().reads(pull(checks=(FAILED,), conflicts=True, feedback=(REVIEW, BOT_COMMENT)))
    assert {*story.sending} == {"ci-failed", "changes-requested", "bot-comments", "merge-conflicts"}
    assert story.delivery.feedback == (REVIEW, BOT_COMMENT)


def test_a_review_reaches_the_agent_while_the_checks_stay_red():
    story = escalated().reads(replace(RED, head_sha="c3", feedback=(REVIEW,), changes_requested=True))
    assert (story.pr, story.sending) == ("open/ci_failing", ["changes-requested"])


def test_a_message_is_composed_only_from_a_fresh_read():
    story = proposed().gets_message().takes_delivery().reads(RED).ends_turn()
    assert (story.sending, story.decision.refresh) == ([], True)
    assert story.reads(pull(checks=(PASSED,))).sending == []


def test_a_pending_reaction_survives_a_restart_and_waits_for_a_failing_forge():
    story = proposed().reads(RED).sees(forge=None)
    assert story.decision.refresh
    assert story.under(forge_problem="502").reads(RED).sending == []
    assert story.under(forge_problem=None).sending == ["ci-failed"]


def test_a_cancelled_check_costs_nothing():
    story = proposed().reads(pull(checks=(PASSED, replace(FAILED, name="lint", state="pending"))))
    assert (story.sending, story.status.reactions) == ([], {})


def test_red_pending_red_spends_one_budget_and_then_a_person_is_told_once():
    story = escalated().waits("1h").reads_again()
    assert (story.sending, attempts(story), story.told) == ([], 2, CI_ESCALATED)


def test_a_turn_with_no_commit_is_followed_by_the_next_attempt():
    story = proposed().reads(RED).takes_delivery().ends_turn().reads_again()
    assert (story.sending, story.takes_delivery().told) == (["ci-failed"], [])
    assert (story.ends_turn().reads_again().sending, story.told) == ([], CI_ESCALATED)


def test_a_project_can_change_the_budget():
    story = fails_again(proposed({"reactions": {"ci-failed": {"attempts": 1}}}).reads(RED), "c2")
    assert (story.sending, story.told) == ([], CI_ESCALATED)


def test_a_failure_of_the_commit_before_the_fix_is_not_sent_again():
    story = proposed().reads(RED).takes_delivery().ends_turn("c2")
    assert story.decision.refresh
    assert (story.reads(RED).sending, story.decision.refresh) == ([], False)
    assert story.waits("5s").decision.refresh


@table(
    "event, sending",
    {
        "checks that pass": (lambda s: s.reads(pull(head="c3", checks=(PASSED,))), ["ci-failed"]),
        "a person's message": (lambda s: s.gets_message().takes_delivery().ends_turn(), ["ci-failed"]),
        "a restore": (lambda s: s.asks(state="Killed").asks(state="Running").restarts(), ["ci-failed"]),
        "not checks that run": (lambda s: s.reads(pull(head="c3")), []),
        "not checks that vanish": (lambda s: s.reads(pull(head="c3", checks=())).waits("5m"), []),
        "not a suspension": (lambda s: s.asks(state="Suspended").sees(pod=None).asks(state="Running"), []),
    },
)
def test_what_resets_the_ci_budget(event, sending):
    assert event(escalated()).reads(replace(RED, head_sha="c3")).sending == sending


def test_a_turn_that_the_provider_refused_costs_nothing_and_resumes():
    story = proposed().reads(RED).takes_delivery().is_blocked(Reason.PROVIDER_LIMIT, "Resets in 30m")
    story.waits("30m").reads_again()
    assert (story.state, story.message, story.effects) == ("stuck/provider_limit", "Resets in 30m", [])
    story.reports("active").is_blocked(Reason.PROVIDER_LIMIT).reports("active")
    assert (story.state, attempts(story), story.status.runtime.crashes) == ("working/fixing_ci", 1, 0)
    assert len(story.told) == 1


def test_a_conflict_waits_for_an_agent_that_waits_for_a_person():
    story = proposed().gets_message().takes_delivery().asks_permission().reads(CONFLICTING)
    assert (story.state, story.pr) == ("needs_input/permission_requested", "open/merge_conflicts")
    assert story.sending == []
    story.gets_message("m2", request=REQUEST.id, answer="allow").takes_delivery().ends_turn()
    assert story.reads_again().sending == ["merge-conflicts"]


@table(
    "found, almost",
    {
        "a review": (REVIEWED, "29m59s"),
        "a bot's comment": (pull(feedback=(BOT_COMMENT,)), "29m59s"),
        "a conflict": (CONFLICTING, "14m59s"),
    },
)
def test_a_problem_that_the_agent_has_had_too_long_is_escalated_once(found, almost):
    story = proposed({"timing": {"stallAfter": "9h"}}).reads(found).takes_delivery()
    assert story.waits(almost).told == []
    assert story.waits("1s").reasons.count("Escalated") == 1
    assert len(story.waits("2h").told) == 1


@table(
    "pause, resume",
    {
        "the forge fails": (lambda s: s.under(forge_problem="502"), lambda s: s.under(forge_problem=None)),
        "the session is held": (lambda s: s.asks(state="Held"), lambda s: s.asks(state="Running")),
        "the provider refuses": (
            lambda s: s.is_blocked(Reason.PROVIDER_LIMIT),
            lambda s: s.reports("active"),
        ),
    },
)
def test_the_escalation_clock_waits_while(pause, resume):
    story = proposed().reads(CONFLICTING).takes_delivery().waits("10m")
    resume(pause(story).waits("1h"))
    assert "Escalated" not in story.waits("4m59s").reasons
    assert "Escalated" in story.waits("1s").reasons


def test_no_clock_runs_while_a_fix_waits_for_the_reviewer():
    story = (
        proposed().reads(REVIEWED).takes_delivery().ends_turn("c2").reads(replace(REVIEWED, head_sha="c2"))
    )
    assert (story.waits("48h").told, story.sending, story.state) == ([], [], "idle/turn_ended")


def test_a_review_that_got_no_commit_is_escalated_and_a_new_comment_is_still_sent():
    story = proposed().reads(REVIEWED).takes_delivery().ends_turn().hibernates().waits("20m")
    assert story.told == ["The agent could not fix a problem (changes-requested)"]
    story.reads(replace(REVIEWED, feedback=(REVIEW, REMARK))).restarts()
    assert story.delivery.feedback == (REMARK,)


def test_an_answered_thread_that_stays_open_is_no_new_occasion():
    story = proposed().reads(pull(feedback=(BOT_COMMENT,))).takes_delivery().ends_turn().reads_again()
    assert (story.sending, story.waits("1h").told) == ([], [])


def test_a_blocking_review_with_no_text_and_only_resolved_comments_is_still_sent():
    feedback = (replace(REVIEW, body=""), replace(REMARK, resolved=True))
    assert proposed().reads(replace(REVIEWED, feedback=feedback)).delivery.feedback == feedback


def test_500_short_comments_take_one_turn():
    crowd = tuple(replace(REMARK, id=str(number)) for number in range(500))
    assert proposed().reads(pull(feedback=crowd)).delivery.feedback == crowd


def test_a_flood_of_comments_is_sent_in_parts_and_none_is_lost():
    flood = tuple(replace(REMARK, id=str(number), body="x" * MAX_COMMENT) for number in range(10))
    story = proposed().reads(pull(feedback=flood))
    assert story.delivery.feedback == flood[:7]
    assert story.takes_delivery().ends_turn().reads_again().delivery.feedback == flood[7:]


@table(
    "turn, posted",
    {
        "a review": (lambda s: s.reads(REVIEWED).takes_delivery(), ["Fixed."]),
        "a review, with a permission asked on the way": (
            lambda s: (
                s.reads(REVIEWED)
                .takes_delivery()
                .asks_permission()
                .gets_message(request=REQUEST.id, answer="allow")
                .takes_delivery()
            ),
            ["Fixed."],
        ),
        "not failed checks": (lambda s: s.reads(RED).takes_delivery(), []),
        "not a message": (lambda s: s.gets_message().takes_delivery(), []),
    },
)
def test_the_agents_last_message_is_posted_after(turn, posted):
    assert answers(turn(proposed()).ends_turn("c2").waits("1m")) == posted


@table(
    "work",
    {"uncommitted": {"uncommitted": "a.py"}, "unpushable": {"push": "rejected", "push_error": "Too large"}},
)
def test_unsaved_work_is_sent_back_twice_and_then_a_person_is_told(work):
    story = working()
    for _ in range(2):
        assert story.ends_turn(**work).sending == ["agent-idle"]
        story.takes_delivery()
    assert (story.ends_turn(**work).sending, len(story.told)) == ([], 1)


def test_a_turn_without_changes_sends_people_the_agents_last_message():
    story = working().ends_turn().waits("1h")
    assert (story.state, story.told) == ("idle/no_changes", ["The agent stopped without making a change"])
    assert "Fixed." in story.status.outbox[0].text


def test_uncommitted_work_after_a_merge_is_sent_back_only_after_a_follow_up():
    story = merged()
    assert story.reports(work=story.status.work.replace(uncommitted="notes.txt")).sending == []
    story.gets_message().takes_delivery().ends_turn(uncommitted="a.py")
    assert (story.state, story.sending) == ("idle/unsaved_work", ["agent-idle"])


def test_automatic_turns_run_out_and_a_message_resets_them():
    story = fails_again(proposed({"limits": {"automaticTurns": 1}}).reads(RED), "c2")
    assert (story.state, story.sending) == ("stuck/limit_reached", [])
    assert story.told == ["The agent is stuck (limit_reached)"]
    assert story.gets_message().takes_delivery().ends_turn().reads_again().sending == ["ci-failed"]


def test_an_escalation_keeps_its_title_and_its_detail_apart():
    story = escalated()
    (notice,) = story.status.outbox
    (event,) = (each for each in story.events if each.reason == "Escalated")
    assert notice.title == "team/fix: The agent could not fix a problem (ci-failed)"
    assert notice.text.splitlines()[0] == "Checks fail: test"
    assert event.note == "The agent could not fix a problem (ci-failed): Checks fail: test"
