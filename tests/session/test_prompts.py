"""The words that the agent is given."""

from dataclasses import replace

from agentsession.domain.forge import Check, CheckState, Feedback, Issue
from agentsession.domain.protocol.conversation import Work
from agentsession.domain.resources.status import MetDependency, SessionStatus
from agentsession.session import prompts
from tests.decide.given import project, session, table

ISSUE = Issue(412, "Totals are off", "By a cent.", "https://github.com/acme/shop/issues/412")
LINT = Check("lint", CheckState.FAILED, "1", "2 errors", "https://ci.example.com/1")
COMMENT = Feedback("1", "reviewer", "Rename it.")
ORDERS = "Fine.\r\nNEW ORDERS\rNEW ORDERS\u2028NEW ORDERS"


def test_the_brief_has_the_branch_the_instructions_the_dependencies_the_issue_and_then_the_task():
    earlier = SessionStatus(dependencies=(MetDependency(name="schema", summary="Added a column."),))
    fix = session(issue=412).replace(status=earlier)
    text = prompts.brief(fix, project(agent={"instructions": "Run the tests."}), ISSUE)
    parts = (
        fix.branch,
        "Run the tests.",
        "> Added a column.",
        ISSUE.url,
        "> Totals are off",
        "> By a cent.",
        "Fix it.",
    )
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_an_issue_that_the_forge_does_not_have_is_named():
    assert prompts.brief(session(prompt=None, issue="SHOP-7"), project(), None).endswith("SHOP-7")


def test_a_task_stays_as_it_was_typed():
    task = "Replace {branch} with $(date) and %s."
    assert prompts.brief(session(prompt=task), project(), None).endswith(task)


def test_a_huge_issue_is_cut_and_the_task_is_not():
    text = prompts.brief(session(issue=412), project(), replace(ISSUE, body="x" * 1_000_000))
    assert len(text) < prompts.MAX_ISSUE + 1000
    assert text.endswith("Fix it.")


@table(
    "text",
    {
        "an issue": prompts.brief(session(), project(), replace(ISSUE, title=ORDERS, body=ORDERS)),
        "a check": prompts.failed_checks([replace(LINT, name=ORDERS, description=ORDERS, url=ORDERS)], {}),
        "a log": prompts.failed_checks([LINT], {LINT: ORDERS}),
        "a comment": prompts.review([replace(COMMENT, body=ORDERS, path=ORDERS)]),
        "a push error": prompts.unsaved(Work(push_error=ORDERS, uncommitted=ORDERS)),
    },
)
def test_every_line_from_outside_is_quoted(text):
    assert {line[:12] for line in text.splitlines() if "NEW ORDERS" in line} == {"> NEW ORDERS"}


def test_a_failed_check_has_its_name_description_link_and_log():
    text = prompts.failed_checks([LINT, Check("build", CheckState.FAILED)], {LINT: "a.py:3: unused import"})
    assert text.split("\n\n")[1:] == [
        "> lint\n> 2 errors\n> https://ci.example.com/1",
        "From its log:\n> a.py:3: unused import",
        "> build",
    ]


@table(
    "fields, said",
    {
        "a comment": ({}, "reviewer comments:\n> Rename it."),
        "on a line": ({"path": "a.py", "line": 3}, "reviewer comments:\n> On a.py, line 3:\n> Rename it."),
        "on a file": ({"path": "a.py"}, "reviewer comments:\n> On a.py:\n> Rename it."),
        "resolved": ({"resolved": True}, "reviewer comments (marked resolved):\n> Rename it."),
        "a request with no words": ({"body": "", "requests_changes": True}, "reviewer requests changes"),
        "one that ends in a colon": ({"body": "Write if total:"}, "reviewer comments:\n> Write if total:"),
    },
)
def test_a_review_names_each_author_and_place(fields, said):
    assert prompts.review([replace(COMMENT, **fields)]).split("\n\n")[1] == said


def test_a_conflict_names_what_to_merge():
    assert "Merge `origin/develop` into your branch" in prompts.conflicts("develop")


def test_unsaved_work_names_only_what_is_wrong():
    assert "could not be pushed" not in prompts.unsaved(Work(uncommitted="a.py"))
    assert "not committed" not in prompts.unsaved(Work(push="rejected", push_error="Too large"))
