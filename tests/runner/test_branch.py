import asyncio
import shutil

import pytest

from tests.gate.forge import BRANCH, sh
from tests.runner.pods import commit


@pytest.fixture
async def pushed(session):
    """A session whose first commit is on the remote."""
    await session.start()
    await session.turn(f"$ {commit('a')}")
    return session


def squash_merge(forge, *, delete=True):
    head = forge.tip()
    forge.work(f"git merge -q --squash origin/{BRANCH}; git commit -qm Squashed; git push -q origin main")
    if delete:
        sh(f"git branch -qD {BRANCH}", forge.bare())
    return head


async def dealt_with(session, head):
    await session.guide(merged_head=head)
    return (await session.until(lambda report: report.work.merged_head == head)).work


async def during_a_turn(session, script, meanwhile):
    await session.send(f"until: go\n$ {script}")
    await session.agent_waits()
    meanwhile()
    session.release()
    return (await session.finishes()).work


async def test_the_agent_is_told_once_of_what_others_pushed_and_has_it(pushed, forge):
    forge.push_file(BRANCH, "theirs")
    await pushed.turn(f"$ cat theirs && {commit('b')}")
    await pushed.turn("More.")
    assert "Add theirs (reviewer)" in pushed.prompts[1]
    assert "Write a" not in pushed.prompts[1]
    assert pushed.prompts[2] == "More."
    assert forge.subjects() == ["Write a", "Add theirs", "Write b"]


async def test_what_others_push_during_a_turn_is_merged_in(pushed, forge):
    work = await during_a_turn(pushed, commit("b"), lambda: forge.push_file(BRANCH, "theirs"))
    assert (work.push, work.head) == ("ok", forge.tip())
    assert {"Add theirs", "Write b"} < set(forge.subjects())


async def test_a_conflict_with_what_others_pushed_is_the_agents_to_resolve(pushed, forge):
    work = await during_a_turn(pushed, commit("b"), lambda: forge.push_file(BRANCH, "b"))
    assert (work.push, work.uncommitted) == ("rejected", "")
    assert f"git merge origin/{BRANCH}" in work.push_error
    assert forge.subjects() == ["Write a", "Add b"]
    assert (await pushed.turn(f"$ git merge --no-edit -X ours origin/{BRANCH}")).work.push == "ok"
    assert {"Add b", "Write b"} < set(forge.subjects())


async def test_the_agent_may_rewrite_its_own_commits_and_rebase_those_of_others(pushed, forge):
    await pushed.turn("$ git commit -q --amend -m Amended")
    forge.push_file(BRANCH, "theirs")
    forge.push_file("main", "newer")
    await pushed.turn("$ git fetch -q && git rebase origin/main")
    assert forge.subjects(BRANCH) == ["First", "Add newer", "Amended", "Add theirs"]


async def test_a_persons_commit_survives_the_agents_reset(pushed, forge):
    forge.push_file(BRANCH, "theirs")
    await pushed.turn(f"$ git reset -q --hard HEAD~ && {commit('b')}")
    assert {"Add theirs", "Write b"} < set(forge.subjects())


async def test_work_on_another_local_branch_is_pushed_without_dropping_the_earlier(pushed, forge):
    await pushed.turn(f"$ git checkout -qb side origin/main && {commit('b')}")
    assert {"Write a", "Write b"} < set(forge.subjects())


async def test_plain_git_push_works_and_a_force_push_over_others_is_stopped(session, forge):
    await session.start()
    await session.exec(f"{commit('a')}; git push; git commit -q --amend -m Amended; git push --force")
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


def decline_pushes(forge, words):
    script = f"mkdir hooks; printf '#!/bin/sh\necho {words}; exit 1' >hooks/pre-receive; chmod +x hooks/*"
    sh(script, forge.bare())


async def test_a_push_that_the_remote_declines_is_rejected_in_its_words(session, forge):
    decline_pushes(forge, "Too large")
    await session.start()
    work = (await session.turn(f"$ {commit('a')}")).work
    assert work.push == "rejected"
    assert work.push_error == "The remote refused the push (pre-receive hook declined). Too large"


async def test_a_push_that_only_a_person_can_let_in_is_retried_without_the_agent(session, forge):
    decline_pushes(forge, "User permission denied for writing.")
    await session.start()
    work = (await session.turn(f"$ {commit('a')}")).work
    assert work.push == "retrying"
    assert "permission denied" in work.push_error
    sh("rm -r hooks", forge.bare())
    await session.until(lambda report: report.work.push == "ok")
    assert (forge.subjects(), len(session.prompts)) == (["Write a"], 1)


@pytest.mark.parametrize("delete", [True, False])
async def test_after_a_merge_only_the_later_commits_are_pushed(pushed, forge, delete):
    head = squash_merge(forge, delete=delete)
    assert (await dealt_with(pushed, head)).commits == 0
    assert await pushed.unsaved() == ()
    assert (await pushed.start()).work.merged_head == head
    work = (await pushed.turn(f"$ {commit('b')}")).work
    assert (work.commits, work.subject, work.push) == (1, "Write b", "ok")
    assert forge.subjects(BRANCH) == ["First", "Squashed", "Write b"]
    assert "Others" not in pushed.prompts[-1]


async def test_commits_pushed_before_the_merge_was_known_move_onto_the_base(pushed, forge):
    head = squash_merge(forge, delete=False)
    await pushed.turn(f"$ {commit('b')}")
    forge.push_file(BRANCH, "theirs")
    assert (await dealt_with(pushed, head)).commits == 2
    assert forge.subjects(BRANCH) == ["First", "Squashed", "Write b", "Add theirs"]


async def test_a_merge_during_a_turn_is_dealt_with_before_its_push(pushed, forge):
    await pushed.send(f"until: go\n$ {commit('b')}")
    await pushed.agent_waits()
    await pushed.guide(merged_head=squash_merge(forge))
    pushed.release()
    await pushed.finishes()
    assert forge.subjects(BRANCH) == ["First", "Squashed", "Write b"]


@pytest.mark.parametrize("served", [True, False])
async def test_a_head_behind_the_merged_one_has_no_commits(pushed, forge, served):
    forge.push_file(BRANCH, "theirs")
    head = squash_merge(forge)
    work = await dealt_with(pushed, head if served else "1" * 40)
    assert (work.commits, work.push, work.head) == (0, "ok", forge.tip("main"))


async def test_after_a_true_merge_later_commits_start_from_the_fresh_base(pushed, forge):
    head = forge.tip()
    forge.work(f"git merge -q --no-ff -m Merged origin/{BRANCH}; git push -q origin main")
    assert (await dealt_with(pushed, head)).head == forge.tip("main")


@pytest.mark.parametrize("later", ["echo mine >a", commit("b", "mine")])
async def test_work_that_cannot_move_after_a_merge_is_kept_for_the_agent(pushed, forge, later):
    head = squash_merge(forge)
    forge.push_file("main", "b")
    before = await pushed.exec(f"{later}; git rev-parse HEAD; git status -s")
    work = await dealt_with(pushed, head)
    assert (work.push, forge.tip()) == ("rejected", "")
    assert await pushed.exec("git rev-parse HEAD; git status -s") == before
    remedy = work.push_error.split("`")[1]
    work = (await pushed.turn(f"$ git commit -qam Mine; {remedy} -X theirs")).work
    assert (work.push, work.commits, len(forge.subjects())) == ("ok", 1, 1)


async def halfway_off_the_merged_head(session, forge):
    """The runner's rebase waits in a filter until `release`."""
    forge.push_file("main", "theirs")
    head, home = squash_merge(forge), session.layout.home
    wait = f"touch {home}/waiting; until [ -e {home}/go ]; do sleep 0.01; done; cat"
    await session.exec(f"git config filter.slow.smudge '{wait}'; mkdir -p .git/info")
    await session.exec("echo 'theirs filter=slow' >.git/info/attributes")
    await session.guide(merged_head=head)
    await session.agent_waits()
    return head


async def test_a_pod_that_stops_finishes_the_runners_own_rebase(pushed, forge):
    await halfway_off_the_merged_head(pushed, forge)
    pushed.task.cancel()
    await asyncio.sleep(0)
    pushed.release()
    await asyncio.wait([pushed.task])
    assert await pushed.unsaved() == ()
    assert await pushed.exec("git rev-parse HEAD") == forge.tip("main")


async def test_the_runners_own_rebase_is_done_again_after_a_crash(pushed, forge, tmp_path):
    head, clone = await halfway_off_the_merged_head(pushed, forge), pushed.layout.clone
    at_the_crash = shutil.copytree(clone, tmp_path / "crash", symlinks=True)
    pushed.release()
    await pushed.stop()
    shutil.rmtree(clone)
    at_the_crash.rename(clone)

    await pushed.start()
    work = await dealt_with(pushed, head)
    assert (work.push, work.uncommitted, work.head) == ("ok", "", forge.tip("main"))


async def test_a_start_leaves_the_agents_own_rebase_alone(pushed):
    await pushed.exec("GIT_SEQUENCE_EDITOR='echo break >>' git rebase -qi HEAD~")
    await pushed.start()
    assert "a rebase is under way" in str(await pushed.unsaved())
