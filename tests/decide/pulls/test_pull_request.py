"""Which pull request is the session's, when one is opened, and what its end means."""

from dataclasses import replace

from agentsession.domain.effects import OpenPullRequest, SendGuidance, StartAgentPod
from agentsession.domain.facts import Claim
from agentsession.domain.protocol.conversation import Work
from agentsession.domain.protocol.link import Guidance
from agentsession.domain.states import Reason
from tests.decide.given import (
    FAILED,
    NO_FORGE,
    PASSED,
    PENDING,
    killed,
    merged,
    message,
    new,
    proposed,
    pull,
    spawning,
    table,
    working,
)

DEVELOP = {
    "repository": {"url": "https://github.com/acme/shop", "secretName": "git", "baseBranch": "develop"}
}


@table(
    "settings, spec, base",
    {
        "the default branch": ({}, {}, "main"),
        "the project's base": (DEVELOP, {}, "develop"),
        "the session's own": (DEVELOP, {"baseBranch": "release"}, "release"),
    },
)
def test_a_pushed_turn_opens_a_pull_request_against(settings, spec, base):
    assert working(settings, **spec).ends_turn("c1").decision.effects == (OpenPullRequest(base),)


@table(
    "story",
    {
        "with no commit": lambda: working().ends_turn(),
        "during a turn": lambda: working().reports("active", work=Work(head="c1", commits=1)),
        "before the push": lambda: working().ends_turn("c1", push="retrying"),
        "with no forge": lambda: working(NO_FORGE).ends_turn("c1"),
        "before the forge has been asked": lambda: working().sees(forge=None).ends_turn("c1"),
        "before the base is known": lambda: working().under(default_branch=None).ends_turn("c1"),
        "when there is one": lambda: proposed().gets_message().takes_delivery().ends_turn("c2"),
    },
)
def test_no_pull_request_is_opened(story):
    assert "OpenPullRequest" not in story().effects


def test_a_failure_to_open_is_shown_and_tried_again_and_needs_a_person_if_it_lasts():
    story = working().ends_turn("c1").sees(failures={OpenPullRequest: "403"}).waits("29m")
    assert (story.state, story.told) == ("idle/pr_not_opened", [])
    story.waits("1m").sees(failures={}).waits("48h").sees(pod=None)  # A new operator knows of no failure yet.
    assert (story.state, story.effects, len(story.told)) == ("stuck/pr_not_opened", ["OpenPullRequest"], 1)
    assert story.message.endswith("403")
    assert story.reads(pull()).state == "idle/turn_ended"


@table(
    "story, number",
    {
        "by its branch once there are commits": (lambda: working().sees(forge=None).ends_turn("c1"), None),
        "by its number once that is known": (proposed, 7),
        "while closed, since it may be reopened": (lambda: proposed().reads(pull("closed")), 7),
        "after the session has ended": (killed, 7),
    },
)
def test_the_pull_request_is_watched(story, number):
    story = story()
    assert story.decision.watch == (story.session.branch, number)


@table(
    "story",
    {
        "during the first turn": lambda: working().sees(forge=None),
        "once merged": merged,
        "once closed, for an ended session": lambda: killed().reads(pull("closed")),
    },
)
def test_the_pull_request_is_not_watched(story):
    assert story().decision.watch is None


@table(
    "event",
    {
        "a failing forge": lambda s: s.under(forge_problem="502"),
        "no read since the operator started": lambda s: s.sees(forge=None),
        "a late read from before it was opened": lambda s: s.reads(None),
        "an earlier pull request on the branch": lambda s: s.reads(pull("closed", number=3)),
    },
)
def test_the_status_is_unchanged_by(event):
    story = proposed()
    before = story.status
    assert event(story).status == before


def test_an_open_pull_request_writes_only_its_own_axis():
    story = proposed().gets_message().takes_delivery()
    before = story.status.session
    assert (story.reads(pull(checks=(FAILED,))).status.session, story.pr) == (before, "open/ci_failing")


@table(
    "history, state",
    {
        "two hours unchanged": (lambda s: s.waits("2h"), "stuck/pr_stalled"),
        "a little less": (lambda s: s.waits("1h59m"), "idle/turn_ended"),
        "a draft": (lambda s: s.reads(pull(draft=True)).waits("3h"), "idle/turn_ended"),
        "awaiting a review": (lambda s: s.reads(pull(review_required=True)).waits("3h"), "idle/turn_ended"),
        "a check has moved since": (
            lambda s: s.waits("1h").reads(pull(checks=(PENDING, PASSED))).waits("90m"),
            "idle/turn_ended",
        ),
        "the agent has worked since": (
            lambda s: s.waits("5m").gets_message().takes_delivery().ends_turn().waits("1h59m"),
            "idle/turn_ended",
        ),
        "the forge is failing": (lambda s: s.under(forge_problem="502").waits("3h"), "idle/turn_ended"),
        "the forge fails later": (lambda s: s.waits("2h").under(forge_problem="502"), "stuck/pr_stalled"),
        "it moves at last": (lambda s: s.waits("2h").reads(pull(checks=(PASSED,))), "idle/turn_ended"),
    },
)
def test_a_pull_request_that_stays_in_progress(history, state):
    assert history(proposed()).state == state


@table("end, reason", {"a merge": ("merged", "merged_waiting_decision"), "a close": ("closed", "pr_closed")})
def test_a_merge_or_a_close_makes_the_session_idle_once_the_turn_has_finished(end, reason):
    story = proposed().gets_message().takes_delivery().reads(pull(end))
    assert (story.state, story.conditions, story.told) == ("working/task_in_progress", {"Ready"}, [])
    assert story.ends_turn().state == f"idle/{reason}"


def test_a_close_notifies_once_and_a_reopening_is_followed():
    story = proposed().reads(pull("closed")).waits("1m").reads_again()
    assert (story.pr, story.told) == (
        "closed/closed_unmerged",
        ["Pull request #7 was closed without a merge"],
    )
    assert (story.reads(pull()).state, story.pr) == ("idle/turn_ended", "open/in_progress")


def test_commits_after_a_close_open_a_new_one_only_if_someone_asked_for_more():
    story = proposed().gets_message().takes_delivery().reads(pull("closed")).ends_turn("c2")
    assert (story.state, story.effects) == ("idle/pr_closed", [])
    assert story.gets_message("m2").takes_delivery().ends_turn("c3").effects == ["OpenPullRequest"]


def test_commits_after_a_merge_leave_the_merged_head_behind_and_open_a_new_one():
    story = proposed().gets_message().takes_delivery().reads(pull("merged")).ends_turn("c2")
    assert (story.effects, story.conditions) == (["SendGuidance"], {"Ready"})
    story.reports(guidance=Guidance(merged_head="c1")).gets_message("m2")
    assert story.effects == []
    assert "OpenPullRequest" in story.reports(work=Work(head="c3", commits=1, merged_head="c1")).effects
    assert (story.reads(pull(head="c3", number=8)).status.pr.number, story.pr) == (8, "open/in_progress")


def test_a_hibernated_session_wakes_for_commits_that_its_merge_left_out():
    story = proposed().gets_message().takes_delivery().ends_turn("c2").hibernates().reads(pull("merged"))
    assert story.effect(StartAgentPod).guidance == Guidance(merged_head="c1", background_grace=600)


def test_a_merge_of_everything_wakes_nobody():
    story = proposed().hibernates().reads(pull("merged"))
    assert (story.state, story.effects) == ("idle/merged_waiting_decision", [])


@table(
    "found, state",
    {
        "open": (pull(), "idle/turn_ended"),
        "merged": (pull("merged"), "idle/merged_waiting_decision"),
        "closed": (pull("closed"), "idle/pr_closed"),
    },
)
def test_the_same_manifest_applied_again_finds_its_pull_request_and_runs_no_agent(found, state):
    story = new().reads(found)
    assert (story.state, story.status.pr.number, story.effects, story.told) == (state, 7, [], [])


def test_a_manifest_that_has_run_sends_only_its_new_messages():
    story = new(messages=[message()]).reads(pull("merged"))
    assert story.effects == []
    assert story.gets_message("m2").effects == ["StartAgentPod"]


def test_a_kept_claim_gets_a_pod_but_the_task_is_not_repeated():
    story = new().sees(claim=Claim("fix", "claim-1", size=2**40)).reads(pull())
    assert story.effects == ["StartAgentPod"]
    assert (story.gets_pod().reports().state, story.effects) == ("idle/turn_ended", [])


@table("end", {"merged": "merged", "closed": "closed"})
def test_a_finished_pull_request_on_a_named_branch_does_not_count_as_the_task(end):
    story = new(branch="agent/nightly").reads(pull(end, head="old")).gets_pod()
    story.reports(work=Work(head="old", commits=2))
    assert (story.pr, story.delivery is not None) == ("none/not_created", True)


@table("signed, pr", {"its own": (True, "merged/merged"), "another's": (False, "none/not_created")})
def test_a_merged_pull_request_on_a_named_branch_counts_only_if_the_session_opened_it(signed, pr):
    story = working(branch="agent/nightly").ends_turn("c1")
    assert story.reads(pull("merged", opened_for=story.session.identity if signed else "other")).pr == pr


def test_the_task_is_not_sent_if_a_pull_request_is_found_while_the_pod_starts():
    story = spawning().gets_pod().reports(starting=Reason.CLONING).reads(pull())
    assert story.reports().delivery is None


def test_an_ended_session_keeps_its_pull_requests_status_current():
    story = killed().reads(pull(checks=(FAILED,)))
    assert (story.state, story.pr, story.sending) == ("terminated/manually_killed", "open/ci_failing", [])
    assert story.reads(pull("merged")).pr == "merged/merged"


def test_an_ended_session_that_pushed_nothing_ignores_a_later_sessions_pull_request():
    assert working().asks(state="Killed").reads(pull()).pr == "none/not_created"


@table(
    "found",
    {
        "it was deleted": None,
        "the project names another repository": replace(pull("merged"), url="https://other.example/1"),
    },
)
def test_a_pull_request_that_has_vanished_counts_as_closed(found):
    story = proposed()
    story.reads(found, asked_for=story.status.pr.number).waits("1m")
    assert (story.pr, story.state) == ("closed/closed_unmerged", "idle/pr_closed")


def test_the_same_manifest_without_its_volume_repeats_no_message_and_says_so():
    story = new(messages=[message("m1")]).reads(pull())
    assert (story.status.delivered.messages, story.effects) == (("m1",), [])
    assert "MessagesSkipped" in story.reasons


def emptied(**spec):
    """The pull request was ready to merge. Then the agent reverted its commit."""
    story = proposed(**spec).reads(pull(checks=(PASSED,))).gets_message().takes_delivery()
    return story.ends_turn("c2", commits=0)


def test_a_pull_request_that_the_agent_has_emptied_is_never_ready_to_merge():
    story = emptied()
    told = story.told
    story.reads(pull(head="c2", checks=(PASSED,)))
    assert (story.state, story.pr) == ("idle/no_changes", "open/no_changes")
    assert story.told == [*told, "The agent stopped without making a change"]


def test_an_emptied_pull_request_is_not_done_on_what_the_forge_said_of_its_earlier_head():
    story = proposed(doneWhen="Mergeable").gets_message().takes_delivery().ends_turn("c2", commits=0)
    assert story.reads(pull(checks=(PASSED,))).state == "idle/turn_ended"


def test_an_emptied_pull_request_is_done_if_that_is_allowed():
    assert emptied(allowEmpty=True).reads(pull(head="c2")).state == "done/nothing_to_change"


def test_a_merge_that_the_runner_saw_first_is_not_taken_for_an_empty_pull_request():
    story = proposed().gets_message().takes_delivery().ends_turn(commits=0)
    assert (story.state, story.told) == ("idle/turn_ended", [])
    assert story.reads(pull("merged")).pr == "merged/merged"


def test_the_runner_and_a_follow_up_get_the_base_that_the_forge_has_now():
    story = proposed().reports(guidance=Guidance(background_grace=600)).reads(pull(base_branch="release"))
    assert story.effect(SendGuidance).guidance.base_branch == "release"
    story.reads(pull("merged", base_branch="release"))
    story.reports(guidance=story.effect(SendGuidance).guidance, work=Work(head="squashed", merged_head="c1"))
    story.gets_message().takes_delivery().ends_turn("c2")
    assert OpenPullRequest("release") in story.decision.effects


def test_a_pod_from_before_an_upgrade_gets_messages_although_it_knows_of_no_base():
    story = proposed().reports(guidance=Guidance()).reads(pull(base_branch="main"))
    assert story.gets_message().effects == ["Deliver"]


def test_a_closed_pull_request_does_not_hide_commits_that_are_not_pushed():
    story = proposed().gets_message().takes_delivery().reads(pull("closed")).ends_turn("c2", push="rejected")
    assert (story.state, "latest commits are not pushed" in story.message) == ("idle/pr_closed", True)
