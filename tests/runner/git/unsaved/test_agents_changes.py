"""Whatever the agent does in its clone, its work is either pushed or reported as unsaved."""

import pytest

from agentsession.runner.inspect import reading
from tests.gate.forge import BRANCH
from tests.runner.git.steps import advised_command, during_a_turn
from tests.runner.pods import commit


async def test_the_remote_follows_when_the_agent_undoes_its_commits(pushed, forge):
    await pushed.turn(f"$ {commit('b')}")
    await pushed.turn("$ git reset -q --hard HEAD~")
    assert forge.subjects() == ["Write a"]
    work = (await pushed.turn("$ git reset -q --hard main")).work
    assert (work.push, work.commits, forge.subjects()) == ("ok", 0, [])


async def test_a_commit_and_its_revert_are_no_change(session, forge):
    await session.start()
    work = (await session.turn(f"$ {commit('a')} && git revert --no-edit HEAD")).work
    assert (work.push, work.commits, work.uncommitted, forge.tip()) == ("ok", 0, "", "")
    assert await session.unsaved() == ()


async def test_the_branch_is_pushed_wherever_head_points(pushed, forge):
    work = (await pushed.turn(f"$ {commit('b')} && git checkout -q main")).work
    assert (work.push, work.head, work.commits, work.uncommitted) == ("ok", forge.tip(), 2, "")
    await pushed.turn("More.")
    assert f"git switch {BRANCH}" in pushed.prompts[-1]


@pytest.mark.parametrize(
    "leave", ["git switch -qc feature", "git switch -q --detach", "git branch -m feature"]
)
async def test_commits_that_continue_the_branch_under_another_name_are_pushed(pushed, forge, leave):
    work = (await pushed.turn(f"$ {leave} && {commit('b')}")).work
    assert (work.push, work.uncommitted, forge.subjects()) == ("ok", "", ["Write a", "Write b"])
    assert await pushed.exec("git branch --show-current") != BRANCH
    assert await pushed.unsaved() == ()


ELSEWHERE = {
    "another branch": (f"git switch -qc side main && {commit('b')}", "commits on side"),
    "the base": (f"git switch -q main && {commit('b')} && git switch -q -", "commits on main"),
    "a worktree": (f"git worktree add -qd ~/w && cd ~/w && {commit('b')}", "commits on the detached HEAD"),
    "a worktree's files": ("git worktree add -qd ~/w && touch ~/w/b", "w/b"),
    "a stash": ("echo two >a && git stash -q", "stashed changes"),
    "a clone under HOME": (f"git clone -q . ~/src/copy && cd ~/src/copy && {commit('b')}", "src/copy"),
    "a new repository": (f"git init -q ~/tool && cd ~/tool && {commit('b')}", "home/tool"),
}


@pytest.mark.parametrize(("script", "expected"), ELSEWHERE.values(), ids=ELSEWHERE)
async def test_work_outside_the_branch_is_reported_and_counts_as_unsaved(pushed, forge, script, expected):
    work = (await pushed.turn(f"$ {script}")).work
    assert expected in work.uncommitted
    assert forge.subjects() == ["Write a"]
    assert await pushed.unsaved()


NO_WORK = {
    "cherry-picked": f"git switch -qc side main && {commit('b')} && git switch -q - && git cherry-pick side",
    "a backup": f"{commit('b')} && git branch old && git reset --soft main && git commit -qm All",
    "a colleague's branch": "git fetch -q && git switch -q colleague && git switch -q -",
    "pulled from a clone": f"git clone -q . ~/c && (cd ~/c && {commit('b')}) && git pull -q ~/c HEAD",
    "a nested worktree": f"git worktree add -qb w .tool/w && (cd .tool/w && {commit('b')}) && git merge -q w",
    "a clone that was only read": "git clone -q . ~/c",
    "a tool's cache": f"git init -q ~/.cache/tool && cd ~/.cache/tool && {commit('b')}",
}


@pytest.mark.parametrize("script", NO_WORK.values(), ids=NO_WORK)
async def test_commits_whose_changes_are_on_the_remote_are_not_asked_about(pushed, forge, script):
    forge.push_file("colleague", "theirs")
    work = (await pushed.turn(f"$ {script}")).work
    assert "tool failed" not in pushed.transcript
    assert (work.push, work.uncommitted) == ("ok", "")
    assert await pushed.unsaved() == ()


async def test_a_colleagues_branch_that_is_checked_out_is_not_pushed_as_the_sessions(session, forge):
    forge.push_file("colleague", "theirs")
    await session.start()
    work = (await session.turn("$ git switch -q colleague")).work
    assert (work.commits, work.uncommitted, forge.tip()) == (0, "", "")


async def test_a_pointer_to_an_unpushed_submodule_commit_is_not_pushed(session, forge):
    forge.create("lib")
    forge.work(
        "git -c protocol.file.allow=always submodule -q add ../lib.git; git commit -qm Lib; git push -q"
    )
    await session.start(submodules=True)
    work = (await session.turn(f"$ (cd lib && {commit('a')}) && git commit -qam Bump")).work
    assert (work.push, forge.tip()) == ("rejected", "")
    assert "point lib at a commit that exists only here" in work.push_error
    forge.push_file("main", "released", name="lib")
    script = "(cd lib && git fetch -q && git checkout -q origin/main) && git commit -qa --amend -m Bump"
    assert (await session.turn(f"$ {script}")).work.push == "ok"


async def test_a_repository_that_was_committed_as_a_pointer_is_not_pushed(session, forge):
    await session.start()
    work = (await session.turn(f"$ git init -q app && (cd app && {commit('a')}) && {commit('b')}")).work
    assert (work.push, advised_command(work), forge.tip()) == ("rejected", "git rm --cached app", "")


async def test_files_that_setup_changed_are_not_work_until_the_agent_edits_them(session, forge, capfd):
    await session.start(
        setup_once="echo locked >README; mkdir build; touch build/out", setup_every_start="date +%N >stamp"
    )
    await session.start()
    assert (await session.turn("Look around.")).work.uncommitted == ""
    assert await session.unsaved() == ()
    capfd.readouterr()
    assert (await reading.diff(session.layout), capfd.readouterr().out) == (0, "")
    forge.push_file(BRANCH, "README")  # A file that setup changed does not block a pull either.
    await session.start()
    work = (await session.turn("$ echo mine >stamp; touch build/new")).work
    assert (work.head, sorted(work.uncommitted.splitlines())) == (forge.tip(), ["?? build/new", "?? stamp"])
    await session.start()
    assert await session.unsaved() == ("untracked files (2): stamp, build/new",)


async def test_a_start_leaves_the_agents_own_rebase_alone(pushed):
    await pushed.exec("GIT_SEQUENCE_EDITOR='echo break >>' git rebase -qi HEAD~")
    await pushed.start()
    assert "a rebase is under way" in str(await pushed.unsaved())


async def test_an_experiment_on_another_branch_never_touches_the_sessions(pushed, forge):
    await pushed.turn("$ git switch -qc experiment")
    await pushed.turn(f"$ git reset -q --hard origin/main && {commit('b')}")
    assert forge.subjects() == ["Write a"]


async def test_what_background_work_commits_on_a_scratch_branch_is_not_pushed(pushed, forge):
    job = f"git switch -qc scratch; {commit('debug')}; touch ~/ready; until [ -e ~/go ]; do sleep 0.01; done"
    await pushed.guide(background_grace=600)
    await pushed.send(f"job: {job}; git switch -q -; git branch -qD scratch\nuntil: ready")
    await pushed.until(lambda report: report.turn.waiting)
    pushed.release()
    assert ((await pushed.finishes()).work.uncommitted, forge.subjects()) == ("", ["Write a"])


async def test_a_lock_file_that_git_left_behind_is_reported(pushed, forge):
    script = f"{commit('b')}; touch -d '1 hour ago' .git/index.lock"
    work = await during_a_turn(pushed, script, lambda: forge.push_file(BRANCH, "theirs"))
    assert (work.push, ".git/index.lock" in work.push_error) == ("rejected", True)
    assert (await pushed.turn("$ rm .git/index.lock")).work.push == "ok"
