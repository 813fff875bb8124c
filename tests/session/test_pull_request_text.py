"""The pull request that a session opens."""

from agentsession.domain.forge import Issue, opened_for
from agentsession.domain.protocol.conversation import Work
from agentsession.domain.resources.status import PrAxis, Result, SessionStatus
from agentsession.domain.text import Redactor
from agentsession.session.pull_request_text import new_pull_request
from tests.decide.given import project, session, table

ISSUE = Issue(412, "Totals are off", "By a cent.", "https://github.com/acme/shop/issues/412")
SECRET = "model-key-123456"


def proposal(issue_found=None, options=None, subject="Round half up", summary="Fixed.", earlier=None, **spec):
    status = SessionStatus(
        work=Work(subject=subject), result=Result(summary=summary), pr=PrAxis(number=earlier)
    )
    settings = project(pullRequest=options or {})
    return new_pull_request(
        session(**spec).replace(status=status), settings, "main", issue_found, Redactor([SECRET])
    )


@table(
    "fields, title",
    {
        "the first commit's subject": ({}, "Round half up"),
        "the issue's title": ({"issue_found": ISSUE}, "Totals are off"),
        "not the issue's again after a merge": ({"issue_found": ISSUE, "earlier": 7}, "Round half up"),
        "failing all, the session's name": ({"subject": " "}, "fix"),
        "after the prefix": ({"options": {"titlePrefix": "[agent] "}}, "[agent] Round half up"),
        "cut to fit": ({"subject": "x" * 500}, "x" * 119 + "…"),
    },
)
def test_the_title_is(fields, title):
    assert proposal(**fields).title == title


def test_the_body_has_the_summary_the_task_and_the_session():
    body = proposal().body
    assert body.startswith("Fixed.\n\n### Task\n\n> Fix it.\n")
    assert "team/fix" in body
    assert opened_for(body) == session().identity


def test_only_an_issue_that_the_forge_has_is_closed_by_it():
    assert "\nCloses #412\n" in proposal(ISSUE, issue=412).body
    assert "\nIssue: SHOP-7\n" in proposal(issue="SHOP-7").body


def test_the_longest_task_fits_in_a_forges_body():
    assert len(proposal(prompt="x\n" * 50_000, summary="y" * 4000).body) < 65_536


def test_it_carries_the_projects_options_and_is_assigned_to_whoever_asked():
    new = proposal(options={"draft": True, "labels": ["agent"]}, requestedBy="@reviewer", branch="agent/x")
    assert (new.branch, new.base_branch) == ("agent/x", "main")
    assert (new.draft, new.labels, new.assignee) == (True, ("agent",), "reviewer")


def test_no_secret_reaches_the_forge_even_in_part():
    new = proposal(subject="x" * 108 + SECRET, summary=f"I used {SECRET}", prompt=f"Use {SECRET}")
    assert "model-key" not in new.title + new.body
