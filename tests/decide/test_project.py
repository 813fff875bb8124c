"""A project's own status."""

from decimal import Decimal

from agentsession.decide.project.status import Health, project_status
from agentsession.domain.facts import Policy
from agentsession.domain.resources.project import ProjectStatus
from tests.decide.given import NO_FORGE, START, project, span, table

UNSEEN, HEALTHY = ProjectStatus(), Health()


def status(health=HEALTHY, settings=None, before=UNSEEN, now=START, **policy):
    known = Policy(project(**settings or {}), **{"default_branch": "main"} | policy)
    return project_status(before, 3, known, health, now)


@table(
    "policy, health, false",
    {
        "all is well": ({}, {}, {}),
        "a Secret is missing": ({"problem": "?"}, {"secrets": "?"}, {"Ready": "SecretMissing"}),
        "the forge is down": (
            {"forge_problem": "?", "default_branch": None},
            {},
            {"Ready": "ForgeFailing", "ForgeWorking": "ForgeFailing"},
        ),
        "the forge refuses one errand": ({}, {"forge": "?"}, {"ForgeWorking": "ForgeFailing"}),
        "a receiver is broken": ({}, {"notify": "?"}, {"NotifyWorking": "NotifyFailing"}),
        "the day's budget is spent": ({"budget_spent": True}, {}, {"WithinBudget": "DailyBudgetSpent"}),
    },
)
def test_what_is_wrong_shows_with_its_cause(policy, health, false):
    wrong = [each for each in status(Health(**health), **policy).conditions if each.status == "False"]
    assert {each.type: each.reason for each in wrong} == false
    assert all(each.message for each in wrong)


def test_what_a_project_does_not_use_has_no_condition():
    found = status(settings=NO_FORGE | {"notify": None}, default_branch=None)
    assert [each.type for each in found.conditions] == ["Ready", "WithinBudget"]


def test_it_is_not_ready_before_the_forge_has_answered():
    assert status(default_branch=None) == UNSEEN


def test_it_names_the_generation_the_default_branch_and_the_days_spending():
    found = status(Health(spent=Decimal("1.25")))
    assert (found.observed_generation, found.default_branch) == (3, "main")
    assert found.spending.to_json() == {"day": "2030-01-01", "costUSD": "1.25"}


def test_time_alone_changes_nothing():
    assert status(before=status(), now=START + span("1h")) == status()
