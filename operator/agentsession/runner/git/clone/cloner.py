"""Creates the clone.

It is built in a temporary folder and then renamed, so a clone that exists is complete.
"""

import asyncio
import shutil
from contextlib import suppress
from pathlib import Path

from agentsession.domain.protocol.launch import RunnerConfig
from agentsession.domain.repository import Repository
from agentsession.runner.failure import FailureError
from agentsession.runner.git.branch import Branch
from agentsession.runner.git.clone import relocation
from agentsession.runner.git.clone.first_record import first_record
from agentsession.runner.git.plumbing.command import Git, GitError, remove_stale_locks
from agentsession.runner.git.reconcile.remote_changes import LAST_BASE_REF
from agentsession.runner.git.remote import lfs, receipts
from agentsession.runner.git.remote.client import list_branches
from agentsession.runner.layout import Layout
from agentsession.runner.state.journal import State
from agentsession.runner.volume import holds_files

UNFINISHED_CLONE = "unfinished-clone"
_GATE_SECONDS = 10
# Git prints no progress while it fetches a partial clone's files or one large LFS object. These files grow
# meanwhile.
_DOWNLOADS = ("objects/pack/tmp_*", "lfs/incomplete/*", "modules/*/lfs/incomplete/*")


class Cloner:
    def __init__(self, config: RunnerConfig, layout: Layout, git: Git, branch: Branch) -> None:
        self._config = config
        self._layout = layout
        self._git = git.using(GIT_CONFIG_GLOBAL=str(branch.settings.path))
        self._url = Repository.parse(config.remote.url).url
        self._branch = branch
        self._name = branch.name
        # This file exists while the base is checked out in place of the session's already pushed branch.
        self._held_back = layout.state / "branch-held-back"

    async def ensure(self, journal: State, *, base_only: bool) -> None:
        """Clones, or repairs the existing clone after any kind of stop.

        With `base_only`, a new clone gets the base's files even if the session's branch is on the remote.
        """
        branch, place = self._branch, self._layout.clone
        await branch.settings.repair_global()
        if (place / ".git").exists():
            remove_stale_locks(place / ".git")
            await branch.setup_files.after_setup(
                branch.checkout.git
            )  # The last pod may have died during a setup script.
        elif holds_files(place):
            raise FailureError(
                f"{place} holds files but no repository. Open `kubectl agent shell`, move them elsewhere and "
                "leave the folder empty: it is then cloned again."
            )
        else:
            await self._wait_for_gate()
            branch.file.delete()
            branch.setup_files.discard_snapshot()
            await self._create(base_only=base_only)
        if base_only:
            return
        if self._held_back.exists():
            await self._wait_for_gate()
            await self._check_out(self._git, self._name)
            self._held_back.unlink()
        if not branch.file.path.exists():
            branch.file.write(await first_record(branch, journal))
        await branch.recover()
        await relocation.follow(branch, self._url)
        await branch.settings.repair_clone(branch.checkout.git, branch.file.record.base)

    async def _wait_for_gate(self) -> None:
        """Waits for the gate to listen.

        It starts together with this container, and may be a moment behind.
        """
        with suppress(TimeoutError):
            async with asyncio.timeout(_GATE_SECONDS):
                while True:
                    with suppress(OSError):
                        _, writer = await asyncio.open_connection("127.0.0.1", self._layout.gate_port)
                        return writer.close()
                    await asyncio.sleep(0.02)
        raise FailureError("The gate does not answer. See the log of the pod's gate container.")

    async def _create(self, *, base_only: bool) -> None:
        draft = self._layout.state / UNFINISHED_CLONE
        await asyncio.to_thread(shutil.rmtree, draft, ignore_errors=True)
        outside, git = self._git.at(self._layout.state), self._git.at(draft)
        base, is_pushed = await self._choose_base(outside)
        partial = [f"--filter={self._config.filter}"] if self._config.filter else []
        options = ["--progress", "--no-checkout", "--ref-format=files", *partial]
        await outside("clone", *options, "--", self._url, str(draft))
        await self._branch.settings.set_up_clone(git, base)
        await git("update-ref", LAST_BASE_REF, f"refs/remotes/origin/{base}")
        await self._check_out(git, self._name if is_pushed and not base_only else base)
        if is_pushed and base_only:
            self._held_back.touch()
        else:
            self._held_back.unlink(missing_ok=True)
        draft.rename(self._layout.clone)  # Replaces the empty folder that the container runtime made.

    async def _choose_base(self, git: Git) -> tuple[str, bool]:
        """Returns the base branch's name, and whether the remote already has the session's branch."""
        wanted = self._config.guidance.base_branch or self._config.base_branch
        default, found = await list_branches(git, self._url, *filter(None, [self._name, wanted]))
        base = wanted or default
        if self._name in (default, base):
            raise FailureError(
                f"{self._name} is the default or base branch of {self._url}, and no session may work on "
                "it. Create the session with another spec.branch."
            )
        if not (default or base in found) and not await git("ls-remote", "--branches", self._url):
            raise FailureError(f"{self._url} is empty. Push a first commit: the session then starts from it.")
        if base is None:
            raise FailureError(f"{self._url} has no default branch. Set one there, or set baseBranch.")
        if wanted and wanted not in found:
            raise FailureError(f"{self._url} has no branch {wanted}. Push it, or correct baseBranch.")
        return base, self._name in found

    async def _check_out(self, git: Git, source: str) -> None:
        watching = asyncio.create_task(self._watch_downloads(git))
        try:
            await self._check_out_files(git.using(GIT_LFS_FORCE_PROGRESS="1"), source)
        finally:
            watching.cancel()

    async def _watch_downloads(self, git: Git) -> None:
        common_dir, before = git.folder / ".git", 0
        while True:
            await asyncio.sleep(self._layout.delays.poll)
            with suppress(FileNotFoundError):
                size = sum(path.stat().st_size for pattern in _DOWNLOADS for path in common_dir.glob(pattern))
                if size != before:
                    git.on_progress()
                before = size

    async def _check_out_files(self, git: Git, source: str) -> None:
        start = f"refs/remotes/origin/{source}"
        await git("checkout", "--progress", "--force", "--no-track", "-B", self._name, start, "--")
        # Fetches the base's side of the diff now, because the reader pod has no network.
        if self._config.filter:
            with suppress(GitError):
                await git("diff", "--shortstat", f"{LAST_BASE_REF}...HEAD", "--")
        folders = [git.folder]
        if self._config.submodules:
            try:
                await git("submodule", "update", "--init", "--recursive", "--progress")
            except GitError as error:
                hint = "A private submodule must be in the project's spec.repository.alsoReads."
                raise FailureError(f"A submodule could not be cloned. {hint} {error}") from None
            folders += map(Path, await git.lines("submodule", "--quiet", "foreach", "--recursive", "pwd"))
        for each in map(git.at, folders):
            # All of these came from the remote, including tags and submodule commits that are on no branch.
            common_dir = await each.common_dir()
            receipts.add(
                common_dir, receipts.COMMITS, await each.lines("rev-parse", "HEAD", "--tags", "--remotes")
            )
            receipts.add(common_dir, receipts.LFS_OBJECTS, lfs.stored(common_dir))
