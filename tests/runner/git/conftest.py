import pytest

from tests.runner.pods import commit


@pytest.fixture
async def pushed(session):
    """A session whose first commit is on the remote."""
    await session.start()
    await session.turn(f"$ {commit('a')}")
    return session
