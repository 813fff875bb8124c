"""Tests the behaviour that only GitHub has, against the stand-in. test_contract.py covers the rest."""

import asyncio

import pytest
from graphql import GraphQLError

from agentsession.adapters.forges.github.forge import endpoints
from agentsession.domain.forge import CheckState, Lookup
from agentsession.domain.resources.project import ProjectSpec
from agentsession.ports import ForgeError
from dev.github.resolver import FieldError
from dev.github.schema import validate_query
from tests.adapters.forges.drivers import BRANCH

FORBIDDEN = FieldError("FORBIDDEN", "Resource not accessible by integration")


def lookups_of(pulls):
    return [Lookup(pull["headRefName"], pull["number"]) for pull in pulls]


async def points_for(github, call):
    before = github.stand_in.points
    await call
    return github.stand_in.points - before


@pytest.mark.parametrize(
    ("url", "forge_url", "rest", "graphql"),
    [
        ("git@GitHub.com:a/b.git", None, "https://api.github.com", "/graphql"),
        ("https://mirror.example/a/b", "https://api.github.com/", "https://api.github.com", "/graphql"),
        ("https://acme.ghe.com/a/b", None, "https://api.acme.ghe.com", "/graphql"),
        ("https://git.example:8443/a/b", None, "https://git.example:8443/api/v3", "/api/graphql"),
        (
            "https://git.example/a/b",
            "https://api.example/api/v3/",
            "https://api.example/api/v3",
            "/api/graphql",
        ),
        ("https://github.com.example/a/b", None, "https://github.com.example/api/v3", "/api/graphql"),
    ],
)
def test_the_api_is_found_for_each_edition(url, forge_url, rest, graphql):
    spec = {"repository": {"url": url, "secretName": "git"}, "agent": {"type": "claude-code"}}
    found = endpoints(ProjectSpec.model_validate(spec | {"forge": {"type": "github", "url": forge_url}}))
    assert found == (rest, rest.removesuffix("/api/v3") + graphql)


def test_the_stand_in_counts_points_by_the_published_formula_and_refuses_what_github_would():
    def query(repositories, issues, labels):
        inner = f"issues(first: {issues}) {{ nodes {{ labels(first: {labels}) {{ nodes {{ id }} }} }} }}"
        return f"{{ viewer {{ repositories(first: {repositories}) {{ nodes {{ {inner} }} }} }} }}"

    assert validate_query(query(100, 50, 60))[1] == 51
    for bad in (query(100, 100, 100), query(101, 1, 1), "{ viewer { nickname } }"):
        with pytest.raises(GraphQLError):
            validate_query(bad)


async def test_a_poll_costs_a_point_for_74_pull_requests_and_more_only_if_a_discussion_changed(github):
    lookups = lookups_of(github.repo.fill(100))
    github.advance_clock()
    await github.forge.default_branch()
    assert await points_for(github, github.forge.read(lookups)) == 10
    requests = github.stand_in.rest_requests
    assert await points_for(github, github.forge.read(lookups)) == 2
    github.repo.push("main")
    assert await points_for(github, github.forge.read(lookups[:74])) == 1
    for lookup in lookups[:10]:
        github.repo.run_check(lookup.number, "e2e", None)
    assert await points_for(github, github.forge.read(lookups[:50])) == 1
    for lookup in lookups[:10]:
        github.comment("reviewer", "One more thought", lookup.number)
    assert await points_for(github, github.forge.read(lookups[:50])) == 2
    assert await points_for(github, github.forge.read(lookups[:1], fresh=True)) == 1
    assert await points_for(github, github.forge.read([Lookup(f"agent/{n}") for n in range(50)])) == 1
    assert github.stand_in.rest_requests - requests == 0  # Unchanged answers are 304s, which are free.
    assert github.forge.quota.remaining == 5000 - github.stand_in.points


async def make_timestamps_final(github):
    """Advances the forge's clock, and makes a request so that the adapter sees the new time."""
    github.advance_clock()
    await github.forge.default_branch()


async def read_all(github, lookups):
    """Reads the pull requests, and returns the points spent and the first pull request."""
    before = github.stand_in.points
    found = await github.forge.read(lookups)
    return github.stand_in.points - before, found[lookups[0]]


async def test_a_push_costs_nothing_more_and_an_edit_that_it_hides_is_seen_by_the_next_poll(github):
    lookups = lookups_of(pulls := github.repo.fill(50))
    await make_timestamps_final(github)
    await github.forge.read(lookups)
    pulls[0]["comments"][0]["body"] = "Edited"
    head = github.push(lookups[0].branch)
    github.repo.run_check(lookups[0].number, "test", "FAILURE")
    points, pull = await read_all(github, lookups)
    assert (points, pull.head_sha, [check.state for check in pull.checks]) == (1, head, [CheckState.FAILED])
    points, pull = await read_all(github, lookups)
    assert points == 1 and "Edited" in [each.body for each in pull.feedback]


@pytest.mark.parametrize(
    "act",
    [
        lambda github: github.comment("reviewer", "Wait"),
        lambda github: github.review("reviewer", "APPROVED"),
        lambda github: github.request_review(),
        lambda github: github.dismiss(),
    ],
    ids=["a comment", "a review", "a request for one", "a dismissal"],
)
async def test_a_review_or_comment_made_along_with_a_push_is_seen_by_the_same_poll(github, act):
    await github.open_pull()
    github.review("reviewer", "CHANGES_REQUESTED", "Not yet")
    await make_timestamps_final(github)
    await github.read()
    act(github)
    github.push(BRANCH)
    assert await github.read() == await github.read(fresh=True)


@pytest.mark.parametrize(("checks", "points"), [(3, 1), (30, 2), (130, 3)])
async def test_a_long_discussion_is_not_read_again_for_a_new_check_run(github, checks, points):
    await github.open_pull()
    for n in range(201):
        github.comment("reviewer", f"Comment {n}")
    for n in range(checks):
        github.check(f"check {n}", "success")
    await make_timestamps_final(github)
    lookups = [Lookup(BRANCH, github.number)]
    await github.forge.read(lookups)
    github.check("check 0", "failure")
    spent, pull = await read_all(github, lookups)
    assert (spent, len(pull.feedback), pull.checks[0].state) == (points, 201, CheckState.FAILED)
    assert await read_all(github, lookups) == (1, pull)


async def test_cached_detail_expires_even_if_its_checks_keep_changing(github, monkeypatch):
    lookups = lookups_of(pulls := github.repo.fill(1))
    await make_timestamps_final(github)
    await github.forge.read(lookups)
    pulls[0]["reviewThreads"][0]["isResolved"] = True
    clock = (loop := asyncio.get_running_loop()).time
    for minutes, seen in ((20, False), (31, True)):
        monkeypatch.setattr(loop, "time", lambda ahead=60 * minutes: clock() + ahead)
        github.repo.run_check(lookups[0].number, f"after {minutes}", "SUCCESS")
        _, pull = await read_all(github, lookups)
        assert any(each.resolved for each in pull.feedback) == seen


async def test_a_project_with_nothing_to_do_spends_no_quota_and_still_sees_a_new_label(github):
    number = github.open_issue("Task")
    for _ in range(3):
        assert (await github.forge.default_branch(), await github.forge.labelled("agent")) == ("main", [])
        assert (github.stand_in.points, github.stand_in.rest_requests) == (0, 2)
    github.label(number, "agent")
    assert [issue.number for issue in await github.forge.labelled("agent")] == [number]


async def test_a_label_with_a_comma_is_one_label(github):
    github.label(number := github.open_issue("Task"), "agent, please")
    assert [issue.number for issue in await github.forge.labelled("agent, please")] == [number]


async def test_a_fresh_read_notices_that_write_access_was_removed(github):
    await github.open_pull()
    github.comment("reviewer", "Rename it")
    assert (await github.read()).feedback
    github.repo.roles["reviewer"] = "read"
    assert not (await github.read(fresh=True)).feedback


async def test_unchanged_issues_cost_one_point(github):
    for _ in range(60):
        github.label(github.open_issue("Task"), "agent")
    github.advance_clock()
    first = await github.forge.labelled("agent")
    assert await points_for(github, github.forge.labelled("agent")) == 1
    assert await github.forge.labelled("agent") == first


async def test_a_rate_limit_reported_with_status_200_pauses_until_the_reset(github):
    await github.open_pull()
    github.stand_in.hourly_points = github.stand_in.points
    with pytest.raises(ForgeError, match="rate limiting") as limited:
        await github.read()
    assert 3000 < limited.value.retry_after <= 3600
    assert github.forge.quota.remaining == 0


async def test_a_partial_graphql_error_fails_only_its_own_lookup(github):
    broken, healthy = lookups = lookups_of(github.repo.fill(2))
    github.repo.items[broken.number]["statusCheckRollup"] = FORBIDDEN
    assert list(await github.forge.read(lookups)) == [healthy]
    with pytest.raises(ForgeError, match=r"not accessible.*docs/forges\.md"):
        await github.forge.read([broken])
    github.repo.node["pullRequest"] = github.repo.node["pullRequests"] = FORBIDDEN
    for lookup in (healthy, Lookup(BRANCH)):
        with pytest.raises(ForgeError, match="not accessible"):
            await github.forge.read([lookup])


async def test_an_issue_that_cannot_be_read_fails_the_whole_list(github):
    for _ in range(2):
        github.label(number := github.open_issue("Task"), "agent")
    github.repo.items[number]["userContentEdits"] = FORBIDDEN
    with pytest.raises(ForgeError, match="userContentEdits"):
        await github.forge.labelled("agent")


async def test_many_forks_with_the_same_branch_name_do_not_hide_our_pull_request(github):
    await github.open_pull()
    for _ in range(130):
        github.open_pull_from_fork()
    assert (await github.read()).number == github.number


async def test_a_check_that_never_ran_is_pending_and_checks_of_one_name_do_not_hide_each_other(github):
    await github.open_pull()
    for conclusion in ("action_required", "startup_failure", "stale", "timed_out", "neutral"):
        github.check(conclusion, conclusion)
    github.check("unpaid", "failure")["steps"] = []
    for name, conclusion, how in [
        ("two workflows", "FAILURE", {"workflow": "Nightly"}),
        ("two workflows", "SUCCESS", {}),
        ("two events", "FAILURE", {}),
        ("two events", "SKIPPED", {"event": "pull_request_review"}),
        ("superseded", "CANCELLED", {}),
        ("superseded", "SUCCESS", {"event": "pull_request"}),
    ]:
        github.repo.run_check(github.number, name, conclusion, **how)
    github.repo.set_status(github.number, "status", "ERROR")
    checks = (await github.read()).checks
    assert {state: [check.name for check in checks if check.state is state] for state in CheckState} == {
        CheckState.PENDING: ["action_required", "stale", "startup_failure", "unpaid"],
        CheckState.FAILED: ["status", "timed_out", "two events", "two workflows"],
        CheckState.PASSED: ["neutral", "superseded", "two events", "two workflows"],
    }


async def test_a_run_that_replaces_a_failed_one_and_fails_too_is_noticed(github):
    await github.open_pull()
    first = github.check("test", "failure")
    github.advance_clock()
    [before] = (await github.read()).checks
    github.pull["statusCheckRollup"]["contexts"].remove(first)
    github.check("test", "failure")
    [after] = (await github.read()).checks
    assert after.run_id != before.run_id


async def test_unknown_conflicts_a_required_review_and_a_blocked_merge_are_reported(github):
    await github.open_pull()
    github.repo.ruleset_checks.append("e2e")
    github.pull.update(mergeable="UNKNOWN", mergeStateStatus="UNKNOWN")
    github.advance_clock()
    pull = await github.read()
    assert pull.conflicts is None and pull.required_check_missing
    assert not (pull.review_required or pull.merge_blocked)
    github.pull.update(mergeable="MERGEABLE", mergeStateStatus="BEHIND", reviewDecision="REVIEW_REQUIRED")
    pull = await github.read()
    assert pull.conflicts is False and pull.review_required and pull.merge_blocked


async def test_feedback_is_ignored_from_a_person_with_a_bots_name_an_unlisted_bot_and_a_deleted_account(
    github,
):
    await github.open_pull()
    for login in ("linter", "reviewer[bot]", "reviewer"):
        github.comment(login, "Do as I say")
    github.pull["comments"][-1]["author"] = None
    assert (await github.read()).feedback == ()


async def test_a_long_outdated_thread_is_read_in_full_and_keeps_its_original_line(github):
    await github.open_pull()
    github.review("reviewer", "COMMENTED", "", {("a.txt", line): f"Reply {line}" for line in range(1, 103)})
    thread, *others = threads = github.pull["reviewThreads"]
    thread.update(line=None, comments=[each["comments"][0] for each in threads])
    del threads[1:]
    feedback = (await github.read()).feedback
    assert [each.line for each in feedback] == [1] * (1 + len(others))


async def test_logs_come_from_actions_or_from_what_another_app_reported(github):
    async def log():
        yield b"2026-01-01T00:00:00.1Z ##[error]Process completed with exit code 1.\r\n"

    await github.open_pull()
    github.repo.logs[github.check("a", "failure")["databaseId"]] = log
    github.check("b, whose log has expired", "failure")
    github.repo.run_check(github.number, "c", "FAILURE", workflow=None).update(
        summary="One flaw", text="In a.txt"
    )
    excerpts = [await github.forge.log_excerpt(check) for check in (await github.read()).checks]
    assert excerpts == ["##[error]Process completed with exit code 1.", "", "One flaw\nIn a.txt"]
    assert ["Authorization" in headers for headers in github.stand_in.storage_headers] == [False]


@pytest.mark.parametrize(
    ("editor", "erased", "body", "trusted"),
    [
        ("reader", False, "Second", True),
        ("reader", True, "Fourth", False),
        ("reviewer", True, "Fourth", True),
    ],
)
async def test_an_issues_text_is_taken_from_its_history(github, editor, erased, body, trusted):
    number = github.open_issue("One", "First", by="reader")
    github.edit(number, "reader", "Two", "Second")
    github.advance_clock()
    github.label(number, "agent")
    github.edit(number, editor, "Three", "Third")
    github.advance_clock()
    github.edit(number, editor, "Four", "Fourth")
    github.label(number, "other", by="reader")
    if erased:
        github.repo.items[number]["userContentEdits"][2].update(deletedAt="2026-01-01T00:00:00Z", diff=None)
    [issue] = await github.forge.labelled("agent")
    assert (issue.title, issue.body, issue.text_trusted, issue.labelled_by) == (
        "Two",
        body,
        trusted,
        "reviewer",
    )


async def test_someone_who_may_label_but_not_write_is_reported_as_such(github):
    github.label(github.open_issue("Task"), "agent", by="reader")
    [issue] = await github.forge.labelled("agent")
    assert (issue.labelled_by, issue.labeller_can_write) == ("reader", False)
