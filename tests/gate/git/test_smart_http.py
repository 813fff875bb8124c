import aiohttp
import pytest

from tests.gate.forge import BRANCH, attempt, sh


@pytest.fixture
async def clone(gate, tmp_path):
    script = f"git clone -q {gate()}.git clone; cd clone; git commit -qm Work --allow-empty"
    assert await attempt(script, tmp_path) == (0, "")
    return tmp_path / "clone"


async def test_the_sessions_branch_is_pushed_also_when_the_pack_is_large(clone, forge):
    script = (
        f"head -c 3000000 /dev/urandom >big; git add .; git commit -qm Big; git push origin HEAD:{BRANCH}"
    )
    assert (await attempt(script, clone))[0] == 0
    assert forge.subjects() == ["Work", "Big"]


@pytest.mark.parametrize(
    ("push", "expected"),
    [
        ("HEAD:main", "only its own branch"),
        (f"HEAD:{BRANCH}-2", "only its own branch"),
        (f"HEAD:refs/tags/{BRANCH}", "only its own branch"),
        (f"+HEAD:refs/heads/{BRANCH} HEAD:main", "only its own branch"),
        (f":{BRANCH}", "may not delete"),
        (f"-o merge +HEAD:{BRANCH}", "push options"),
    ],
)
async def test_any_other_push_is_refused_with_a_message_that_git_shows(clone, forge, push, expected):
    forge.push_file(BRANCH, "theirs")
    before = sh("git config receive.advertisePushOptions true; git show-ref", forge.bare())
    code, output = await attempt(f"git push origin {push}", clone)
    assert code
    assert expected in output
    assert sh("git show-ref", forge.bare()) == before


async def test_the_sessions_branch_is_refused_once_it_is_the_default(clone, forge):
    sh(f"git branch {BRANCH} main; git symbolic-ref HEAD refs/heads/{BRANCH}", forge.bare())
    assert "default branch" in (await attempt(f"git push origin HEAD:{BRANCH}", clone))[1]
    assert forge.subjects() == []


async def test_other_repositories_are_read_only_if_listed_and_never_written(clone, gate):
    assert (await attempt(f"git fetch {gate('LIB')}/", clone))[0] == 0
    assert "alsoReads" in (await attempt(f"git fetch {gate('private')}", clone))[1]
    assert "may only read" in (await attempt(f"git push {gate('lib')} HEAD:{BRANCH}", clone))[1]


@pytest.mark.parametrize(
    ("method", "path"),
    [("GET", "/HEAD"), ("GET", "/info/refs"), ("POST", "/pulls/1/merge"), ("PUT", "/git-receive-pack")],
)
async def test_requests_that_are_not_git_are_refused(gate, forge, method, path):
    async with aiohttp.request(method, gate() + path) as response:
        assert response.status == 403
    assert forge.requests == []
