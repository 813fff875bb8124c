"""After a merge, only later changes go into the next pull request."""

import asyncio
import shutil

import pytest

from tests.gate.forge import BRANCH, sh
from tests.runner.git.steps import advised_command, announce_merge, files, rewrite, squash_merge
from tests.runner.pods import commit


@pytest.mark.parametrize("delete", [True, False])
async def test_after_a_merge_only_the_later_commits_are_pushed(pushed, forge, delete):
    head = squash_merge(forge, delete=delete)
    assert (await announce_merge(pushed, head)).commits == 0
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
    assert (await announce_merge(pushed, head)).commits == 2
    assert forge.subjects(BRANCH) == ["First", "Squashed", "Write b", "Add theirs"]


async def test_a_merge_during_a_turn_is_handled_before_the_turns_push(pushed, forge):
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
    work = await announce_merge(pushed, head if served else "1" * 40)
    assert (work.commits, work.push, work.head) == (0, "ok", forge.tip("main"))


async def test_after_a_true_merge_later_commits_start_from_the_fresh_base(pushed, forge):
    head = forge.tip()
    forge.work(f"git merge -q --no-ff -m Merged origin/{BRANCH}; git push -q origin main")
    assert (await announce_merge(pushed, head)).head == forge.tip("main")


@pytest.mark.parametrize("later", ["echo mine >b", commit("b", "mine")])
async def test_work_that_cannot_move_after_a_merge_is_kept_for_the_agent(pushed, forge, later):
    head = squash_merge(forge)
    forge.push_file("main", "b")
    before = await pushed.exec(f"{later}; git rev-parse HEAD; git status -s")
    work = await announce_merge(pushed, head)
    assert (work.push, forge.tip()) == ("rejected", "")
    assert await pushed.exec("git rev-parse HEAD; git status -s") == before
    work = (await pushed.turn("$ git add .; git commit -qm Mine")).work
    work = (await pushed.turn(f"$ {advised_command(work)} -X theirs")).work
    assert (work.push, work.commits, len(forge.subjects())) == ("ok", 1, 1)


async def pause_in_the_move_after_a_merge(session, forge):
    """Leaves the runner's checkout paused in a smudge filter, until `release` is called."""
    forge.push_file("main", "theirs")
    head, home = squash_merge(forge), session.layout.home
    wait = f"touch {home}/waiting; until [ -e {home}/go ]; do sleep 0.01; done; cat"
    await session.exec(f"git config filter.slow.smudge '{wait}'; mkdir -p .git/info")
    await session.exec("echo 'theirs filter=slow' >.git/info/attributes")
    await session.guide(merged_head=head)
    await session.agent_waits()
    return head


async def test_a_pod_that_stops_finishes_moving_the_branch(pushed, forge):
    await pause_in_the_move_after_a_merge(pushed, forge)
    pushed.task.cancel()
    await asyncio.sleep(0)
    pushed.release()
    await asyncio.wait([pushed.task])
    assert await pushed.unsaved() == ()
    assert await pushed.exec("git rev-parse HEAD") == forge.tip("main")


async def test_a_half_done_move_is_done_again_after_a_crash(pushed, forge, tmp_path):
    head, volume = await pause_in_the_move_after_a_merge(pushed, forge), pushed.layout.volume
    at_the_crash = shutil.copytree(volume, tmp_path / "crash", symlinks=True)
    pushed.release()
    await pushed.stop()
    shutil.rmtree(volume)
    at_the_crash.rename(volume)
    pushed.release()

    await pushed.start()
    work = (await pushed.until(lambda report: report.work.push == "ok")).work
    assert (work.merged_head, work.uncommitted, work.head) == (head, "", forge.tip("main"))


async def test_a_fix_inside_a_merge_commit_survives_the_merge_of_the_pull_request(pushed, forge):
    forge.push_file("main", "newer")
    await pushed.send(f"until: go\n$ git merge -q --no-ff --no-commit origin/main && {commit('fix')}")
    await pushed.agent_waits()
    await pushed.guide(merged_head=squash_merge(forge))
    pushed.release()
    work = (await pushed.finishes()).work
    assert (work.push, work.commits, work.head) == ("ok", 1, forge.tip())
    assert sh(f"git diff --name-only main {BRANCH}", forge.bare()) == "fix"
    assert await pushed.unsaved() == ()


async def test_a_head_that_the_runner_rewrote_is_unsaved_until_its_result_is_pushed(pushed, forge):
    head = squash_merge(forge)
    sh("mkdir hooks; printf '#!/bin/sh\nexit 1' >hooks/pre-receive; chmod +x hooks/*", forge.bare())
    before = await pushed.exec(f"{commit('b')}; git rev-parse HEAD")
    assert (await announce_merge(pushed, head)).push == "rejected"
    assert await pushed.exec("git for-each-ref --format='%(objectname)' refs/agentsession/kept") == before
    sh("rm -r hooks", forge.bare())
    assert (await pushed.turn("Go on.")).work.uncommitted == ""
    assert await pushed.exec("git for-each-ref refs/agentsession/kept") == ""
    assert await pushed.unsaved() == ()


@pytest.mark.parametrize("target", ["HEAD~", "origin/main"])
async def test_a_person_who_resets_the_merged_branch_undoes_nothing(pushed, forge, target):
    await announce_merge(pushed, squash_merge(forge, delete=False))
    rewrite(forge, f"git reset -q --hard {target}")
    work = (await pushed.turn("Anything.")).work
    assert (work.push, work.commits, await pushed.exec("cat a")) == ("ok", 0, "ours")


async def test_a_commit_that_was_removed_just_before_the_merge_and_deletion_stays_away(pushed, forge):
    await pushed.turn(f"$ {commit('secret')}")
    rewrite(forge, "git reset -q --hard HEAD~")
    assert (await announce_merge(pushed, squash_merge(forge))).commits == 0
    await pushed.turn(f"$ {commit('b')}")
    assert files(forge) == {"a", "b"}
    assert "Write secret" in pushed.prompts[-1]


@pytest.mark.parametrize("during_the_push", [False, True])
async def test_a_commit_that_was_pushed_between_the_merge_and_the_deletion_is_kept(
    pushed, forge, during_the_push
):
    head = squash_merge(forge, delete=False)
    if during_the_push:
        hook = f"#!/bin/sh\ngit update-ref refs/heads/main {forge.tip('main')}"
        sh(
            f"git branch -f main main~; mkdir hooks; echo '{hook}' >hooks/post-receive; chmod +x hooks/*",
            forge.bare(),
        )
    await pushed.turn(f"$ {commit('b')}")
    sh(f"git branch -qD {BRANCH}", forge.bare())
    assert ((await announce_merge(pushed, head)).push, forge.subjects()) == ("ok", ["Write b"])


async def test_the_work_goes_on_after_the_agent_has_pruned_the_merged_commits(pushed, forge):
    await announce_merge(pushed, squash_merge(forge))
    work = (
        await pushed.turn(f"$ git reflog expire --expire=now --all; git gc -q --prune=now; {commit('b')}")
    ).work
    assert (work.push, forge.subjects()) == ("ok", ["Write b"])
