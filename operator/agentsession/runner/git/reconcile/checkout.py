"""Reads where the session's branch points in the clone, and moves it together with its files.

These commands use the clone's own configuration, because its filters and line endings determine each file's
content.
"""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentsession.runner.git import messages
from agentsession.runner.git.errors import NeedsAgentError
from agentsession.runner.git.plumbing import content
from agentsession.runner.git.plumbing.command import (
    NO_HISTORY_OVERRIDES,
    Git,
    GitError,
    nul_terminated,
    operation_in_progress,
)
from agentsession.runner.git.reconcile.submodules import follow_pointers
from agentsession.runner.git.record import Move, RecordFile
from agentsession.runner.git.remote.client import RemoteClient
from agentsession.runner.git.unsaved.setup_files import SetupFiles

KEPT_REFS = "refs/agentsession/kept/"
_OVERWRITE_ERRORS = ("would be overwritten", "would be removed", "not uptodate", "would lose untracked")


class BranchPosition(NamedTuple):
    tip: str | None
    folder: Path | None
    """The worktree in which the branch is checked out, if any."""
    is_head: bool
    """The branch is checked out in the clone itself, not in a linked worktree."""


class Checkout:
    def __init__(
        self, git: Git, origin: RemoteClient, file: RecordFile, setup_files: SetupFiles, branch: str
    ) -> None:
        self._unbound_git = git.using(**NO_HISTORY_OVERRIDES)
        self._origin = origin
        self._file = file
        self._setup_files = setup_files
        self._ref = f"refs/heads/{branch}"
        self.git = self.at(git.folder)

    def at(self, folder: Path) -> Git:
        return self._unbound_git.at(folder).using(GIT_DIR=str(folder / ".git"), GIT_WORK_TREE=str(folder))

    async def position(self) -> BranchPosition:
        fields = "--format=%(refname)%00%(objectname)%00%(HEAD)%00%(worktreepath)"
        for ref, tip, mark, path in (
            row.split("\0") for row in await self.git.lines("for-each-ref", fields, self._ref)
        ):
            if ref == self._ref:
                folder = self.git.folder if mark == "*" else Path(path) if path else None
                return BranchPosition(tip, folder if folder and folder.exists() else None, mark == "*")
        return BranchPosition(None, None, is_head=False)

    def operation(self) -> str | None:
        """Returns the rebase, merge or similar operation that is in progress in any worktree."""
        common_dir = self.git.folder / ".git"
        return next(
            filter(None, map(operation_in_progress, [common_dir, *common_dir.glob("worktrees/*")])), None
        )

    async def is_not_checked_out(self) -> bool:
        """Tells whether the branch is checked out nowhere, and no rebase will return to it."""
        return not (await self.position()).folder and not self.operation()

    async def set_ref(self, old: str | None, new: str) -> None:
        """Moves the ref without touching any file. Use it only while the branch is not checked out."""
        await self.git("update-ref", "-m", "agentsession: follow HEAD", self._ref, new, old or "")

    async def move(self, move: Move) -> None:
        """Moves the branch and updates the record, or does neither.

        If cancelled, it finishes the move first.
        """
        if move.old == move.new:
            self._record(move)
            return
        task = asyncio.create_task(self._move(move))
        try:
            await asyncio.shield(task)
        except asyncio.CancelledError:
            with suppress(Exception):
                await task
            raise

    async def recover(self) -> None:
        """Finishes or undoes a move that a crash interrupted. Must run before any other write."""
        if not (move := self._file.record.moving):
            return
        position = await self.position()
        if position.tip == move.new:
            self._record(move)
            return
        if position.tip == move.old and position.folder:
            await self._undo_files(self.at(position.folder), move)
        self._file.update(moving=None)

    async def _move(self, move: Move) -> None:
        if operation := self.operation():
            raise NeedsAgentError(messages.operation_in_progress(operation))
        folder = (await self.position()).folder
        git = self.at(folder) if folder else self.git
        if folder:
            await self._check_files(git, move)
        if not await self._origin.git.is_ancestor(move.old, move.new):
            self._file.update(carried=self._file.record.carried | {move.old: move.new})
            await git("update-ref", KEPT_REFS + move.old[:12], move.old)
        self._file.update(moving=move)
        has_new_files = False
        try:
            # The ref stays locked while the files change, so that a background job can't commit in between.
            async with git.updating_ref(self._ref, move.old, move.new, "agentsession: reconcile"):
                if folder:
                    await self._change_files(git, move)
                    has_new_files = True
        except GitError:
            if has_new_files:
                await self._undo_files(git, move)
            self._file.update(moving=None)
            raise
        self._record(move)
        if folder:
            await follow_pointers(self._unbound_git.at(folder), move.old, move.new)

    async def _check_files(self, git: Git, move: Move) -> None:
        """Raises NeedsAgentError if the move would overwrite someone's changes.

        Setup's changes are discarded.
        """
        objects = self._origin.git
        if self._origin.is_partial:  # Fetches the new files in one request.
            await objects("diff", "--shortstat", move.old, move.new, "--")
        paths = await content.changed_paths(objects, move.old, move.new)
        added = set(await content.changed_paths(objects, move.old, move.new, "--diff-filter=A"))
        if git.folder == self.git.folder and (from_setup := self._setup_files.unedited(paths)):
            for path in added.intersection(from_setup):
                (git.folder / path).unlink(missing_ok=True)
            await git(
                "checkout-index", "--force", "-z", "--stdin", stdin=nul_terminated(set(from_setup) - added)
            )
        await git.or_none("update-index", "--ignore-submodules", "--refresh")
        try:
            await git("read-tree", "--dry-run", "-mu", "--no-recurse-submodules", move.old, move.new)
        except GitError as error:
            raise (
                NeedsAgentError(messages.files_in_the_way(str(error)))
                if _is_overwrite_error(error)
                else error
            ) from None
        # Git would silently overwrite an ignored file.
        present = {file for path in added for file in _files_in_the_way(git.folder, path)}
        if present and (ignored := present.difference(await git.lines("ls-files", "-z"))):
            raise NeedsAgentError(messages.files_in_the_way(f"It would overwrite {min(ignored)}."))

    async def _change_files(self, git: Git, move: Move) -> None:
        try:
            await git("read-tree", "-mu", "--no-recurse-submodules", move.old, move.new)
        except GitError as error:
            # Those two errors come before any file is touched.
            if not _is_overwrite_error(error) and "index.lock" not in str(error):
                await self._undo_files(git, move)
            raise

    async def _undo_files(self, git: Git, move: Move) -> None:
        """Restores only the files that the move may have changed. They were all clean before it."""
        await git("read-tree", "--reset", "-i", move.old, move.new)
        await git("read-tree", "--reset", "-u", "--no-recurse-submodules", move.new, move.old)

    def _record(self, move: Move) -> None:
        self._file.update(move.notice, agreed=move.agreed, merging=move.merging, moving=None)


def _files_in_the_way(root: Path, new: str) -> list[str]:
    """Returns the files that a new file would replace: at its path, below it, or at a parent's path."""
    path = Path(new)
    if files := [str(each) for each in (path, *path.parents) if _is_file_or_link(root / each)]:
        return files[-1:]
    if (root / path / ".git").exists():  # Git leaves a submodule's files alone.
        return []
    return [str(each.relative_to(root)) for each in (root / path).rglob("*") if _is_file_or_link(each)]


def _is_file_or_link(path: Path) -> bool:
    return path.is_symlink() or path.is_file()


def _is_overwrite_error(error: GitError) -> bool:
    return any(sign in str(error) for sign in _OVERWRITE_ERRORS)
