from unittest.mock import create_autospec

import pytest

from agentsession.runner import volume
from agentsession.runner.git.plumbing.command import Git
from tests.gate.forge import BRANCH, sh
from tests.runner.inspect.workspaces import TRAPS
from tests.runner.pods import commit, unsaved

EDIT = "echo two >file"
COMMIT = "git commit -q --allow-empty -m Work"
CONFLICT = "for n in a b; do git checkout -qb $n main; echo $n >file; git commit -qam $n; done"

UNSAVED = {
    "changed": (EDIT, "changed files (1): file"),
    "deleted": ("rm file", "changed files (1): file"),
    "mode": ("chmod +x file", "changed files (1): file"),
    "staged": (f"{EDIT}; git add file; echo one >file", "staged files (1): file"),
    "untracked": ("mkdir new; touch 'new/a b'", "untracked files (1): new/"),
    "nested repository": ("git init -q inner", "untracked files (1): inner/"),
    "stash": (f"{EDIT}; git stash -q", "stashed changes"),
    "rebase": ("GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD", "a rebase is under way"),
    "merge": (f"{CONFLICT}; ! git merge a", "a merge is under way"),
    "cherry-pick": (f"{CONFLICT}; ! git cherry-pick a", "a cherry-pick is under way"),
    "commit": (COMMIT, "commits never pushed (1): on agent/work"),
    "other branch": (f"git checkout -qb side; {COMMIT}; git checkout -q main", "on side"),
    "tag": (f"{COMMIT}; git tag -am Tag v1; git reset -q --hard main", "on v1"),
    "detached": (f"git checkout -q --detach; {COMMIT}", "on a detached HEAD"),
    "other remote": (f"{COMMIT}; git update-ref refs/remotes/backup/work HEAD", "commits never pushed"),
    "other origin": (f"{COMMIT}; git update-ref refs/remotes/origin/{BRANCH} HEAD", "commits never pushed"),
    "replaced": (f"{COMMIT}; git replace --graft origin/main HEAD", "commits never pushed"),
    "assume-unchanged": (f"git update-index --assume-unchanged file; {EDIT}", "changed files (1): file"),
    "skip-worktree": (f"git update-index --skip-worktree file; {EDIT}", "changed files (1): file"),
    "hidden untracked": ("git config status.showUntrackedFiles no; touch new", "untracked files (1): new"),
    "other work tree": (f"cp -a . ../copy; git config core.worktree $PWD/../copy; {EDIT}", "changed files"),
    "submodule file": (f"git config submodule.lib.ignore all; cd lib; {EDIT}", "lib: changed files"),
    "submodule stash": (f"cd lib; {EDIT}; git stash -q", "lib: stashed changes"),
    "submodule commit": (
        f"(cd lib; {COMMIT}); git commit -qam Bump; git update-ref refs/remotes/origin/{BRANCH} HEAD",
        "lib: commits never pushed",
    ),
    "removed submodule": (
        f"(cd lib; git checkout -qb side; {COMMIT}); git submodule -q deinit -f lib",
        "commits never pushed (1): on side",
    ),
    "absent submodule": ("git submodule -q deinit lib; touch lib/new", "lib: files in a submodule"),
    "worktree file": (f"git worktree add -q ../extra; cd ../extra; {EDIT}", "extra: changed files"),
    "ignored worktree": ("git worktree add -q w.log; touch w.log/new", "w.log: untracked files"),
    "worktree commit": (f"git worktree add -qd ../extra; cd ../extra; {COMMIT}", "on a detached HEAD"),
    "lost worktree commit": (
        f"git worktree add -qd ../extra; (cd ../extra; {COMMIT}); rm -r ../extra",
        "on a detached HEAD",
    ),
    "lost worktree index": (
        f"git worktree add -q ../extra; (cd ../extra; {EDIT}; git add .); rm -r ../extra",
        "staged files of the removed worktree",
    ),
    "no repository": ("rm -rf .git", "files outside any repository"),
    "moved repository": (f"{EDIT}; mv ../repo ../moved", "moved: changed files"),
    "file beside the clone": ("touch ../report.md", "files outside any repository (1): report.md"),
    "second clone": (
        f"cp -a . ../other; cd ../other; git checkout -qb side; {COMMIT}",
        "other: commits never pushed (1): on side",
    ),
    "bad index": ("echo junk >.git/index", "cannot be inspected"),
    "bad HEAD": ("echo junk >.git/HEAD", "cannot be inspected"),
    "bad ref": ("echo junk >.git/refs/heads/side", "cannot be inspected"),
    "no objects": ("rm -rf .git/objects/*", "cannot be inspected"),
    "bad submodule": ("rm -rf .git/modules", "cannot be inspected"),
}
SAVED = {
    "untouched": "true",
    "ignored": "touch build.log lib/build.log",
    "pushed": f"{COMMIT}; git rev-parse HEAD >.git/agentsession-saved-commits",
    "tag on a pushed commit": "git tag v1",
    "clean worktree": "git worktree add -q ../extra",
    "sparse": "git sparse-checkout set --no-cone /.gitignore /.gitmodules /lib",
    "absent submodule": "git submodule -q deinit lib",
    "never cloned": "cd ..; rm -rf repo; mkdir -p repo home/.cache lost+found .agentsession/unfinished-clone",
    "empty volume": "cd ..; rm -rf repo",
}


@pytest.mark.parametrize(("script", "expected"), UNSAVED.values(), ids=UNSAVED)
async def test_unsaved_work_is_found(workspace, script, expected):
    assert expected in "\n".join(await unsaved(workspace(script)))


@pytest.mark.parametrize("script", SAVED.values(), ids=SAVED)
async def test_a_workspace_without_unsaved_work_is_clean(workspace, script):
    assert await unsaved(workspace(script)) == ()


async def test_a_volume_in_use_counts_as_unsaved(workspace):
    layout = workspace("true")
    with volume.locked(layout):
        assert "Another pod" in (await unsaved(layout))[0]


async def test_no_program_of_the_repository_runs(workspace):
    layout = workspace(TRAPS)
    assert await unsaved(layout) == ()
    assert not (layout.volume / "ran").exists()


async def test_the_number_of_git_commands_does_not_grow_with_the_changed_files(workspace, monkeypatch):
    layout = workspace(f"touch $(seq 30); git add .; {COMMIT}; {EDIT}")
    started = create_autospec(Git.started, side_effect=Git.started)
    monkeypatch.setattr(Git, "started", started)
    await unsaved(layout)
    for_one = started.call_count
    sh("echo two | tee $(seq 30)", layout.clone)
    assert "changed files (31)" in (await unsaved(layout))[0]
    assert started.call_count - for_one == for_one


async def test_the_result_fits_in_a_termination_message(workspace):
    layout = workspace(f"for n in $(seq 16); do git worktree add -qd ../$n; touch ../$n/{'語' * 80}; done")
    assert await unsaved(layout)
    assert layout.termination_log.stat().st_size <= 4096


async def test_a_pushed_head_is_saved_after_its_branch_was_deleted_and_pruned(session, forge):
    forge.work(f"{commit('release')}; git tag on-no-branch; git push -q --tags")
    await session.start()
    await session.turn(f"$ {commit('a')}")
    sh(f"git branch -qD {BRANCH}", forge.bare())
    assert BRANCH not in await session.exec("git fetch -q --prune; git branch --remotes")
    assert await session.unsaved() == ()
