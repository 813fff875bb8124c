"""Fixtures: one real Gitea for the whole run, a GitHub stand-in for each test, and a driver for each."""

import aiohttp
import pytest

from agentsession.adapters.forges.connect import connect
from agentsession.domain.resources.project import ProjectSpec
from dev import gitea_process
from dev.github.server import GitHub
from tests.adapters.forges.drivers import FakeDriver, GiteaDriver, GitHubDriver


@pytest.fixture(scope="session")
def gitea_server():
    """Yields the administrator's client and the agent's token. Pages are small, so that tests cross them."""
    with gitea_process.running("reviewer", "reader", "linter", page_size=3) as started:
        yield started


@pytest.fixture
async def connect_to():
    async with aiohttp.ClientSession() as http:

        def forge_at(kind, url, also_reads=(), **secret):
            spec = {
                "repository": {"url": url, "secretName": "git", "alsoReads": also_reads},
                "agent": {"type": "claude-code"},
                "forge": {"type": kind},
                "pullRequest": {"reviewBots": ["Linter[bot]"]},
            }
            return connect(ProjectSpec.model_validate(spec), secret, http)

        yield forge_at


@pytest.fixture
def gitea(gitea_server, connect_to):
    return GiteaDriver(*gitea_server, connect_to)


@pytest.fixture
async def stand_in():
    async with GitHub().serving() as served:
        yield served


@pytest.fixture
def github(stand_in, connect_to):
    return GitHubDriver(stand_in, connect_to)


@pytest.fixture
def fake():
    return FakeDriver()


@pytest.fixture(params=["gitea", "github"])
def driver(request):
    return request.getfixturevalue(request.param)
