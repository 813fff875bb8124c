import pytest

from tests.gate.forge import serve_gate, through


@pytest.fixture
async def gate(forge, git_secret):
    forge.create("lib")
    forge.create("private")
    async with serve_gate(forge.url(), git_secret, also_reads=[forge.url("lib")]) as port:
        yield lambda name="app": through(port, forge.url(name))
