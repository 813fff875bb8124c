"""Effects are desired state: each stays listed while it is wanted, and goes when it must not happen."""

from dataclasses import replace

from agentsession.domain.effects import MergePullRequest
from agentsession.domain.facts import ForgeRead
from agentsession.domain.states import Reason
from tests.decide.given import (
    FAILED,
    NO_FORGE,
    PASSED,
    REVIEW,
    merged,
    proposed,
    pull,
    span,
    spawning,
    table,
    working,
)

RED = pull(checks=(FAILED,))
APPROVED = pull(checks=(PASSED,), approved_commits=frozenset({"c1"}))
AUTO_MERGE = {"reactions": {"approved-and-green": {"action": "auto-merge"}}}
LARGER = {"workspace": {"size": "20Gi"}}

STOPS = {
    "killed": lambda s: s.asks(state="Killed"),
    "suspended": lambda s: s.asks(state="Suspended"),
    "without its project": lambda s: s.loses_project(),
}


def merging(**spec):
    return proposed(AUTO_MERGE, **spec).reads(APPROVED)


def opening():
    return working().ends_turn("c1")


def reacting():
    return proposed().reads(RED)


def answering():
    return proposed().reads(pull(feedback=(REVIEW,))).takes_delivery().ends_turn("c2")


def listed(story):
    return [type(each).__name__ for each in story.decision.effects]


@table(
    "story, then, effect",
    {
        "a reaction, when its read is old": (reacting, lambda s: s.waits("5s"), "Deliver"),
        "a reaction, while the forge fails": (reacting, lambda s: s.under(forge_problem="502"), "Deliver"),
        "a merge, when its read is old": (merging, lambda s: s.waits("5s"), "MergePullRequest"),
        "a merge, after a routine read": (
            merging,
            lambda s: s.sees(forge=ForgeRead(APPROVED, s.now, s.now, may_be_cached=True)),
            "MergePullRequest",
        ),
        "a merge, while the idle pod is in doubt": (merging, lambda s: s.link_drops(), "MergePullRequest"),
        "a new pull request, during the next turn": (
            opening,
            lambda s: s.gets_message().takes_delivery(),
            "OpenPullRequest",
        ),
        "a direct read of the pod, once the doubt is stored": (
            lambda: working().link_drops(),
            lambda s: s.decides(),
            "ReadPod",
        ),
        "a larger volume, in hibernation": (
            lambda: proposed().under(LARGER),
            lambda s: s.hibernates(),
            "GrowClaim",
        ),
    },
)
def test_an_effect_that_has_to_wait_stays_listed_but_may_not_start(story, then, effect):
    story = story()
    assert effect in story.effects
    assert (then(story).deferred, effect in story.effects) == ([effect], False)


def test_an_answer_stays_listed_while_a_restore_looks_for_its_pull_request():
    assert "PostNotice" in answering().asks(state="Killed").waits("1m").asks(state="Running").deferred


def test_a_volume_keeps_growing_while_a_relaunch_backs_off():
    assert working().under(LARGER).pod_dies().effects == ["GrowClaim"]


def test_a_claim_that_is_being_deleted_is_not_grown():
    story = working().under(LARGER)
    assert listed(story.sees(claim=replace(story.facts.claim, terminating=True))) == []


@table(
    "stopped",
    {
        "for hibernation": lambda: proposed().waits("10m").gets_message(),
        "for a suspension": lambda: working().asks(state="Suspended").asks(state="Running"),
        "for new settings": lambda: proposed().under(revision="2").gets_message().under(revision=""),
    },
)
def test_a_pod_that_the_operator_began_to_stop_is_never_taken_back(stopped):
    assert stopped().decides().effects == ["StopPod"]


@table("stop", STOPS)
@table(
    "story, effect",
    {
        "a pod": (spawning, "StartAgentPod"),
        "a message": (lambda: proposed().gets_message(), "Deliver"),
        "a reaction": (reacting, "Deliver"),
        "a new pull request": (opening, "OpenPullRequest"),
        "a merge": (merging, "MergePullRequest"),
        "a larger volume": (lambda: working().under(LARGER), "GrowClaim"),
    },
)
def test_a_stopped_session_no_longer_lists(story, effect, stop):
    story = story()
    assert effect in story.effects
    assert effect not in listed(stop(story))


@table("doubted", {"with a healthy pod": lambda s: s, "with a pod in doubt": lambda s: s.link_drops()})
@table(
    "change",
    {
        "the session is held": lambda s: s.asks(state="Held"),
        "a message waits": lambda s: s.gets_message(),
        "a comment waits": lambda s: s.reads(replace(APPROVED, feedback=(REVIEW,))),
        "the approval is withdrawn": lambda s: s.reads(replace(APPROVED, approved_commits=frozenset())),
        "a check fails": lambda s: s.reads(replace(APPROVED, checks=(FAILED,))),
        "auto-merge is switched off": lambda s: s.under({"reactions": {}}),
        "someone else merges": lambda s: s.reads(pull("merged")),
        "the pull request is closed": lambda s: s.reads(pull("closed")),
        "the agent is blocked": lambda s: s.is_blocked(Reason.AGENT_ERROR),
    },
)
def test_a_merge_is_no_longer_listed_when(change, doubted):
    assert "MergePullRequest" not in listed(doubted(change(merging())))


@table(
    "change",
    {
        "the session is held": lambda s: s.asks(state="Held"),
        "the checks pass": lambda s: s.reads(pull(checks=(PASSED,))),
        "the pull request is merged": lambda s: s.reads(pull("merged", checks=(FAILED,))),
        "the pull request is closed": lambda s: s.reads(pull("closed", checks=(FAILED,))),
        "the reaction is switched off": lambda s: s.under({"reactions": {"ci-failed": {"action": "none"}}}),
    },
)
def test_a_reaction_is_no_longer_listed_when(change):
    assert "Deliver" not in listed(change(reacting()))


@table(
    "change",
    {
        "the checks pass": lambda s: s.reads(pull(checks=(PASSED,))),
        "the pull request is merged": lambda s: s.reads(pull("merged")),
        "the pull request is closed": lambda s: s.reads(pull("closed")),
    },
)
def test_the_pod_for_a_reaction_is_no_longer_listed_when(change):
    story = proposed().hibernates().reads(RED)
    assert story.effects == ["StartAgentPod"]
    assert (change(story).effects, story.runtime) == ([], "exited/hibernated")


def test_an_outdated_pod_is_replaced_although_only_its_runner_knew_that_the_task_was_lost():
    story = working(NO_FORGE).ends_turn("c1").sees(pod=None).asks(restores=1)
    story.sees(link=None, claim=None).gets_pod().under(revision="2").reports()
    assert story.effects == ["StopPod"]
    assert story.sees(pod=None).effects == ["StartAgentPod"]


def test_a_refused_merge_is_not_tried_again_by_the_decision_that_ends_the_session():
    story = merging(doneWhen="Mergeable").sees(failures={MergePullRequest: "Squash is not allowed"})
    assert (story.state, "MergePullRequest" in listed(story)) == ("done/mergeable", False)


@table("state", {"a kill": "Killed", "a suspension": "Suspended"})
@table(
    "story, number",
    {
        "the first": (opening, 7),
        "a follow-up": (lambda: merged().gets_message().takes_delivery().ends_turn("c2"), 8),
    },
)
def test_a_pull_request_that_was_being_opened_is_still_found_after(story, number, state):
    story = story().asks(state=state).waits("1m59s")
    assert story.decision.watch == (story.session.branch, None)
    story.reads(pull(head=story.status.work.head, number=number, opened_for=story.session.identity))
    assert (story.status.pr.state, story.decision.watch) == ("open", (story.session.branch, number))


def test_a_killed_session_ignores_a_pull_request_that_a_later_session_opens_on_its_branch():
    story = opening().asks(state="Killed").reads(pull(opened_for="another-session"))
    assert story.status.pr.number is None


@table("state", {"a kill": "Killed", "a suspension": "Suspended"})
@table(
    "poll_every, almost, limit",
    {"by default": ("15s", "1m59s", "2m"), "with slow polls": ("5m", "9m59s", "10m")},
)
def test_the_search_for_a_cancelled_pull_request_ends(state, poll_every, almost, limit):
    story = opening().under({"timing": {"pollEvery": poll_every}}).asks(state=state)
    deadline = story.now + span(limit)
    assert (story.waits(almost).decision.requeue_at, story.decision.watch is None) == (deadline, False)
    assert story.waits("1s").decision.watch is None


def test_a_killed_session_with_no_commits_looks_for_no_pull_request():
    assert working().asks(state="Killed").decision.watch is None


@table(
    "change, linked",
    {
        "its own running pod": (lambda s: s, True),
        "one that does not answer": (lambda s: s.link_drops(), True),
        "one that is shutting down": (lambda s: s.pod_is(stopping=True), True),
        "not one without an address": (lambda s: s.pod_is(address=None), False),
        "not a dead one": (lambda s: s.pod_dies(), False),
        "not another session's": (lambda s: s.pod_is(serves="session-0"), False),
        "not one that the operator has stopped": (lambda s: s.asks(state="Suspended"), False),
        "not an ended session's": (lambda s: s.asks(state="Killed"), False),
    },
)
def test_the_operator_keeps_a_link_to(change, linked):
    story = change(working().pod_is(address="10.0.0.7"))
    assert story.decision.link_to == (story.facts.pod if linked else None)
