"""Slots, branches and the daily budget: who may run, and who waits."""

from agentsession.decide.admission import Want, admits, branch_want, slot_want, ticket
from tests.decide.given import (
    NO_FORGE,
    START,
    Story,
    killed,
    new,
    proposed,
    pull,
    session,
    span,
    spawning,
    table,
    working,
)

ANY_BRANCH = {"url": "https://github.com/acme/shop", "secretName": "git", "allowedBranches": ["*"]}

WAITS = {
    "a slot": (lambda s: s.sees(slot_free=False), "queued", "20 slots"),
    "its branch": (lambda s: s.sees(branch_rival="team/other"), "awaiting_branch", "team/other"),
    "tomorrow's budget": (lambda s: s.under(budget_spent=True), "daily_budget_spent", "500 USD"),
}


def place(name, age, status=None):
    candidate = session(name, {"creationTimestamp": START - span(age)})
    return ticket(candidate, status or candidate.status)


@table(
    "places, holders, admitted",
    {
        "none": (0, 0, []),
        "a wake goes first": (1, 0, ["waking"]),
        "then the oldest": (2, 0, ["waking", "old"]),
        "then by name": (3, 0, ["waking", "old", "a"]),
        "holders take places": (3, 2, ["waking"]),
        "a lowered limit admits nobody": (1, 2, []),
    },
)
def test_who_is_admitted(places, holders, admitted):
    line = sorted(
        [place("b", "1m"), place("a", "1m"), place("old", "1h"), place("waking", "1s", proposed().status)]
    )
    held = [place(f"holder-{number}", "1s").key for number in range(holders)]
    assert [each.key.name for each in line if admits(each, held, line, places)] == admitted


def test_a_holder_keeps_its_place_when_the_limit_is_lowered():
    holder = place("fix", "1s")
    assert admits(holder, [holder.key], [], 0)


@table(
    "story, slot, branch",
    {
        "starting": (spawning, Want.HOLDS, Want.HOLDS),
        "queued": (lambda: Story().sees(slot_free=False), Want.WAITS, Want.HOLDS),
        "awaiting its branch": (lambda: Story().sees(branch_rival="other"), Want.NOTHING, Want.WAITS),
        "awaiting a dependency": (lambda: new(dependsOn=["schema"]), Want.NOTHING, Want.NOTHING),
        "shutting down": (lambda: proposed().waits("10m"), Want.HOLDS, Want.HOLDS),
        "hibernated": (lambda: proposed().hibernates(), Want.NOTHING, Want.HOLDS),
        "ended": (killed, Want.NOTHING, Want.NOTHING),
    },
)
def test_what_a_session_holds_or_waits_for(story, slot, branch):
    story = story()
    assert slot_want(story.status, has_pod=story.facts.pod is not None) == slot
    assert branch_want(story.status) == branch


@table("wait, reason, text", WAITS)
def test_a_session_that_waits_says_so_and_no_clock_runs(wait, reason, text):
    story = wait(Story()).reads(None).waits("100h")
    assert (story.state, story.effects, story.told) == (f"not_started/{reason}", [], [])
    assert text in story.message
    story.sees(slot_free=True, branch_rival=None).under(budget_spent=False).waits("9m")
    assert (story.state, story.effects) == ("not_started/spawn_requested", ["StartAgentPod"])


def test_a_wake_needs_a_slot_too():
    assert proposed().hibernates().sees(slot_free=False).gets_message().state == "not_started/queued"


def test_a_spent_budget_lets_the_turn_finish_and_starts_no_other():
    story = working().under(budget_spent=True).gets_message()
    assert (story.state, story.effects) == ("working/task_in_progress", [])
    story.ends_turn("c1").reads(pull())
    assert (story.state, story.effects, story.delivery) == (
        "not_started/daily_budget_spent",
        ["StopPod"],
        None,
    )


def test_a_budget_spent_while_the_pod_starts_starts_no_turn():
    story = spawning().gets_pod().under(budget_spent=True).reports()
    assert (story.state, story.delivery) == ("not_started/daily_budget_spent", None)


def test_a_spent_budget_does_not_keep_a_person_out():
    assert proposed().hibernates().under(budget_spent=True).asks(state="Held").effects == ["StartAgentPod"]


@table(
    "settings, spec, default, text",
    {
        "outside allowedBranches": ({}, {"branch": "feature/x"}, "main", "allowedBranches (agent/*)"),
        "in another letter case": ({}, {"branch": "Agent/x"}, "main", "allowedBranches"),
        "the default branch": ({"repository": ANY_BRANCH}, {"branch": "trunk"}, "trunk", "base branch"),
        "a usual default, with no forge": (
            {"repository": ANY_BRANCH},
            {"branch": "master"},
            None,
            "base branch",
        ),
        "the session's base": ({}, {"branch": "agent/x", "baseBranch": "agent/x"}, "main", "base branch"),
        "the project's base": (
            {"repository": ANY_BRANCH | {"baseBranch": "develop"}},
            {"branch": "develop", "baseBranch": "release"},
            "main",
            "base branch",
        ),
    },
)
def test_a_branch_is_refused_before_a_pod_exists(settings, spec, default, text):
    story = Story(settings, **spec).under(default_branch=default).reads(None)
    assert (story.state, story.effects) == ("stuck/branch_refused", [])
    assert text in story.message


@table("done_when", {"Merged": "Merged", "Mergeable": "Mergeable"})
def test_without_a_forge_only_turn_ends_will_do(done_when):
    story = new(NO_FORGE, doneWhen=done_when)
    assert (story.state, story.effects) == ("stuck/forge_required", [])
    assert story.asks(doneWhen="TurnEnds").effects == ["StartAgentPod"]
