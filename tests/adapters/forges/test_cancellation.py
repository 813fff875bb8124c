"""Tests that a cancelled call stops at once, and that the adapter and a repeat of the call still work."""

import asyncio
from itertools import count

import aiohttp
import pytest
from aiohttp import web

from agentsession.adapters.forges.gitea import forge as gitea_forge
from agentsession.domain.backoff import Backoff
from agentsession.domain.forge import Lookup, NewPullRequest, signature
from agentsession.ports import ForgeError
from dev.simulation.serving import serving
from tests.adapters.forges.drivers import BRANCH


@pytest.fixture
def cancel_after(monkeypatch):
    """Returns a function that runs a call, and cancels it once the forge has handled that many requests.

    The call never sees the last response. The function returns False if the call ended before that.
    """
    send = aiohttp.ClientSession._request

    async def run(requests, call):
        handled = count(1)

        async def send_and_cancel(*args, **kwargs):
            response = await send(*args, **kwargs)
            if next(handled) == requests:
                response.close()
                task.cancel()
                await asyncio.Future()
            return response

        with monkeypatch.context() as patch:
            patch.setattr(aiohttp.ClientSession, "_request", send_and_cancel)
            task = asyncio.create_task(call)
            await asyncio.wait([task])
        if task.cancelled():
            return True
        task.result()
        assert next(handled) <= requests, "the call swallowed its cancellation"
        return False

    return run


async def test_an_open_cancelled_at_any_request_is_completed_by_the_next(driver, cancel_after):
    driver.new_label("agent")
    for step in count(1):
        driver.push(branch := f"agent/{step}")
        new = NewPullRequest(
            branch, "main", "Change", signature("fix"), labels=("agent",), assignee="reviewer"
        )
        was_cancelled = await cancel_after(step, driver.forge.open(new))
        driver.number = await driver.forge.open(new)
        assert driver.number == step  # A duplicate would have used up a number.
        assert driver.labels_and_assignees() == (["agent"], ["reviewer"])
        if not was_cancelled:
            break
    assert step > 4


async def test_a_repeated_open_keeps_the_assignees_that_the_pull_request_has(driver):
    await driver.open_pull(signature("fix"), assignee="agent")
    await driver.forge.open(NewPullRequest(BRANCH, "main", "Change", signature("fix"), assignee="reviewer"))
    assert sorted(driver.labels_and_assignees()[1]) == ["agent", "reviewer"]


async def test_open_does_not_label_or_assign_a_pull_request_that_someone_else_opened(driver):
    driver.new_label("agent")
    await driver.open_pull("By a person")
    new = NewPullRequest(BRANCH, "main", "Change", signature("fix"), labels=("agent",), assignee="reviewer")
    assert await driver.forge.open(new) == driver.number
    assert driver.labels_and_assignees() == ([], [])


async def test_a_comment_cancelled_at_any_request_is_posted_once_by_the_next(driver, cancel_after):
    for step in count(1):
        forge, number = driver.connect(), driver.open_issue("Task")
        was_cancelled = await cancel_after(step, forge.comment(number, "status", "Done"))
        await forge.comment(number, "status", "Done")
        assert len(driver.comments(number)) == 1
        if not was_cancelled:
            break
    assert step > 2


async def test_a_read_cancelled_at_any_request_leaves_the_caches_correct(driver, cancel_after):
    await driver.open_pull()
    driver.check("test", "failure")
    driver.review("reviewer", "CHANGES_REQUESTED", "Not yet", {("a.txt", 1): "Rename this"})
    driver.advance_clock()
    expected = await driver.read(lambda pull: pull.conflicts is False)
    for step in count(1):
        driver.forge = driver.connect()
        was_cancelled = await cancel_after(step, driver.forge.read([Lookup(BRANCH)]))
        assert await driver.read() == expected
        if not was_cancelled:
            break
    assert step > 4


async def test_cancelled_calls_give_back_their_request_slots(driver, cancel_after):
    for _ in range(50):  # More than the slots of a repository, and of a token.
        assert await cancel_after(1, driver.forge.default_branch())
    async with asyncio.timeout(30):
        assert await driver.forge.default_branch() == "main"


async def test_cancelling_the_call_that_renews_an_apps_token_does_not_fail_the_others(github, cancel_after):
    github.stand_in.installation.repositories.add("shop")
    forge = github.connect(**github.stand_in.installation.secret)
    renewing = asyncio.create_task(cancel_after(1, forge.git_token()))
    await asyncio.sleep(0)
    waiting = asyncio.create_task(forge.git_token())
    assert await renewing
    assert await waiting in github.stand_in.tokens


async def test_a_merge_cancelled_on_github_before_its_mutation_does_not_merge(github, cancel_after):
    await github.open_pull()
    assert await cancel_after(1, github.forge.merge(github.number, github.sha, "squash"))
    assert (await github.read(fresh=True)).state == "open"


@pytest.mark.parametrize(("cancel", "attempts"), [(False, 6), (True, 1)])
async def test_a_busy_gitea_is_asked_to_merge_again_unless_the_merge_is_cancelled(
    connect_to, monkeypatch, cancel, attempts
):
    requests = []

    async def busy(request):
        requests.append(request)
        return web.json_response({"message": "Please try again later"}, status=405)

    class CancelWhileWaiting(Backoff):
        def after(self, failures):
            if cancel:
                merging.cancel()
            return super().after(failures)

    monkeypatch.setattr(gitea_forge, "_MERGE_BACKOFF", CancelWhileWaiting(0.001, 0.001))
    app = web.Application()
    app.router.add_post("/{path:.*}", busy)
    async with serving(app) as url:
        forge = connect_to("gitea", f"{url}/acme/shop", token="hush")
        merging = asyncio.create_task(forge.merge(1, "head", "squash"))
        with pytest.raises(asyncio.CancelledError if cancel else ForgeError):
            await merging
        await asyncio.sleep(0.1)  # Time for a retry that outlived the call.
    assert len(requests) == attempts
