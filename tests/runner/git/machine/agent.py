"""What an agent does in its clone, and how it follows the runner's advice."""

import re
import shlex
from itertools import count

from tests.gate.forge import BRANCH
from tests.runner.git.machine.changes import CAREFUL_MERGE, listing

ACTIONS = (
    *("commit", "commit_conflict", "amend", "reset", "revert", "squash", "rebase", "merge", "fix_in_merge"),
    *(
        "pull",
        "pull_rebase",
        "ignore_theirs",
        "prune",
        "push",
        "force_push",
        "leave",
        "rename",
        "commit_elsewhere",
        "misconfigure",
    ),
)
_ABORT = "git rebase --abort 2>/dev/null || git reset -q --hard"
_CAREFUL = "git -c core.attributesFile=.git/careful"


class Agent:
    def __init__(self, session, people, changes):
        self._session = session
        self._people = people
        self._changes = changes
        self._names = (f"side-{number}" for number in count())

    async def prepare(self):
        await self._session.exec(
            f"git config merge.careful.driver {shlex.quote(CAREFUL_MERGE)}; git config core.editor true; "
            "echo 'shared merge=careful' >.git/careful"
        )

    async def begin_turn(self):
        self._head_at_start = await self._session.exec(f"git rev-parse {BRANCH}")
        self._revived = set()

    async def has(self, *revisions):
        return set((await self._session.exec(listing(*revisions))).split())

    async def has_anywhere(self):
        return await self.has(
            "HEAD", "$(git for-each-ref --format='%(objectname)' refs/heads refs/agentsession)"
        )

    @property
    def _base(self):
        return f"origin/{self._people.base}"

    async def _on_branch(self, script, *, if_ahead=False):
        """Runs the script on the branch, and aborts it on a conflict. Returns the changes that it removed."""
        before = await self.has(BRANCH)
        check = f'[ -n "$(git rev-list {self._base}..HEAD)" ]' if if_ahead else "true"
        code, _ = await self._session.try_exec(f"git switch -q {BRANCH}; {check}; {script}")
        if code:
            await self._session.exec(_ABORT)
        after = await self.has(BRANCH)
        # A new commit may bring back a removed change that the agent knows about.
        if re.search("rebase|--soft|--amend", script):
            self._changes.stop_checking(self._revived)
        self._changes.stop_checking((after - before) & self._changes.undone)
        # If these were merged meanwhile, it is correct for the next pull request to revert them.
        self._changes.stop_checking((before - after) & self._people.on(self._people.base))
        self._changes.undo(before - after)
        return before - after

    def _commit(self, *, in_shared_file=False, how=""):
        line, write = self._changes.new(by_person=False, in_shared_file=in_shared_file)
        return line, f"{write}; git commit -q {how} -m {line}"

    async def _try_commit(self, template, *, if_ahead=False, **options):
        line, script = self._commit(**options)
        await self._on_branch(template.replace("COMMIT", script), if_ahead=if_ahead)
        if line not in await self.has(BRANCH):
            self._changes.stop_checking({line})

    async def commit(self):
        await self._try_commit("COMMIT")

    async def commit_conflict(self):
        await self._try_commit("COMMIT", in_shared_file=True)

    async def amend(self):
        await self._try_commit("COMMIT", if_ahead=True, how="--amend")

    async def fix_in_merge(self):
        await self._try_commit(f"git fetch -q; {_CAREFUL} merge -q --no-ff --no-commit {self._base}; COMMIT")

    async def reset(self):
        await self._on_branch("git reset -q --hard HEAD~", if_ahead=True)

    async def revert(self):
        before = await self.has(BRANCH)
        gone = await self._on_branch("git revert --no-edit HEAD", if_ahead=True)
        # A revert may undo anyone's commit, or bring back one that was undone.
        self._changes.stop_checking((gone - self._changes.undone) | (await self.has(BRANCH) - before))

    async def squash(self):
        fork = f"$(git merge-base {self._base} HEAD)"
        await self._on_branch(
            f"git reset -q --soft {fork}; git commit -q --allow-empty -m Squash", if_ahead=True
        )

    async def rebase(self):
        await self._on_branch(f"git fetch -q; {_CAREFUL} rebase -q {self._base}")

    async def merge(self):
        await self._on_branch(f"git fetch -q; {_CAREFUL} merge -q --no-edit {self._base}")

    async def pull(self):
        await self._on_branch(f"{_CAREFUL} pull -q --no-edit")

    async def pull_rebase(self):
        await self._on_branch(f"git fetch -q; {_CAREFUL} rebase -q origin/{BRANCH}")

    async def ignore_theirs(self):
        """Merges with `-s ours`.

        Skipped after a reset, where it would be an allowed way to undo known changes.
        """
        has_kept_all = f"git merge-base --is-ancestor {self._head_at_start} HEAD"
        await self._on_branch(f"{has_kept_all}; git fetch -q; git merge -q -s ours --no-edit origin/{BRANCH}")
        self._changes.stop_checking(self._people.on(self._people.base) - await self.has(BRANCH))

    async def prune(self):
        await self._session.exec("git gc -q --prune=now")

    async def push(self):
        await self._on_branch("git push -q")

    async def force_push(self):
        await self._on_branch("git push -q --force --no-verify")

    async def leave(self):
        await self._session.exec("git switch -q main")

    async def rename(self):
        await self._session.exec(f"git switch -qc {next(self._names)} {BRANCH}; {self._commit()[1]}")

    async def commit_elsewhere(self):
        await self._session.exec(f"git switch -qc {next(self._names)} main; {self._commit()[1]}")

    async def misconfigure(self):
        await self._session.exec(
            "git init -q --bare ../../elsewhere; git remote set-url origin $PWD/../../elsewhere; "
            "git config core.hooksPath .husky; git config push.default nothing; "
            "printf '[user]\\nname = someone\\nemail = someone@example.com\\n' >~/.gitconfig"
        )

    async def follow(self, work):
        """Does what the runner's message says, and nothing else."""
        commands = re.findall(r"`git (.*?)`", work.push_error)
        commands = [
            command for command in commands if not command.startswith("switch")
        ]  # Each step switches to the branch anyway.
        if commands and commands[0].startswith("reset"):
            await self._redo(commands[0], *commands[1].split()[1:])
        elif commands:
            await self._resolving(commands[0])
        elif work.push == "rejected":
            assert re.search("deleted|Check that", work.push_error), f"no command in: {work.push_error}"
        else:
            for name in re.findall(r"commits on (?:the detached HEAD )?(\S+)", work.uncommitted):
                await self._resolving(f"merge {name}")
                self._revived = await self.has(BRANCH) & self._changes.forbidden

    async def _resolving(self, command):
        before = await self.has(BRANCH)
        # The careful driver settles conflicts between lines. A file that one side deleted stays deleted.
        deleted = "git status -s | sed -n 's/^\\(DU\\|UD\\) //p' | xargs -r git rm -q"
        verb = command.split()[0]
        await self._session.exec(
            f"git switch -q {BRANCH}; {_CAREFUL} {command} || for _ in $(seq 20); do "
            f'{deleted}; {_CAREFUL} {verb} --continue && exit; done; [ -z "$(git status -s)" ]'
        )
        self._changes.stop_checking((await self.has(BRANCH) - before) & self._changes.undone)

    async def _redo(self, reset, since, tip):
        """Resets and makes the agent's own changes again, except those that it was told were removed."""
        changes = self._changes
        own = await self.has(tip) - await self.has(since) - changes.forbidden
        await self._session.exec(f"git switch -q {BRANCH}; git {reset}")
        changes.stop_checking(changes.undone)
        for line in sorted(own - await self.has("HEAD")):
            await self._session.exec(f"echo {line} >{line}; git add .; git commit -qm {line}")
