"""What people do on the forge. An action does nothing when the forge would not offer it."""

import subprocess

from tests.gate.forge import BRANCH, REVIEWER, sh
from tests.runner.git.machine.changes import listing

BASES = ("main", "release")
ACTIONS = (
    *("push", "push_conflict", "drop_last", "drop_first", "squash", "amend"),
    *("update_by_merge", "update_by_rebase", "push_base", "push_base_conflict", "drop_from_base"),
    *("merge_commit", "merge_squash", "merge_rebase", "delete", "retarget"),
)


class People:
    def __init__(self, forge, changes):
        self.forge = forge
        self.changes = changes
        self.base = "main"
        self.merged_head = ""
        self.is_merge_told = True
        self._last_on_base = None
        forge.work(
            "echo start >shared; git add .; git commit -qm Shared; git push -q origin main main:release"
        )
        self._folder = forge.root / "other"

    def on(self, *branches):
        """Returns the changes that the remote has on those branches."""
        return set(
            sh(";".join(listing(f"refs/heads/{each}") for each in branches), self.forge.bare()).split()
        )

    def ahead(self):
        """Returns how many commits the branch has that the base lacks."""
        return int(sh(f"git rev-list --count {self.base}..{BRANCH} 2>/dev/null || echo 0", self.forge.bare()))

    def _work(self, branch, script):
        """Returns False, and pushes nothing, if the script meets a conflict."""
        whole = f"""git fetch -qp; git checkout -qfB work origin/{branch}
            {script}
            git push -qf origin HEAD:refs/heads/{branch}"""
        if subprocess.run(
            ["sh", "-ec", whole], cwd=self._folder, env=REVIEWER, capture_output=True
        ).returncode:
            sh("git rebase --abort 2>/dev/null || git reset -q --hard", self._folder)
            return False
        return True

    def _commit(self, branch, *, in_shared_file=False, how=""):
        line, write = self.changes.new(by_person=True, in_shared_file=in_shared_file)
        assert self._work(branch, f"{write}; git commit -q {how} -m {line}")
        return line

    def _rewrite(self, script):
        before = self.on(BRANCH)
        if self.ahead() and self._work(BRANCH, script):
            after, on_bases = self.on(BRANCH), self.on(*BASES)
            self.changes.forbid(before - after - on_bases)
            if not self.is_merge_told:  # The runner may take this as undoing the merge.
                self.changes.stop_checking((before - after) & on_bases)
            self.changes.stop_checking(after - before - on_bases)
            if self._last_on_base in after - before:  # On the branch, it now looks like this person's change.
                self._last_on_base = None

    def push(self):
        if self.forge.tip():
            self._commit(BRANCH)

    def push_conflict(self):
        if self.forge.tip():
            self._commit(BRANCH, in_shared_file=True)

    def amend(self):
        if self.ahead():
            self._commit(BRANCH, how="--amend")

    def drop_last(self):
        self._rewrite("git reset -q --hard HEAD~")

    def drop_first(self):
        first = f"$(git rev-list --no-merges origin/{self.base}..HEAD | tail -1)"
        self._rewrite(f"git rebase -q --onto {first}~ {first}")

    def squash(self):
        self._rewrite(f"git reset -q --soft $(git merge-base origin/{self.base} HEAD); git commit -qm Squash")

    def update_by_merge(self):
        self._rewrite(f"git merge -q --no-edit origin/{self.base}")

    def update_by_rebase(self):
        self._rewrite(f"git rebase -q origin/{self.base}")

    def push_base(self):
        self._last_on_base = self._commit(self.base)

    def push_base_conflict(self):
        self._last_on_base = self._commit(self.base, in_shared_file=True)

    def drop_from_base(self):
        if line := self._last_on_base:
            assert self._work(self.base, "git reset -q --hard HEAD~")
            self.changes.forbid({line})
            self._last_on_base = None

    def _merge(self, script):
        head, before = self.forge.tip(), self.on(self.base)
        is_open = self.ahead() and self.is_merge_told and head != self.merged_head
        if is_open and self._work(self.base, script):
            self.merged_head, self.is_merge_told, self._last_on_base = head, False, None
            after = self.on(self.base)
            self.changes.stop_checking((after - self.changes.wanted) | (before - after))
            # A forge's rebase skips what a merge commit changed.
            self.changes.stop_checking(self.on(BRANCH) - after)

    def merge_commit(self):
        self._merge(f"git merge -q --no-ff --no-edit origin/{BRANCH}")

    def merge_squash(self):
        self._merge(f"git merge -q --squash origin/{BRANCH}; git commit -qm Squashed")

    def merge_rebase(self):
        self._merge(f"git reset -q --hard origin/{BRANCH}; git rebase -qf origin/{self.base}")

    def delete(self, *, is_merge_told_next=False):
        if self.forge.tip():
            # The runner learns of a removal just before a deletion only if a merge is reported.
            unseen = set() if is_merge_told_next else self.changes.forbidden
            self.changes.stop_checking((self.on(BRANCH) | unseen) - self.on(*BASES))
            sh(f"git branch -qD {BRANCH}", self.forge.bare())

    def retarget(self):
        if self.ahead() and self.is_merge_told and self.forge.tip() != self.merged_head:
            # A change that was removed from the old base now belongs to the branch, unless the runner saw the
            # removal.
            self.changes.stop_checking(self.changes.forbidden & self.changes.theirs)
            self.base, self._last_on_base = BASES[self.base == "main"], None
