import pytest

from tests.gate.conftest import forge, git_secret, no_proxy  # noqa: F401
from tests.runner.inspect.workspaces import original, workspace  # noqa: F401
from tests.runner.pods import session_on


@pytest.fixture
async def session(tmp_path, forge, git_secret):  # noqa: F811
    async with session_on(forge, tmp_path, git_secret) as session:
        yield session
