"""Tests the behaviour that only Gitea has. test_contract.py covers the rest."""

from agentsession.adapters.forges.api import ForgeApi
from agentsession.adapters.forges.gitea import pull_requests
from agentsession.domain.forge import Check, CheckState, signature


async def test_labels_match_in_any_case_and_a_missing_one_is_left_out(gitea):
    gitea.new_label("Agent")
    await gitea.open_pull(labels=("agent", "missing"))
    assert gitea.labels_and_assignees() == (["Agent"], [])


async def test_a_pull_request_is_the_same_from_the_list_as_when_read_singly(gitea, monkeypatch):
    monkeypatch.setattr(pull_requests, "_SINGLES_PER_PAGE", 0)
    await gitea.open_pull(signature("a-session"), draft=True)
    gitea.advance_clock()
    singly = await gitea.read(fresh=True)
    assert await gitea.read() == singly and singly.opened_for == "a-session"


async def test_the_inline_comments_of_an_unchanged_review_are_not_read_again(gitea, monkeypatch):
    await gitea.open_pull()
    gitea.review("reviewer", "COMMENTED", "", {("a.txt", 1): "First"})
    await gitea.read()
    gitea.review("reviewer", "COMMENTED", "", {("a.txt", 1): "Second"})
    gitea.comment("reviewer", "Third")
    urls, get = [], ForgeApi.get
    monkeypatch.setattr(ForgeApi, "get", lambda api, url, **query: urls.append(url) or get(api, url, **query))
    assert {each.body for each in (await gitea.read()).feedback} == {"First", "Second", "Third"}
    assert sum("/reviews/" in url for url in urls) == 1
    await gitea.resolve()
    assert [each.body for each in (await gitea.read(fresh=True)).feedback if each.resolved] == ["Second"]


async def test_a_log_in_the_repository_is_read_with_the_token_and_one_in_another_is_not(gitea):
    gitea.repo.commit("main", {"log.txt": "error: boom\n"})
    check = Check("ci", CheckState.FAILED, url=f"{gitea.site}/api/v1/repos/{gitea.repo}/raw/log.txt")
    assert await gitea.forge.log_excerpt(check) == "error: boom"
    neighbour = gitea.connect_to("gitea", f"{gitea.site}/acme/other", token=gitea.token)
    assert await neighbour.log_excerpt(check) == ""
