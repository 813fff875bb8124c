"""Where pushes go, what stops them, and how a failed one is reported."""

import pytest

from tests.gate.forge import BRANCH, sh
from tests.runner.git.steps import files, rewrite
from tests.runner.pods import commit, session_on


async def test_plain_git_push_works_and_a_force_push_over_others_is_stopped(session, forge):
    await session.start()
    await session.exec(f"{commit('a')}; git push; git commit -q --amend -m Afixed; git push --force")
    theirs = forge.push_file(BRANCH, "theirs")
    for script in (f"{commit('b')}; git push --force", "git fetch; git push --force"):
        code, output = await session.try_exec(script)
        assert code
        assert "commits that others pushed" in output
        assert forge.tip() == theirs
    await session.exec("git pull --no-edit; git push")


async def test_a_failed_push_is_shown_and_tried_again_in_later_pods_too(session, forge):
    await session.start()
    forge.outage = 401
    work = (await session.turn(f"$ {commit('a')}")).work
    assert work.push == "retrying"
    assert "the token was rejected" in work.push_error
    assert (await session.start()).work.push == "retrying"
    forge.outage = None
    report = await session.until(lambda report: report.work.push == "ok")
    assert (report.work.head, report.work.push_error) == (forge.tip(), "")


def decline_pushes(forge, message):
    script = f"mkdir hooks; printf '#!/bin/sh\necho {message}; exit 1' >hooks/pre-receive; chmod +x hooks/*"
    sh(script, forge.bare())


async def test_a_declined_push_is_reported_with_the_remotes_message(session, forge):
    decline_pushes(forge, "Too large")
    await session.start()
    work = (await session.turn(f"$ {commit('a')}")).work
    assert work.push == "rejected"
    assert work.push_error == "The remote refused the push (pre-receive hook declined). Too large"


async def test_a_rejection_that_only_a_person_can_fix_is_retried_without_the_agent(session, forge):
    decline_pushes(forge, "User permission denied for writing.")
    await session.start()
    work = (await session.turn(f"$ {commit('a')}")).work
    assert work.push == "retrying"
    assert "permission denied" in work.push_error
    sh("rm -r hooks", forge.bare())
    await session.until(lambda report: report.work.push == "ok")
    assert (forge.subjects(), len(session.prompts)) == (["Write a"], 1)


MISCONFIGURATIONS = {
    "origin": "git init -q --bare ~/elsewhere && git remote set-url origin ~/elsewhere",
    "push URL": "git init -q --bare ~/elsewhere && git config remote.origin.pushurl ~/elsewhere",
    "no origin": "git remote remove origin",
    "URL rewrite": "git config url./nowhere/.insteadOf http://",
    "~/.gitconfig": "git config --global --remove-section include",
    "hook": "printf '#!/bin/sh\\nexit 1' >~/pre-push && chmod +x ~/pre-push && git config core.hooksPath ~",
    "proxy": "git config --global http.proxy http://127.0.0.1:9",
    "shallow": "git fetch -q --depth 1",
}


@pytest.mark.parametrize("script", MISCONFIGURATIONS.values(), ids=MISCONFIGURATIONS)
async def test_no_configuration_changes_where_the_runner_pushes(pushed, forge, script):
    work = (await pushed.turn(f"$ {script} && {commit('b')}")).work
    assert (work.push, work.head, forge.subjects()) == ("ok", forge.tip(), ["Write a", "Write b"])
    assert await pushed.unsaved() == ()


@pytest.mark.parametrize("content", ["[user]\\nname = someone", "[broken"])
async def test_the_agents_own_git_works_again_after_it_overwrote_its_settings(pushed, forge, content):
    await pushed.turn(f"$ printf '{content}' >~/.gitconfig")
    await pushed.turn(f"$ {commit('b')} && git push")
    assert "tool failed" not in pushed.transcript
    assert forge.subjects() == ["Write a", "Write b"]


async def test_a_push_to_another_origin_saves_nothing(pushed):
    await pushed.exec(f"{MISCONFIGURATIONS['origin']}; {commit('b')}; git push -q origin HEAD")
    assert await pushed.unsaved() == (f"commits never pushed (1): on {BRANCH}",)


@pytest.mark.parametrize("push", ["git -c core.hooksPath=.husky push -f", "git push -f --no-verify"])
async def test_no_configuration_lets_a_force_push_drop_a_persons_commit(pushed, forge, push):
    theirs = forge.push_file(BRANCH, "theirs")
    code, output = await pushed.try_exec(f"git pull -q; git reset -q --hard HEAD~; {commit('b')}; {push}")
    assert code
    assert "would drop commits that others pushed" in output
    assert forge.tip() == theirs


async def test_the_agents_own_push_does_not_bring_back_a_removed_commit(pushed, forge):
    await pushed.turn(f"$ {commit('secret')}")
    rewrite(forge, "git reset -q --hard HEAD~")
    code, output = await pushed.try_exec("git push")
    assert (code, files(forge)) == (1, {"a"})
    assert "bring back commits that were removed" in output


async def test_the_agents_own_push_is_saved_as_soon_as_it_returns(pushed):
    await pushed.exec(f"{commit('b')}; git push -q")
    assert await pushed.unsaved() == ()


async def test_the_gate_refuses_pushes_while_the_runner_is_down(pushed, forge):
    await pushed.stop()
    code, output = await pushed.try_exec(f"{commit('b')}; git push")
    assert (bool(code), files(forge)) == (True, {"a"})
    assert "can't be checked" in output


async def test_a_turn_that_changes_nothing_succeeds_during_an_outage(pushed, forge):
    forge.outage = 503
    assert (await pushed.turn("A question.")).work.push == "ok"


@pytest.mark.parametrize("name", ["agent/añadir", "agent/feat(x)", "agent/it's$(x)\u00a0\"`#%20+y"])
async def test_any_branch_name_that_git_accepts_works(forge, git_secret, tmp_path, name):
    async with session_on(forge, tmp_path, git_secret, branch=name) as session:
        await session.start()
        await session.turn(f"$ {commit('a')} && git push")
        work = (await session.turn(f"$ {commit('b')}")).work
        assert "tool failed" not in session.transcript
        assert (work.push, work.uncommitted) == ("ok", "")
        assert (forge.bare() / "refs/heads" / name).read_text().strip() == work.head
        assert await session.unsaved() == ()
