"""Keeps the session's branch in step with the remote: fetch, reconcile three ways, push.

Every step is written to the record before it is taken, so the runner may die between any two commands.
"""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from agentsession.domain.protocol.launch import RunnerConfig
from agentsession.domain.protocol.link import Guidance
from agentsession.runner.git import content, history, lfs, protection, receipts, reconciler, refusals, words
from agentsession.runner.git.checkout import KEPT, Checkout
from agentsession.runner.git.command import Git, GitError, stale_lock
from agentsession.runner.git.gitconfig import AgentSettings
from agentsession.runner.git.leftovers import Leftovers
from agentsession.runner.git.observer import Observer
from agentsession.runner.git.origin import TRACKING, Origin, RemoteRefusalError
from agentsession.runner.git.reconciler import NeedsAgentError
from agentsession.runner.git.record import RecordFile
from agentsession.runner.git.submodules import dangling_pointer
from agentsession.runner.layout import Layout


class Branch:
    def __init__(
        self, config: RunnerConfig, layout: Layout, git: Git, guidance: Callable[[], Guidance]
    ) -> None:
        self.name = config.remote.branch
        self.file = RecordFile(layout)
        self.origin = Origin(config, layout, git)
        self.settings = AgentSettings(config, layout, git)
        self.leftovers = Leftovers(layout)
        self.checkout = Checkout(git, self.origin, self.file, self.leftovers, self.name)
        self.lock = asyncio.Lock()
        """Held by whoever reads or changes the branch: the main loop, or a push of the agent's own."""
        self._clone = git
        self._git = self.origin.git
        self._store = layout.clone / ".git"
        self._observer = Observer(self.origin, self.file, self._store, self.name)
        self._guidance = guidance
        self._configured_base = config.base_branch
        self._base_heard: str | None = None
        self._compared: dict[tuple[str, str], bool] = {}
        self.own_push: tuple[str | None, str] | None = None
        """The old and the new head of the runner's own push, while that is under way."""

    @property
    def has_news(self) -> bool:
        """The operator has told of a merge or another base, and the remote has not been looked at since."""
        guidance, record = self._guidance(), self.file.record
        new_base = guidance.base_branch not in (None, "", record.base, self._base_heard)
        return new_base or guidance.merged_head[:64] not in ("", record.merged_head)

    async def recover(self) -> None:
        """Completes the record after a crash. Must run before the agent or a script does."""
        self.origin.prepare(self.file.record.base_tip)
        await self.checkout.recover()
        # Git notes a push that succeeded, and nothing else has run since.
        if (pushing := self.file.record.pushing) and await self._git.commit(TRACKING + self.name) == pushing:
            self._pushed(pushing)

    async def reconcile(self, *, is_finished: bool) -> None:
        """Takes in what others did, and pushes what the remote lacks. May raise NeedsAgentError.

        `is_finished`: nothing is at work in the clone, so commits on another HEAD are no mere experiment.
        """
        position = await self.checkout.position()
        tip = position.tip
        # A turn that changed nothing needs no network.
        if not (tip and position.is_head and await self.is_settled(tip)):
            tip = await self.take_in(follow_head=is_finished)
        await self._publish(tip)
        await self._release_kept()

    async def take_in(self, *, follow_head: bool = False) -> str:
        """Fetches, moves the local branch to follow what others did, and returns its tip."""
        try:
            await self.look()
            return await self._follow_others(await self._local_tip(follow_head=follow_head))
        except GitError as error:
            if lock := stale_lock(error):
                raise NeedsAgentError(words.stale_lock(lock)) from None
            raise
        except NeedsAgentError as problem:
            if await self.checkout.is_left():  # Any command in the advice is meant for the branch.
                problem.args = (f"{words.elsewhere(self.name)} {problem}",)
            raise

    async def _follow_others(self, tip: str) -> str:
        move = await reconciler.with_remote(self._git, self.file.record, self.name, tip)
        await self.checkout.move(move)
        self.file.update(asked_on_branch=None)
        self._stop_protecting(self.file.record.removed)
        move = await reconciler.with_base(self._git, self.file.record, move.new)
        if move.new != move.old:  # People's commits were carried over too, perhaps squashed into one.
            squashed = await protection.dropped(self._git, self.file.record, move.old, move.new)
            self._stop_protecting(each.id for each in squashed)
        await self.checkout.move(move)
        self.file.update(asked_on_base=None, just_removed=())
        return move.new

    async def is_settled(self, tip: str) -> bool:
        """Whether the remote has all of the tip, and the tip all that the remote had at the last look."""
        record = self.file.record
        if self.has_news or record.is_halfway:
            return False
        return tip in receipts.read(self._store, receipts.COMMITS) and not await self.owes_push(tip)

    async def tip(self) -> str:
        """Where the branch would be made again, if the agent has deleted or renamed it."""
        record = self.file.record
        return (await self.checkout.position()).tip or record.agreed or record.base_tip

    async def has_changes(self, tip: str) -> bool:
        """Whether merging it would change the base's files. Not so for a deleted branch, until it moves."""
        record = self.file.record
        if record.is_deleted and tip == record.agreed:
            return False
        if (pair := (record.base_tip, tip)) not in self._compared:
            with suppress(GitError):  # A partial clone may need the network to tell.
                self._compared = {pair: not await content.contains(self._git, *pair)}
        return self._compared.get(pair, True)

    async def owes_push(self, tip: str) -> bool:
        """Whether the remote's branch should move to the tip. None is made, or made again, for no change."""
        record = self.file.record
        if tip == (remote := record.remote_tip):
            return False
        if await self.has_changes(tip):
            return True
        if remote is None or record.is_deleted or remote in record.replaced:
            return False
        return not await self._git.is_ancestor(remote, record.base_tip)

    async def survey(self) -> None:
        """Asks the remote about commits that the agent may have fetched from its other branches and tags."""
        receipts.add(self._store, receipts.COMMITS, await self.origin.known_heads())

    def _stop_protecting(self, commits: Iterable[str]) -> None:
        ids = set(commits)
        self.file.update(theirs=tuple(each for each in self.file.record.theirs if each not in ids))

    async def look(self) -> None:
        """Fetches and updates the record. Moves nothing."""
        record, guidance = self.file.record, self._guidance()
        self.origin.prepare(record.base_tip)
        await self.checkout.recover()
        await self.settings.mend_global()
        was_repointed = await self.settings.mend_clone(self.checkout.git, record.base)
        base = guidance.base_branch or (self._configured_base and record.base)
        await self._observer.look(base, guidance.merged_head[:64], trust_reflog=not was_repointed)
        self._base_heard = guidance.base_branch
        await self.settings.mend_clone(self.checkout.git, self.file.record.base)

    async def _local_tip(self, *, follow_head: bool) -> str:
        """Makes the branch again if it is gone, and may move it up to a HEAD that continues it."""
        checkout, record = self.checkout, self.file.record
        position = await checkout.position()
        tip = position.tip or record.agreed or record.base_tip
        if position.tip is None:
            if not record.agreed and (head := await checkout.git.commit("HEAD")):
                tip = await history.fork_point(self._git, record.base_tip, head) or tip
            await checkout.set_ref(None, tip)
        head = await checkout.git.commit("HEAD") if follow_head and not position.folder else None
        if not head or checkout.operation() or not await self._continues(tip, head):
            return tip
        await checkout.set_ref(tip, head)
        self.file.update(words.adopted(self.name))
        return head

    async def _continues(self, tip: str, head: str) -> bool:
        """Whether HEAD is the branch plus new commits, and not another of the remote's branches."""
        record = self.file.record
        if not await self._git.is_ancestor(tip, head):
            return False
        added = await history.between(self._git, [head], tip, record.base_tip, record.remote_tip)
        if not added:
            return False
        await self.survey()
        saved = await receipts.commits_in(self._git, self._store)
        return len(await history.between(self._git, [head], tip, record.base_tip, *saved)) == len(added)

    async def _publish(self, tip: str) -> None:
        if not await self.owes_push(tip):
            await lfs.send(self._git, self._store, tip, self.file.record.base_tip)
            receipts.add(self._store, receipts.COMMITS, [tip])  # It changes nothing that the remote lacks.
            return
        record = self.file.record
        if record.is_deleted and not record.may_recreate:
            raise NeedsAgentError(f"Nothing was pushed. {words.deleted(self.name)}")
        await self.prepare_push(tip)
        self.file.update(pushing=tip)
        self.own_push = record.expected_tip, tip
        try:
            await self.origin.push(tip, record.expected_tip)
        except RemoteRefusalError as refusal:
            # The session's name is in the branch's, and may hold any word.
            if refusals.is_for_the_agent(str(refusal).replace(self.name, "")):
                raise NeedsAgentError(str(refusal)) from None
            raise
        finally:
            self.own_push = None
        self._pushed(tip)
        with suppress(GitError):
            await self._observer.note_base_after_push()

    async def prepare_push(self, tip: str) -> None:
        """Sends the tip's LFS objects. Raises NeedsAgentError if nobody could use the tip."""
        record = self.file.record
        if not (start := await history.fork_point(self._git, record.base_tip, tip)):
            raise NeedsAgentError(words.unrelated(record.base))
        published = filter(None, (record.remote_tip, start))
        if problem := await dangling_pointer(self._git, self._clone, tip, *published):
            raise NeedsAgentError(problem)
        await lfs.send(self._git, self._store, tip, record.base_tip)

    def _pushed(self, tip: str) -> None:
        receipts.add(self._store, receipts.COMMITS, [tip])
        self.file.write(self.file.record.pushed(tip))

    async def _release_kept(self) -> None:
        """A head that the runner rewrote is saved once its result is."""
        for old, new in reversed(self.file.record.carried.items()):
            saved = await receipts.commits_in(self._git, self._store)
            is_there = await history.present(self._git, [new])
            if is_there and not await history.between(self._git, [new], *saved):
                receipts.add(self._store, receipts.COMMITS, [old])
                await self._git("update-ref", "-d", KEPT + old[:12])
        self.file.update(carried={})  # What is still kept is reported, like any commit on another ref.
