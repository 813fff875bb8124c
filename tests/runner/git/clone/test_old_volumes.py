"""The runner continues the branch on a volume that an earlier release left."""

import pytest

from tests.formats.volumes import each_volume, unpack
from tests.gate.forge import BRANCH, sh
from tests.runner.git.steps import advised_command, files, rewrite
from tests.runner.pods import commit


@pytest.fixture
def old(archive, session, forge):
    unpack(archive, session.layout.volume, remote=forge.bare())
    (session.layout.home / "proceed").touch()
    sh(f"git config remote.origin.url {forge.url()}", session.layout.clone)
    # The fake agent starts a new conversation, in which it would do the task again.
    journal = session.layout.state / "journal.json"
    journal.write_text(journal.read_text().replace("$ echo", "echo"))
    return session


@each_volume("pushed")
async def test_pushed_work_goes_on_and_the_agent_can_still_push(old, forge):
    work = (await old.start()).work
    assert (work.push, work.commits, work.head) == ("ok", 1, forge.tip())
    await old.exec(f"{commit('a')}; git push")
    await old.turn(f"$ {commit('b')}")
    assert {"pushed.txt", "a", "b"} <= files(forge)


@each_volume("pushed")
@pytest.mark.parametrize("was_fetched", [False, True])
async def test_a_commit_that_was_removed_before_the_upgrade_stays_away(old, forge, was_fetched):
    rewrite(forge, "git reset -q --hard HEAD~")
    if was_fetched:
        await old.exec(f"git fetch -q {forge.bare()} '+refs/heads/*:refs/remotes/origin/*'")
    await old.start()
    await old.turn(f"$ {commit('b')}")
    assert forge.subjects() == ["Write b"]


@each_volume("pushed")
async def test_without_an_agreed_head_only_a_fast_forward_is_pushed(old, forge):
    head = forge.tip()
    await old.exec("git commit -q --amend -m Afixed")
    await old.start()
    work = (await old.until(lambda report: report.work.push == "rejected")).work
    assert (forge.tip(), advised_command(work)) == (head, f"git merge --autostash origin/{BRANCH}")
    assert (await old.turn(f"$ {advised_command(work)} --no-edit")).work.push == "ok"


@each_volume("cut-off")
async def test_a_turn_that_was_cut_off_gets_its_commit_pushed(old, forge):
    await old.start()
    work = (await old.finishes()).work
    assert (work.push, work.head) == ("ok", forge.tip())
    assert {"pushed.txt", "unpushed.txt"} <= files(forge)


@each_volume("merged")
async def test_after_a_merge_only_later_commits_are_pushed(old, forge):
    work = (await old.start()).work
    assert (work.push, work.commits, work.merged_head) == ("ok", 0, forge.tip())
    await old.guide(merged_head=forge.tip())
    await old.turn(f"$ {commit('b')}")
    assert forge.subjects() == ["Write b"]
