"""The runner keeps whatever people do to the branch and its base."""

import pytest

from tests.gate.forge import BRANCH, sh
from tests.runner.git.steps import advised_command, during_a_turn, files, rewrite
from tests.runner.pods import commit


async def test_what_others_pushed_is_pulled_and_the_agent_is_told_once(pushed, forge):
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


async def test_the_agent_is_asked_to_resolve_a_conflict_with_what_others_pushed(pushed, forge):
    work = await during_a_turn(pushed, commit("b"), lambda: forge.push_file(BRANCH, "b"))
    assert (work.push, work.uncommitted) == ("rejected", "")
    assert advised_command(work) == f"git merge --autostash origin/{BRANCH}"
    assert forge.subjects() == ["Write a", "Add b"]
    assert (await pushed.turn(f"$ git merge --no-edit -X ours origin/{BRANCH}")).work.push == "ok"
    assert {"Add b", "Write b"} < set(forge.subjects())


async def test_the_agent_may_rewrite_its_own_commits_and_rebase_those_of_others(pushed, forge):
    await pushed.turn("$ git commit -q --amend -m Afixed")
    forge.push_file(BRANCH, "theirs")
    forge.push_file("main", "newer")
    await pushed.turn("$ git fetch -q && git rebase origin/main")
    assert forge.subjects(BRANCH) == ["First", "Add newer", "Afixed", "Add theirs"]


@pytest.mark.parametrize("later", ["true", commit("c")])
async def test_a_commit_that_a_person_force_pushed_away_stays_away(pushed, forge, later):
    await pushed.turn(f"$ {commit('secret')}")
    rewrite(forge, "git reset -q --hard HEAD~")
    work = (await pushed.turn(f"$ test ! -e secret && {later}")).work
    assert (work.push, work.head, work.uncommitted) == ("ok", forge.tip(), "")
    assert files(forge) == ({"a"} if later == "true" else {"a", "c"})
    assert "Write secret" in pushed.prompts[-1]
    assert await pushed.unsaved() == ()


async def test_a_commit_removed_during_a_turn_stays_away_even_if_the_agent_rebases(pushed, forge):
    await pushed.turn(f"$ {commit('secret')}")
    forge.push_file("main", "newer")
    script = f"{commit('c')} && git pull -q --rebase origin main"
    work = await during_a_turn(pushed, script, lambda: rewrite(forge, "git reset -q --hard HEAD~"))
    assert (work.push, files(forge)) == ("ok", {"a", "c", "newer"})
    assert "Write secret" not in forge.subjects()


async def test_a_removed_commit_returns_by_a_cherry_pick_and_not_by_a_reset(pushed, forge):
    removed = (await pushed.turn(f"$ {commit('b')}")).work.head
    rewrite(forge, "git reset -q --hard HEAD~")
    await pushed.turn(f"$ git reset -q --hard {removed}")
    assert files(forge) == {"a"}
    await pushed.turn(f"$ git cherry-pick -x {removed}")
    assert files(forge) == {"a", "b"}


async def test_the_agent_is_asked_to_redo_work_that_needs_a_removed_commit(pushed, forge):
    await pushed.turn(f"$ {commit('b')}")
    work = await during_a_turn(
        pushed, commit("b", "more"), lambda: rewrite(forge, "git reset -q --hard HEAD~")
    )
    assert (work.push, files(forge)) == ("rejected", {"a"})
    assert "Write b" in work.push_error
    work = (
        await pushed.turn(
            f"$ {advised_command(work)} || (git add b && GIT_EDITOR=true git rebase --continue)"
        )
    ).work
    assert (work.push, forge.subjects()) == ("ok", ["Write a", "Write b"])
    assert sh(f"git show {BRANCH}:b", forge.bare()) == "more"


async def test_an_update_by_rebase_leaves_one_copy_of_each_commit(pushed, forge):
    forge.push_file("main", "newer")
    await during_a_turn(pushed, commit("b"), lambda: rewrite(forge, "git rebase -q origin/main"))
    assert forge.subjects(BRANCH) == ["First", "Add newer", "Write a", "Write b"]
    await pushed.turn("$ git reset -q --hard HEAD~2")  # The rebased commit is still the agent's own.
    assert forge.subjects() == []


async def test_a_commit_that_was_taken_off_the_base_does_not_return_through_the_branch(session, forge):
    forge.push_file("main", "secret")
    await session.start()
    await session.turn(f"$ {commit('a')}")
    rewrite(forge, "git reset -q --hard HEAD~", "main")
    await session.turn(f"$ {commit('b')}")
    assert forge.subjects(BRANCH) == ["First", "Write a", "Write b"]


async def test_the_agent_is_asked_to_restore_a_persons_commit_that_it_dropped(pushed, forge):
    theirs = forge.push_file(BRANCH, "theirs")
    work = (await pushed.turn(f"$ git reset -q --hard HEAD~ && {commit('b')}")).work
    assert (work.push, forge.tip()) == ("rejected", theirs)
    assert "Add theirs" in work.push_error
    assert (await pushed.turn(f"$ {advised_command(work)} --no-edit")).work.push == "ok"
    assert files(forge) == {"a", "b", "theirs"}


@pytest.mark.parametrize(
    ("meanwhile", "push", "left"),
    [
        ("git commit -q --amend -m Reworded", "rejected", {"a", "theirs"}),
        ("git reset -q --hard HEAD~", "ok", {"a"}),
    ],
)
async def test_a_persons_commit_is_protected_unless_they_remove_it_too(pushed, forge, meanwhile, push, left):
    forge.push_file(BRANCH, "theirs")
    work = await during_a_turn(pushed, "git reset -q --hard HEAD~", lambda: rewrite(forge, meanwhile))
    assert (work.push, files(forge)) == (push, left)


async def test_a_deleted_branch_is_pushed_again_only_after_the_agent_knows_and_changes_it(pushed, forge):
    work = await during_a_turn(pushed, commit("b"), lambda: sh(f"git branch -qD {BRANCH}", forge.bare()))
    assert (work.push, forge.tip()) == ("rejected", "")
    assert (await pushed.turn("Go on.")).work.push == "ok"
    assert "Someone deleted" in pushed.prompts[-1]
    sh(f"git branch -qD {BRANCH}", forge.bare())
    assert ((await pushed.turn("Anything.")).work.commits, forge.tip()) == (0, "")


@pytest.mark.parametrize("change", ["git branch trunk main", "git branch -m main trunk"])
async def test_the_base_follows_the_pull_request(pushed, forge, change):
    sh(change, forge.bare())
    forge.push_file("trunk", "newer")
    await pushed.guide(base_branch="trunk")
    work = (await pushed.turn("$ git merge --no-edit origin/trunk")).work
    assert (work.push, work.commits, files(forge)) == ("ok", 2, {"a", "newer"})
    assert "The base branch is now trunk." in pushed.prompts[-1]
    assert ("origin/main" in await pushed.exec("git branch -r")) == ("-m" not in change)


async def test_a_changed_file_is_never_overwritten_by_what_others_pushed(pushed, forge):
    work = await during_a_turn(pushed, f"{commit('b')}; echo mine >c", lambda: forge.push_file(BRANCH, "c"))
    assert work.push == "rejected"
    assert "in the way" in work.push_error
    assert await pushed.exec("cat c") == "mine"


@pytest.mark.parametrize(("ours", "theirs"), [("out", "out"), ("out/x", "out"), ("out", "out/x")])
async def test_an_ignored_file_is_never_overwritten_by_what_others_pushed(pushed, forge, ours, theirs):
    script = f"echo out >.gitignore; mkdir -p $(dirname {ours}); echo mine >{ours}; {commit('b')}"
    theirs = f"mkdir -p $(dirname {theirs}); {commit(theirs)}"
    work = await during_a_turn(pushed, script, lambda: rewrite(forge, theirs))
    assert (f"overwrite {ours}." in work.push_error, await pushed.exec(f"cat {ours}")) == (True, "mine")


@pytest.mark.parametrize(
    ("how", "stays"),
    [
        ("git cherry-pick $X", True),
        ("git merge --no-edit $X", True),
        ("git merge -m \"Merge branch 'main'\" $X", False),
    ],
)
async def test_a_commit_that_a_person_moves_from_the_base_to_the_branch_stays(pushed, forge, how, stays):
    misplaced = forge.push_file("main", "misplaced")
    await pushed.turn(f"$ {commit('b')}")
    rewrite(forge, "git reset -q --hard HEAD~", "main")
    rewrite(forge, f"X={misplaced}; {how}")
    assert (await pushed.turn(f"$ {commit('c')}")).work.push == "ok"
    assert ("misplaced" in files(forge)) == ("Add misplaced" in pushed.prompts[-1]) == stays


async def test_a_plain_rebase_does_not_bring_back_a_removed_commit_that_later_work_changed(pushed, forge):
    await pushed.turn(f"$ {commit('env', 'secret')}")
    removal = f"git reset -q --hard HEAD~; {commit('theirs')}"
    await during_a_turn(pushed, "echo more >>env; git commit -qam More", lambda: rewrite(forge, removal))
    work = (await pushed.turn(f"$ git rebase origin/{BRANCH}")).work
    assert (work.push, files(forge)) == ("rejected", {"a", "theirs"})


@pytest.mark.parametrize(
    "take", ["git merge -s ours --no-edit @{u}", "git reset --soft @{u}; git commit -m All"]
)
async def test_merging_a_persons_commit_without_its_change_is_rejected(pushed, forge, take):
    script = f"{commit('b')}; git fetch; {take}; git push"
    work = await during_a_turn(pushed, script, lambda: rewrite(forge, "git rm -q a; git commit -qm Remove"))
    assert (work.push, files(forge)) == ("rejected", set())
    assert ((await pushed.turn(f"$ {advised_command(work)}")).work.push, files(forge)) == ("ok", {"b"})


async def test_dropping_part_of_a_persons_commit_is_rejected_after_they_push_again(pushed, forge):
    await pushed.send("until: go")
    await pushed.agent_waits()
    rewrite(forge, "echo fix >fix; git add .; git commit -q --amend --no-edit")
    await pushed.exec("git fetch -q; git merge -q -s ours --no-edit @{u}")
    forge.push_file(BRANCH, "later")
    pushed.release()
    work = (await pushed.finishes()).work
    assert (work.push, files(forge)) == ("rejected", {"a", "fix", "later"})
    assert ((await pushed.turn(f"$ {advised_command(work)}")).work.push, files(forge)) == (
        "ok",
        {"a", "fix", "later"},
    )


async def test_the_agent_may_revert_a_commit_that_it_has_just_pulled(pushed, forge):
    work = await during_a_turn(
        pushed, "git pull; git revert --no-edit HEAD", lambda: forge.push_file(BRANCH, "b")
    )
    assert (work.push, files(forge)) == ("ok", {"a"})


async def test_the_advice_works_from_another_branch_and_with_a_file_that_setup_changed(session, forge):
    await session.start(setup_once="echo setup >>README")
    await session.turn("$ echo one >a; git add a; git commit -qm One")
    script = "echo two >a; git commit -qm Two a; git switch -q main"
    work = await during_a_turn(
        session, script, lambda: rewrite(forge, "echo 1 >a; git commit -qa --amend -m 1")
    )
    switch, rebase = work.push_error.split("`")[1:4:2]
    work = (await session.turn(f"$ {switch} && {rebase} -X theirs")).work
    assert (work.push, work.uncommitted, forge.subjects()) == ("ok", "", ["1", "Two"])


async def test_names_that_are_not_utf_8_reach_the_agent_as_text(pushed, forge):
    file, header = (
        "$(printf 'caf\\351')",
        "author Ren\\351 <r@example.com> 1 +0000\\ncommitter R <r@example.com> 1 +0000",
    )
    raw = f"printf 'tree %s\\nparent %s\\n{header}\\n\\nOld\\n' $(git write-tree) $(git rev-parse HEAD)"
    theirs = f"echo theirs >{file}; git add .; git reset -q $({raw} | git hash-object -t commit -w --stdin)"
    work = await during_a_turn(
        pushed, f"echo ours >{file}; git add .; git commit -qm New", lambda: rewrite(forge, theirs)
    )
    assert "(in caf" in work.push_error
    await pushed.turn("Go on.")
    assert "Old (Ren?)" in pushed.prompts[-1]
    assert pushed.prompts[-1].encode()


async def test_a_submodule_that_a_person_removes_leaves_nothing_behind(session, forge):
    forge.create("lib")
    rewrite(
        forge, "git -c protocol.file.allow=always submodule -q add ../lib.git; git commit -qm Lib", "main"
    )
    await session.start(submodules=True)
    await session.turn(f"$ {commit('a')}")
    rewrite(forge, "git rm -q lib; git commit -qm 'Remove lib'")
    assert (await session.turn("More.")).work.uncommitted == ""
    assert await session.unsaved() == ()


async def test_an_agent_that_resolved_a_rewrite_by_itself_is_only_asked_to_check(pushed, forge):
    script = f"{commit('a', 'later')}; git pull --rebase -X theirs"
    work = await during_a_turn(
        pushed, script, lambda: rewrite(forge, "echo 1 >a; git commit -qa --amend -m 1")
    )
    assert (work.push, "Check that" in work.push_error) == ("rejected", True)
    assert (await pushed.turn("Nothing came back.")).work.head == work.head == forge.tip()
