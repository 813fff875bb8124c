"""One real Gitea for the run, a stand-in GitHub for each test, and a repository on either."""

import aiohttp
import pytest

from agentsession.adapters.forges.connect import connect
from agentsession.domain.resources.project import ProjectSpec
from dev import gitea_process
from dev.github.server import GitHub
from tests.adapters.forges.scenes import FakeScene, GiteaScene, GitHubScene


@pytest.fixture(scope="session")
def server():
    """The administrator's client, and the token of an ordinary account."""
    with gitea_process.running(
        "reviewer", "reader", "linter", page_size=3
    ) as started:  # A few things fill pages.
        yield started


@pytest.fixture
async def reach():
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
def gitea(server, reach):
    return GiteaScene(*server, reach)


@pytest.fixture
async def stand_in():
    async with GitHub().serving() as served:
        yield served


@pytest.fixture
def github(stand_in, reach):
    return GitHubScene(stand_in, reach)


@pytest.fixture
def fake():
    return FakeScene()


@pytest.fixture(params=["gitea", "github"])
def scene(request):
    return request.getfixturevalue(request.param)
