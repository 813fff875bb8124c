"""Tests a GitHub App's tokens: what they give access to, and when they are replaced."""

import asyncio

import pytest

from agentsession.ports import ForgeError
from dev.github.apps import Installation


@pytest.fixture
def app(github):
    github.stand_in.installation.repositories |= {"shop", "library", "unrelated"}
    return github.stand_in.installation


@pytest.mark.parametrize("workflows", [{}, {"workflows": "write"}])
async def test_git_gets_its_own_token_for_the_contents_of_the_named_repositories(github, app, workflows):
    app.permissions |= workflows
    also_reads = [f"{github.site}/Acme/library.git", f"{github.site}/others/public"]
    secret = app.secret | {"privateKey": app.secret["privateKey"].replace("\n", "\r\n")}
    forge = github.connect(also_reads=also_reads, **secret)
    await forge.default_branch()
    token = await forge.git_token()
    git = github.stand_in.tokens.pop(token)
    assert (git.repositories, git.permissions) == (("shop", "library"), {"contents": "write"} | workflows)
    assert [grant.repositories for grant in github.stand_in.tokens.values() if grant.expires_at] == [
        ("shop",)
    ]
    assert await github.forge.git_token() is None


async def test_tokens_are_kept_and_then_renewed_long_before_they_expire(github, app, monkeypatch):
    forge, loop = github.connect(**app.secret), asyncio.get_running_loop()
    clock, seen = loop.time, set()
    monkeypatch.setattr(loop, "time", lambda: clock() + github.stand_in.ahead.total_seconds())
    for _ in range(12):
        assert await forge.labelled("agent") == []
        seen.add(token := await forge.git_token())
        left = github.stand_in.tokens[token].expires_at - github.stand_in.now()
        assert left.total_seconds() > 20 * 60
        github.advance_clock(7 * 60)
    assert len(seen) == 3


async def test_revoked_tokens_are_replaced(github, app):
    forge = github.connect(**app.secret)
    await forge.default_branch()
    revoked = await forge.git_token()
    github.stand_in.tokens.clear()
    assert await forge.default_branch() == "main"
    assert await forge.git_token() != revoked


async def test_an_app_updates_its_own_comment(github, app):
    number = github.open_issue("Task")
    for text in ("First", "Second"):
        await github.connect(**app.secret).comment(number, "status", text)
    assert [body.split()[-1] for body in github.comments(number)] == ["Second"]


async def test_each_mistake_in_the_secret_has_its_own_error(github, app):
    for mistake, cause in [
        ({"appID": ""}, "no valid `appID`"),
        ({"installationID": "../1"}, "no valid `installationID`"),
        ({"privateKey": app.secret["privateKey"][:200]}, "whole .pem file"),
        (Installation({}, github.stand_in.now).secret, "belong together"),
        ({"installationID": "99"}, "Check `installationID`"),
        ({"also_reads": [f"{github.site}/acme/uninstalled"]}, "installed on shop, uninstalled"),
    ]:
        with pytest.raises(ForgeError, match=cause) as failure:
            await github.connect(**app.secret | mistake).git_token()
        assert "PRIVATE KEY" not in str(failure.value)
