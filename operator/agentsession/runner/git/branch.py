"""Keeps the session's branch in step with the remote: it fetches, reconciles three ways, and pushes.

Each step is written to the branch record before it is taken, so the runner can die between any two commands.
"""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from agentsession.domain.protocol.launch import RunnerConfig
from agentsession.domain.protocol.link import Guidance
from agentsession.runner.git import messages
from agentsession.runner.git.clone.gitconfig import AgentGitConfig
from agentsession.runner.git.errors import NeedsAgentError
from agentsession.runner.git.plumbing import content, history
from agentsession.runner.git.plumbing.command import Git, GitError, stale_lock
from agentsession.runner.git.push import rejections
from agentsession.runner.git.reconcile import planner, protection
from agentsession.runner.git.reconcile.checkout import KEPT_REFS, Checkout
from agentsession.runner.git.reconcile.remote_changes import RemoteChangeTracker
from agentsession.runner.git.reconcile.submodules import dangling_pointer
from agentsession.runner.git.record import RecordFile
from agentsession.runner.git.remote import lfs, receipts
from agentsession.runner.git.remote.client import TRACKING_REFS, PushRejectedError, RemoteClient
from agentsession.runner.git.unsaved.setup_files import SetupFiles
from agentsession.runner.layout import Layout


class Branch:
    def __init__(
        self, config: RunnerConfig, layout: Layout, git: Git, guidance: Callable[[], Guidance]
    ) -> None:
        self.name = config.remote.branch
        self.file = RecordFile(layout)
        self.origin = RemoteClient(config, layout, git)
        self.settings = AgentGitConfig(config, layout, git)
        self.setup_files = SetupFiles(layout)
        self.checkout = Checkout(git, self.origin, self.file, self.setup_files, self.name)
        self.lock = asyncio.Lock()
        """Held while the branch is read or changed: by the main loop, or by the guard during a push."""
        self._clone = git
        self._git = self.origin.git
        self._common_dir = layout.clone / ".git"
        self._remote_changes = RemoteChangeTracker(self.origin, self.file, self._common_dir, self.name)
        self._guidance = guidance
        self._configured_base = config.base_branch
        self._base_at_last_fetch: str | None = None
        self._compared: dict[tuple[str, str], bool] = {}
        self.own_push: tuple[str | None, str] | None = None
        """The old and the new head of the runner's own push, while it is in progress."""

    @property
    def has_new_guidance(self) -> bool:
        """The operator has reported a merge or a new base since the last fetch."""
        guidance, record = self._guidance(), self.file.record
        new_base = guidance.base_branch not in (None, "", record.base, self._base_at_last_fetch)
        return new_base or guidance.merged_head[:64] not in ("", record.merged_head)

    async def recover(self) -> None:
        """Brings the record up to date after a crash. Must run before the agent or a script does."""
        self.origin.prepare(self.file.record.base_tip)
        await self.checkout.recover()
        # Git moves the tracking ref after a successful push, and nothing else has run since the crash.
        if (pushing := self.file.record.pushing) and await self._git.commit(
            TRACKING_REFS + self.name
        ) == pushing:
            self._record_push(pushing)

    async def reconcile(self, *, is_finished: bool) -> None:
        """Pulls what others did, and pushes what the remote lacks. May raise NeedsAgentError.

        `is_finished` means that nothing is running in the clone any more. Only then are commits on another
        HEAD taken as finished work for this branch.
        """
        position = await self.checkout.position()
        tip = position.tip
        # A turn that changed nothing needs no network.
        if not (tip and position.is_head and await self.is_settled(tip)):
            tip = await self.pull(follow_head=is_finished)
        await self._push(tip)
        await self._release_kept()

    async def pull(self, *, follow_head: bool = False) -> str:
        """Fetches, moves the local branch to include what others did, and returns its tip."""
        try:
            await self.fetch()
            return await self._apply_remote_changes(await self._ensure_local_branch(follow_head=follow_head))
        except GitError as error:
            if lock := stale_lock(error):
                raise NeedsAgentError(messages.stale_lock(lock)) from None
            raise
        except NeedsAgentError as problem:
            # The commands in the message must be run on the branch.
            if await self.checkout.is_not_checked_out():
                raise problem.with_prefix(messages.not_checked_out(self.name)) from None
            raise

    async def _apply_remote_changes(self, tip: str) -> str:
        """Moves the branch for changes to the remote branch, and then for changes to the base."""
        move = await planner.plan_for_remote(self._git, self.file.record, self.name, tip)
        await self.checkout.move(move)
        self.file.update(asked_on_branch=None)
        self._stop_protecting(self.file.record.removed)
        move = await planner.plan_for_base(self._git, self.file.record, move.new)
        if move.new != move.old:  # People's commits were carried over too, and may now be squashed.
            squashed = await protection.dropped(self._git, self.file.record, move.old, move.new)
            self._stop_protecting(each.id for each in squashed)
        await self.checkout.move(move)
        self.file.update(asked_on_base=None, just_removed=())
        return move.new

    async def is_settled(self, tip: str) -> bool:
        """Tells whether there is nothing to push and, as of the last fetch, nothing to pull."""
        record = self.file.record
        if self.has_new_guidance or record.has_unfinished_steps:
            return False
        return tip in receipts.read(self._common_dir, receipts.COMMITS) and not await self.should_push(tip)

    async def tip(self) -> str:
        """Returns the local branch's head, or the fallback if the agent has deleted or renamed the branch."""
        return (await self.checkout.position()).tip or self.file.record.fallback_tip

    async def has_changes(self, tip: str) -> bool:
        """Tells whether merging the tip would change the base's files.

        False for an unchanged deleted branch.
        """
        record = self.file.record
        if record.is_deleted and tip == record.agreed:
            return False
        if (pair := (record.base_tip, tip)) not in self._compared:
            with suppress(GitError):  # A partial clone may need the network to tell.
                self._compared = {pair: not await content.contains(self._git, *pair)}
        return self._compared.get(pair, True)

    async def should_push(self, tip: str) -> bool:
        """Tells whether the remote branch should move to the tip. A tip without changes never creates it."""
        record = self.file.record
        if tip == (remote := record.remote_tip):
            return False
        if await self.has_changes(tip):
            return True
        if remote is None or record.is_deleted or remote in record.replaced:
            return False
        return not await self._git.is_ancestor(remote, record.base_tip)

    async def record_remote_heads(self) -> None:
        """Adds receipts for all of the remote's refs, since the agent may have fetched any of them."""
        receipts.add(self._common_dir, receipts.COMMITS, await self.origin.known_heads())

    def _stop_protecting(self, commits: Iterable[str]) -> None:
        ids = set(commits)
        self.file.update(theirs=tuple(each for each in self.file.record.theirs if each not in ids))

    async def fetch(self) -> None:
        """Fetches, repairs git's configuration and updates the record. Does not move the branch."""
        record, guidance = self.file.record, self._guidance()
        self.origin.prepare(record.base_tip)
        await self.checkout.recover()
        await self.settings.repair_global()
        was_repointed = await self.settings.repair_clone(self.checkout.git, record.base)
        base = guidance.base_branch or (self._configured_base and record.base)
        await self._remote_changes.fetch(base, guidance.merged_head[:64], trust_reflog=not was_repointed)
        self._base_at_last_fetch = guidance.base_branch
        await self.settings.repair_clone(self.checkout.git, self.file.record.base)

    async def _ensure_local_branch(self, *, follow_head: bool) -> str:
        """Recreates the local branch if it is gone, and returns its tip.

        With `follow_head`, it first fast-forwards the branch to a HEAD that continues it.
        """
        checkout, record = self.checkout, self.file.record
        position = await checkout.position()
        tip = position.tip or record.fallback_tip
        if position.tip is None:
            if not record.agreed and (head := await checkout.git.commit("HEAD")):
                tip = await history.fork_point(self._git, record.base_tip, head) or tip
            await checkout.set_ref(None, tip)
        head = await checkout.git.commit("HEAD") if follow_head and not position.folder else None
        if not head or checkout.operation() or not await self._continues(tip, head):
            return tip
        await checkout.set_ref(tip, head)
        self.file.update(messages.moved_to_head(self.name))
        return head

    async def _continues(self, tip: str, head: str) -> bool:
        """Tells whether HEAD is the branch plus new local commits, and not another remote branch."""
        record = self.file.record
        if not await self._git.is_ancestor(tip, head):
            return False
        added = await history.between(self._git, [head], tip, record.base_tip, record.remote_tip)
        if not added:
            return False
        await self.record_remote_heads()
        saved = await receipts.commits_in(self._git, self._common_dir)
        return len(await history.between(self._git, [head], tip, record.base_tip, *saved)) == len(added)

    async def _push(self, tip: str) -> None:
        if not await self.should_push(tip):
            await lfs.send(self._git, self._common_dir, tip, self.file.record.base_tip)
            receipts.add(
                self._common_dir, receipts.COMMITS, [tip]
            )  # The remote already has all of its changes.
            return
        record = self.file.record
        if record.is_deleted and not record.may_recreate:
            raise NeedsAgentError(f"Nothing was pushed. {messages.deleted(self.name)}")
        await self.prepare_push(tip)
        self.file.update(pushing=tip)
        self.own_push = record.expected_tip, tip
        try:
            await self.origin.push(tip, record.expected_tip)
        except PushRejectedError as rejection:
            # The branch's name contains the session's, which could match a pattern by accident.
            if rejections.agent_can_fix(str(rejection).replace(self.name, "")):
                raise NeedsAgentError(str(rejection)) from None
            raise
        finally:
            self.own_push = None
        self._record_push(tip)
        with suppress(GitError):
            await self._remote_changes.note_base_after_push()

    async def prepare_push(self, tip: str) -> None:
        """Uploads the tip's LFS objects.

        Raises NeedsAgentError for an unrelated history or a dangling submodule.
        """
        record = self.file.record
        if not (start := await history.fork_point(self._git, record.base_tip, tip)):
            raise NeedsAgentError(messages.unrelated(record.base))
        published = filter(None, (record.remote_tip, start))
        if problem := await dangling_pointer(self._git, self._clone, tip, *published):
            raise NeedsAgentError(problem)
        await lfs.send(self._git, self._common_dir, tip, record.base_tip)

    def _record_push(self, tip: str) -> None:
        receipts.add(self._common_dir, receipts.COMMITS, [tip])
        self.file.write(self.file.record.pushed(tip))

    async def _release_kept(self) -> None:
        """Deletes the backup ref of each head that the runner rewrote, once the result is pushed."""
        for old, new in reversed(self.file.record.carried.items()):
            saved = await receipts.commits_in(self._git, self._common_dir)
            is_there = await history.present(self._git, [new])
            if is_there and not await history.between(self._git, [new], *saved):
                receipts.add(self._common_dir, receipts.COMMITS, [old])
                await self._git("update-ref", "-d", KEPT_REFS + old[:12])
        self.file.update(carried={})  # Any remaining backup is reported as unsaved, like any other ref.
