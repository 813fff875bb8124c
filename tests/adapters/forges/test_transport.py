"""Tests what both adapters do when a forge rate limits them, redirects them or sends a huge log."""

import asyncio
import tracemalloc
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from agentsession.domain.forge import MAX_LOG_EXCERPT, Check, CheckState, Lookup
from agentsession.ports import ForgeError
from dev.simulation.serving import serving

pytestmark = pytest.mark.parametrize("kind", ["gitea", "github"])


@asynccontextmanager
async def host(answer):
    """Serves `answer`, and yields the server's URL and the list of requests that it has received."""
    requests = []

    async def handle(request):
        requests.append(request)
        return answer(request)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", handle)
    async with serving(app) as url:
        yield url, requests


def redirect_to(url):
    return web.Response(status=302, headers={"Location": url})


@pytest.mark.parametrize(
    ("status", "headers", "message", "pause"),
    [
        (429, {"Retry-After": "90"}, "Slow down", 90),
        (403, {}, "You have exceeded a secondary rate limit", 60),
        (
            403,
            {
                "Date": "Thu, 01 Jan 1970 00:10:00 GMT",
                "X-RateLimit-Remaining": "0",
                "X-RateLimit-Reset": "900",
            },
            "Spent",
            300,
        ),
    ],
)
async def test_a_rate_limit_stops_all_requests_for_as_long_as_the_forge_asks(
    kind, connect_to, status, headers, message, pause
):
    async with host(lambda _: web.json_response({"message": message}, status=status, headers=headers)) as (
        url,
        requests,
    ):
        forge = connect_to(kind, f"{url}/acme/shop", token="hush")
        with pytest.raises(ForgeError, match="rate limiting") as first:
            await forge.default_branch()
        with pytest.raises(ForgeError, match="rate limiting"):
            await forge.read([Lookup("agent/x", 1)])
    assert (first.value.retry_after, len(requests)) == (pause, 1)


async def test_projects_that_share_a_token_share_a_limit_on_concurrent_requests(kind, connect_to):
    in_flight, concurrent = set(), []

    async def answer(request):
        in_flight.add(id(request))
        concurrent.append(len(in_flight))
        await asyncio.sleep(0.05)
        in_flight.remove(id(request))
        return web.json_response({"default_branch": "main"})

    app = web.Application()
    app.router.add_get("/{path:.*}", answer)
    async with serving(app) as url:
        forges = [connect_to(kind, f"{url}/acme/shop{n}", token="hush") for n in range(90)]
        await asyncio.gather(*(forge.default_branch() for forge in forges))
    assert len(concurrent) == 90 and max(concurrent) <= 40


async def test_a_redirect_of_the_api_is_not_followed(kind, connect_to):
    async with (
        host(lambda _: web.Response()) as (other, requests),
        host(lambda _: redirect_to(other)) as (url, _),
    ):
        with pytest.raises(ForgeError, match="if the repository has moved"):
            await connect_to(kind, f"{url}/acme/shop", token="hush").read([Lookup("agent/x", 1)])
    assert requests == []


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda: web.json_response({"message": "Who is hush-hush?"}, status=502), "forge's health"),
        (lambda: web.Response(text="<html>Sign in</html>"), "not understood"),
    ],
)
async def test_a_broken_forge_causes_an_error_without_the_token_and_never_an_empty_result(
    kind, connect_to, answer, cause
):
    async with host(lambda _: answer()) as (url, _):
        with pytest.raises(ForgeError, match=cause) as failure:
            await connect_to(kind, f"{url}/acme/shop", token="hush-hush").read([Lookup("agent/x")])
    assert "hush" not in str(failure.value)


async def test_the_link_of_a_check_on_another_host_is_not_fetched(kind, connect_to):
    async with (
        host(lambda _: web.Response()) as (other, requests),
        host(lambda _: web.Response()) as (url, _),
    ):
        check = Check("ci", CheckState.FAILED, "status/1", url=f"{other}/acme/shop/log")
        assert await connect_to(kind, f"{url}/acme/shop", token="hush").log_excerpt(check) == ""
    assert requests == []


async def test_a_100_mb_log_is_read_without_the_token_in_bounded_memory(kind, connect_to):
    async def log():
        filler = b"2026-01-01T00:00:00Z compiled one more file\n" * 2500
        for piece in range(1000):
            yield b"2026-01-01T00:00:00Z \x1b[31merror: boom\x1b[0m\n" if piece == 500 else filler
        yield b"end\n"

    def actions(request):
        if request.path.endswith("/jobs/7/logs"):
            return redirect_to(storage)
        found = [{"id": 7, "html_url": page}, {"id": 3, "html_url": page.removesuffix("/jobs/0")}]
        return web.json_response({"workflow_runs": found, "jobs": found})

    async with host(lambda _: web.Response(body=log())) as (storage, requests), host(actions) as (url, _):
        forge, page = (
            connect_to(kind, f"{url}/acme/shop", token="hush"),
            f"{url}/acme/shop/actions/runs/1/jobs/0",
        )
        tracemalloc.start()
        try:
            excerpt = await forge.log_excerpt(Check("ci", CheckState.FAILED, "job/7", url=page))
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert "\nerror: boom\n" in excerpt and excerpt.endswith("end") and len(excerpt) <= MAX_LOG_EXCERPT
    assert peak < 10 * 2**20
    assert ["Authorization" in request.headers for request in requests] == [False]
