"""A project's policy and its own status."""

from decimal import Decimal

from agentsession.decide.project.policy import project_policy
from agentsession.decide.project.status import project_status
from agentsession.domain.facts import GitSecret, ProjectFacts
from agentsession.domain.resources.meta import Metadata
from agentsession.domain.resources.project import AgentProject, ProjectStatus
from tests.decide.given import NO_FORGE, START, project, span, table

UNSEEN = ProjectStatus()
HEALTHY = {"default_branch": "main", "git_secret": GitSecret("git", {"token": "token"})}


def status(settings=None, before=UNSEEN, now=START, **facts):
    metadata = Metadata(namespace="team", name="shop", generation=3, creation_timestamp=START)
    resource = AgentProject(metadata=metadata, spec=project(**settings or {}), status=before)
    return project_status(resource, ProjectFacts(**HEALTHY | facts), now)


@table(
    "facts, problem",
    {
        "all is well": ({}, None),
        "the forge is down, but git has its own token": ({"forge_problem": "502"}, None),
        "the Secrets are not read yet": ({"secrets_read": False}, "The project's Secrets are being read"),
        "a Secret is missing": ({"secrets_problem": "no Secret"}, "no Secret"),
        "an App has no token yet": ({"git_secret": None}, "Waiting for the GitHub App's first token"),
        "an App gets no token": ({"git_secret": None, "forge_problem": "401"}, "401"),
    },
)
def test_there_is_always_a_policy_and_it_says_why_no_pod_can_start(facts, problem):
    policy = project_policy(project(), ProjectFacts(**HEALTHY | facts))
    assert (policy.spec, policy.problem, policy.loading) == (project(), problem, "secrets_read" in facts)


@table(
    "facts, false",
    {
        "all is well": ({}, {}),
        "a Secret is missing": ({"secrets_problem": "?", "default_branch": None}, {"Ready": "SecretMissing"}),
        "the forge is down": (
            {"forge_problem": "?", "default_branch": None},
            {"Ready": "ForgeFailing", "ForgeWorking": "ForgeFailing"},
        ),
        "the forge refuses one request": ({"forge_request_problem": "?"}, {"ForgeWorking": "ForgeFailing"}),
        "a receiver is broken": ({"notify_problem": "?"}, {"NotifyWorking": "NotifyFailing"}),
        "the day's budget is spent": ({"spent_today": Decimal(500)}, {"WithinBudget": "DailyBudgetSpent"}),
    },
)
def test_what_is_wrong_shows_with_its_cause(facts, false):
    wrong = [each for each in status(**facts).conditions if each.status == "False"]
    assert {each.type: each.reason for each in wrong} == false
    assert all(each.message for each in wrong)


def test_what_a_project_does_not_use_has_no_condition():
    found = status(settings=NO_FORGE | {"notify": None})
    assert ([each.type for each in found.conditions], found.default_branch) == (
        ["Ready", "WithinBudget"],
        None,
    )


def test_it_is_not_ready_before_its_secrets_are_read_and_the_forge_has_answered():
    assert status(secrets_read=False) == status(default_branch=None) == UNSEEN


def test_it_names_the_generation_the_default_branch_and_the_days_spending():
    found = status(spent_today=Decimal("1.25"))
    assert (found.observed_generation, found.default_branch) == (3, "main")
    assert found.spending.to_json() == {"day": "2030-01-01", "costUSD": "1.25"}


def test_time_alone_changes_nothing():
    assert status(before=status(), now=START + span("1h")) == status()
