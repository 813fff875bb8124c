"""The biggest obstacle between an open pull request and its merge. The first match wins."""

from agentsession.domain.forge import Check, CheckState
from tests.decide.given import FAILED, PASSED, PENDING, proposed, pull, table, working

GREEN = {"checks": (PASSED,)}
APPROVED = {"approved_commits": frozenset({"c1"})}


@table(
    "facts, reason",
    {
        "red outranks all": (
            {"checks": (FAILED,), "changes_requested": True, "conflicts": True},
            "ci_failing",
        ),
        "one red among others": ({"checks": (PASSED, PENDING, FAILED)}, "ci_failing"),
        "a review outranks a conflict": ({"changes_requested": True, "conflicts": True}, "changes_requested"),
        "a conflict outranks an approval": (GREEN | APPROVED | {"conflicts": True}, "merge_conflicts"),
        "green and approved": (GREEN | APPROVED, "merge_ready"),
        "green where no review is asked for": (GREEN, "merge_ready"),
        "approved while checks run": (APPROVED, "approved"),
        "approved but blocked by the forge": (GREEN | APPROVED | {"merge_blocked": True}, "approved"),
        "an approved draft": (GREEN | APPROVED | {"draft": True}, "approved"),
        "green but a review is to come": (GREEN | {"review_required": True}, "review_pending"),
        "a green draft": (GREEN | {"draft": True}, "in_progress"),
        "one check cancelled or running": ({"checks": (PASSED, PENDING)}, "in_progress"),
        "a required check is missing": (GREEN | {"required_check_missing": True}, "in_progress"),
        "conflicts are not worked out yet": (GREEN | {"conflicts": None}, "in_progress"),
    },
)
def test_the_ladder(facts, reason):
    assert proposed().reads(pull(**facts)).pr == f"open/{reason}"


@table(
    "earlier, facts, after, reason",
    {
        "pending during the grace": ((), {}, "1m59s", "in_progress"),
        "no obstacle after it": ((), {}, "2m", "merge_ready"),
        "pending while a required one is missing": (
            (),
            {"required_check_missing": True},
            "1h",
            "in_progress",
        ),
        "pending if an earlier head had checks": ((PASSED,), {}, "1h", "in_progress"),
    },
)
def test_a_head_with_no_checks_at_all(earlier, facts, after, reason):
    story = working().ends_turn("c1").reads(pull(checks=earlier)).waits("5m")
    assert story.reads(pull(head="c2", checks=(), **facts)).waits(after).pr == f"open/{reason}"


@table(
    "conflicted, head, reason",
    {
        "ready stays ready": (False, "c1", "merge_ready"),
        "a conflict stays one": (True, "c1", "merge_conflicts"),
        "a new head starts afresh": (False, "c2", "in_progress"),
    },
)
def test_while_the_forge_works_conflicts_out_again(conflicted, head, reason):
    story = proposed().reads(pull(conflicts=conflicted, **GREEN))
    assert story.reads(pull(head=head, conflicts=None, **GREEN)).pr == f"open/{reason}"


def test_the_status_shows_twenty_checks_with_the_failed_first():
    many = tuple(Check(f"a{number}", CheckState.PASSED) for number in range(50))
    shown = proposed().reads(pull(checks=(*many, PENDING, FAILED))).status.pr.checks
    assert [line.state for line in shown] == ["failed", "pending", *["passed"] * 18]
