"""Keeps the clone and the session's branch on the remote in step, and never loses a commit of either."""

import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from agentsession.domain.conversation import MAX_NOTE, Work
from agentsession.runner.failure import FailureError
from agentsession.runner.git import history, lfs, receipts, refusals
from agentsession.runner.git.command import Git, GitError, under_way
from agentsession.runner.git.rewriting import rewrite

_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class _RejectedError(FailureError):
    """Trying again will not help. The text tells the agent what will."""


@dataclass(frozen=True)
class News:
    """What others pushed since the agent last heard."""

    tip: str = ""
    commits: tuple[str, ...] = ()
    taken_in: bool = False


class Branch:
    def __init__(self, git: Git, name: str, safe: Callable[[str, int], str], merged_head: str) -> None:
        self._git = git
        self._name = name
        self._ref = f"refs/heads/{name}"
        self._tracking = f"refs/remotes/origin/{name}"
        self._store = git.folder / ".git"
        self._safe = safe
        self.merged_head = merged_head
        """The latest that was dealt with."""

    async def catch_up(self, told_tip: str) -> News:
        """Before a turn: fetches, and fast-forwards if that is safe."""
        git = self._git
        if not (tip := await self._fetch()):
            return News()
        if not under_way(self._store) and await self._endangered(tip):
            await self._fast_forward(tip)
        own = await history.own_email(git)
        unheard = {*await history.unmerged(git, tip, told_tip)}
        missing = {*await self._endangered(tip)}
        commits = [
            commit
            for commit in await history.unmerged(git, tip)
            if commit in missing or (commit in unheard and commit.email != own)
        ]
        return News(tip, tuple(history.listed(commits, 20)), taken_in=not missing)

    async def settle(self, merged_head: str) -> Work:
        """Between turns: pushes what the remote lacks."""
        try:
            await self._publish(merged_head or self.merged_head)
        except (FailureError, OSError) as error:
            push = "rejected" if isinstance(error, _RejectedError) else "retrying"
            return (await self.measure()).but(push=push, push_error=self._safe(str(error), MAX_NOTE))
        return (await self.measure()).but(push="ok", push_error="")

    async def measure(self) -> Work:
        """Changes nothing, and needs no network."""
        git = self._git
        try:
            head = await git("rev-parse", "--verify", "HEAD")
            commits = await history.unmerged(git, head)
            changes = await git.lines("status", "--porcelain", "--untracked-files=normal")
            is_pushed = not commits or not await history.unmerged(git, head, self._tracking)
        except (FailureError, OSError) as error:
            words = self._safe(f"The clone cannot be read, and must be repaired: {error}", MAX_NOTE)
            return Work(uncommitted=words, push="rejected", push_error=words, merged_head=self.merged_head)
        if operation := under_way(self._store):
            changes.insert(0, f"a {operation} is under way")
        return Work(
            head=head,
            commits=len(commits),
            subject=self._safe(commits[0].subject, MAX_NOTE) if commits else "",
            uncommitted=self._safe("\n".join(changes[:MAX_NOTE]), MAX_NOTE),
            push="ok" if is_pushed else "retrying",
            merged_head=self.merged_head,
        )

    async def _publish(self, merged_head: str) -> None:
        git = self._git
        is_news = merged_head != self.merged_head
        tip = await git.commit(self._tracking)
        if is_news or (tip != await git.commit("HEAD") and await history.unmerged(git, "HEAD")):
            tip = await self._fetch()
            if is_news:
                await self._note_merge(merged_head)
            if operation := under_way(self._store):
                raise _RejectedError(f"A {operation} is under way. Finish or abort it.")
            if tip:
                await self._take_in(tip)
        if merged_head:
            await self._leave_merged(is_news=is_news)
        head = await git("rev-parse", "--verify", "HEAD")
        await lfs.send(git, self._store, head)
        if head != tip and await history.unmerged(git, head) and not (tip and await self._endangered(tip)):
            await self._push(head, tip)
        elif await history.unmerged(git, head, self._tracking):
            raise _RejectedError(f"origin/{self._name} has commits that HEAD lacks. Merge them.")
        await self._keep_receipt()

    async def _fetch(self) -> str | None:
        git = self._git
        await self._keep_receipt()
        await git("update-ref", history.LAST_BASE, await history.base(git))
        # Patterns, because a plain name is an error if the remote lacks that branch.
        names = (self._name, await git("config", "agentsession.base"))
        patterns = [f"+refs/heads/{name}*:refs/remotes/origin/{name}*" for name in names]
        await git(
            "fetch", "--progress", "--prune", "--no-tags", "--no-recurse-submodules", "origin", *patterns
        )
        return await git.commit(self._tracking)

    async def _keep_receipt(self) -> None:
        if tip := await self._git.commit(self._tracking):
            receipts.add(self._store, receipts.COMMITS, [tip])

    async def _endangered(self, tip: str) -> list[history.Commit]:
        # Only on the session's own branch does leaving a commit behind mean that it should go.
        if await self._git.maybe("symbolic-ref", "--quiet", "HEAD") == self._ref:
            return await history.endangered(self._git, tip, "HEAD", self._ref)
        return await history.unmerged(self._git, tip, "HEAD")

    async def _fast_forward(self, tip: str) -> None:
        with suppress(GitError):  # Git refuses if that would touch a changed file.
            await rewrite(self._git, "merge", "--ff-only", "--no-overwrite-ignore", tip)

    async def _take_in(self, tip: str) -> None:
        if not (commits := await self._endangered(tip)):
            return
        if await self._git.is_ancestor("HEAD", tip):
            await self._fast_forward(tip)
            return
        names = "; ".join(history.listed(commits, 4))
        await self._rewrite(
            self._git,
            ["merge", "--no-edit", "--ff", "--no-overwrite-ignore", "-m", f"Merge origin/{self._name}", tip],
            f"origin/{self._name} has commits that HEAD lacks: {names}. Commit your changes, run "
            f"`git merge origin/{self._name}` and resolve any conflict. Do not force a push.",
        )

    async def _note_merge(self, merged_head: str) -> None:
        git = self._git
        known = None
        if _COMMIT_ID.fullmatch(merged_head):
            if not await git.commit(merged_head):
                with suppress(GitError):
                    await git("fetch", "--no-tags", "--no-recurse-submodules", "origin", merged_head)
            known = await git.commit(merged_head)
        # If the remote no longer serves that commit, it held at least what was pushed of HEAD.
        known = known or await self._last_pushed()
        if known:
            await git("update-ref", history.MERGED, known)
            receipts.add(self._store, receipts.COMMITS, [known])
        self.merged_head = merged_head[:64]

    async def _last_pushed(self) -> str | None:
        saved = receipts.read(self._store, receipts.COMMITS)
        newest_first = reversed(await history.unmerged(self._git, "HEAD"))
        return next((commit.id for commit in newest_first if commit.id in saved), None)

    async def _leave_merged(self, *, is_news: bool) -> None:
        """Moves the commits made after the merged head onto the base, unless that has been done."""
        git = self._git
        if not (merged := await git.commit(history.MERGED)):
            return
        base = await history.base(git)
        shared = await git.maybe("merge-base", "HEAD", merged)
        fork = await git.maybe("merge-base", "HEAD", base)
        holds_merged_commits = shared and not await git.is_ancestor(shared, base)
        is_on_old_base = is_news and fork and fork != base and await git.is_ancestor(fork, merged)
        if not (holds_merged_commits or is_on_old_base):
            return
        # Git's own list would also have the base's commits, if the base was merged into the branch.
        later = [commit for commit in await history.unmerged(git, "HEAD") if " " not in commit.parents]
        plan = self._store / "agentsession-rebase-plan"
        plan.write_text("".join(f"pick {commit.id}\n" for commit in later) or "noop\n")
        base_name = await git("config", "agentsession.base")
        await self._rewrite(
            git.using(GIT_SEQUENCE_EDITOR=f"mv {shlex.quote(str(plan))}"),
            ["rebase", "--interactive", "--empty=drop", "--no-autosquash", "--onto", base, merged],
            f"The pull request was merged at {merged[:10]}, and later work must move onto {base_name}. "
            f"Commit your changes, run `git rebase --onto origin/{base_name} {merged[:10]}` and resolve "
            "any conflict.",
        )

    async def _rewrite(self, git: Git, command: list[str], remedy: str) -> None:
        """One that fails is aborted, which is only safe if nothing was uncommitted."""
        if under_way(self._store) or await git("status", "--porcelain", "-uno", "--ignore-submodules=all"):
            raise _RejectedError(remedy)
        try:
            await rewrite(git, *command)
        except GitError:
            raise _RejectedError(remedy) from None

    async def _push(self, head: str, tip: str | None) -> None:
        lease = f"--force-with-lease={self._ref}:{tip or ''}"
        plain = ["--porcelain", "--progress", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"]
        try:
            await self._git("push", *plain, lease, "origin", f"{head}:{self._ref}")
        except GitError as error:
            if not (refusal := re.search(r"\[remote rejected\] \((.*)\)", error.output)):
                raise
            words = f"The remote refused the push ({refusal[1]}). {error}"
            # The session's name is in the branch's, and may hold any word.
            is_for_the_agent = refusals.is_for_the_agent(words.replace(self._name, ""))
            raise (_RejectedError if is_for_the_agent else FailureError)(words) from None
