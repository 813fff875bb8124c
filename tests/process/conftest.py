import pytest
from aiohttp.test_utils import TestServer

from tests.handlers.conftest import rig
from tests.lifecycle.conftest import in_review, working, world
from tests.process.api_server import ApiServer

__all__ = ["in_review", "rig", "working", "world"]


@pytest.fixture
async def api():
    api = ApiServer()
    async with TestServer(api.application()) as server:
        api.url = str(server.make_url(""))
        yield api
        api.end_watches()
