"""The project's `repository.url` changes under a workspace."""

import pytest

from tests.gate.forge import BRANCH, sh
from tests.runner.pods import commit, session_on


@pytest.fixture
async def moved(forge, git_secret, tmp_path):
    """Pushes one commit, and returns a function that relaunches the session on the repository `new`.

    The function takes the script that creates that repository.
    """
    async with session_on(forge, tmp_path, git_secret) as session:
        await session.start()
        await session.turn(f"$ {commit('a')}")
    async with session_on(forge, tmp_path, git_secret, repository="new") as session:

        async def to(script):
            sh(script, forge.bare().parent)
            await session.launch()
            return session

        yield to


@pytest.mark.parametrize(
    "script", ["mv app.git new.git", "git clone -q --bare --single-branch -b main app.git new.git"]
)
async def test_the_work_follows_to_a_repository_with_the_same_history(moved, forge, script):
    session = await moved(script)
    await session.until(lambda report: not report.starting)
    work = (await session.turn(f"$ {commit('b')}")).work
    assert (work.push, work.commits) == ("ok", 2)
    assert sh(f"git rev-parse {BRANCH}", forge.bare("new")) == work.head


async def test_nothing_is_pushed_to_an_unrelated_repository(moved, forge):
    session = await moved(f"git init -q -b main x; cd x; {commit('other')}; git clone -q --bare . ../new.git")
    report = await session.until(lambda report: report.starting == "repository_changed")
    assert f"is a clone of {forge.url()}, and {forge.url('new')} lacks commit" in report.message
    assert sh("git branch", forge.bare("new")) == "* main"
    assert await session.unsaved() == ()


async def test_a_commit_that_was_removed_before_a_rename_stays_away(moved, forge):
    session = await moved(f"mv app.git new.git; git -C new.git branch -f {BRANCH} main")
    await session.until(lambda report: not report.starting)
    await session.turn(f"$ {commit('b')}")
    assert sh(f"git log --format=%s main..{BRANCH}", forge.bare("new")) == "Write b"
