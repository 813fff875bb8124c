"""Fetches from the project's repository and pushes to it, through the gate.

The commands run in the runner's own git directory, which links to the clone's objects and refs but has none
of its configuration. So the agent's remotes, hooks, URL rewrites and merge drivers have no effect.
"""

import os
import re
import shutil
from contextlib import suppress
from typing import NamedTuple

from agentsession.domain.protocol.launch import RunnerConfig
from agentsession.runner.failure import FailureError
from agentsession.runner.git.clone import gitconfig
from agentsession.runner.git.plumbing import history
from agentsession.runner.git.plumbing.command import NO_HISTORY_OVERRIDES, Git, GitError
from agentsession.runner.layout import Layout

TRACKING_REFS = "refs/remotes/origin/"
_LINKED = ("objects", "refs", "packed-refs", "logs", "lfs")
_FETCH = ("fetch", "--progress", "--no-tags", "--no-recurse-submodules")


class PushRejectedError(FailureError):
    """The remote was reached, and rejected the push."""


class BranchListing(NamedTuple):
    default: str | None
    """The remote's default branch."""
    found: set[str]
    """The branches that were asked for and exist."""


async def list_branches(git: Git, remote: str, *names: str) -> BranchListing:
    """Asks the remote for its default branch, and for which of the named branches it has."""
    listing = await git("ls-remote", "--symref", remote, "HEAD", *(f"refs/heads/{name}" for name in names))
    default = re.search(r"^ref: refs/heads/(.+)\tHEAD$", listing, re.MULTILINE)
    return BranchListing(default[1] if default else None, set(re.findall(r"\trefs/heads/(.+)", listing)))


class RemoteClient:
    def __init__(self, config: RunnerConfig, layout: Layout, git: Git) -> None:
        self._folder = layout.state / "git"
        self._common_dir = layout.clone / ".git"
        self._url = gitconfig.gate_url(layout, config.remote.url)
        self._filter = config.filter or "blob:none"
        self._ref = f"refs/heads/{config.remote.branch}"
        self.is_partial = False
        self.email = gitconfig.email(config)
        env = {
            "PATH": layout.tools_first_path,
            "HOME": str(self._folder),
            "GIT_DIR": str(self._folder),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
        }
        self.git = Git(self._folder, env | NO_HISTORY_OVERRIDES, on_progress=git.on_progress)

    def prepare(self, any_commit: str) -> None:
        """Creates or repairs the runner's git directory.

        The length of `any_commit` selects the hash function.
        """
        if not (self._common_dir / "objects").is_dir():
            raise FileNotFoundError(f"{self._common_dir} is not a git repository")
        self._folder.mkdir(exist_ok=True)
        for name in ("logs", "lfs"):
            (self._common_dir / name).mkdir(exist_ok=True)
        for name in _LINKED:
            with suppress(FileExistsError):
                (self._folder / name).symlink_to(os.path.relpath(self._common_dir / name, self._folder))
        self.is_partial = any(self._common_dir.glob("objects/pack/*.promisor"))
        partial = {"promisor": "true", "partialCloneFilter": self._filter} if self.is_partial else {}
        sections = {
            "core": {"repositoryFormatVersion": "1", "bare": "true", "logAllRefUpdates": "true"},
            "extensions": {"objectFormat": "sha256" if len(any_commit) == 64 else "sha1"},
            "user": {"name": gitconfig.NAME, "email": self.email},
            'remote "origin"': {"url": self._url, "fetch": f"+refs/heads/*:{TRACKING_REFS}*", **partial},
            "lfs": {"url": f"{self._url}.git/info/lfs", "locksVerify": "false"},
        }
        settings = [
            (name, key, value) for name, section in sections.items() for key, value in section.items()
        ]
        gitconfig.write_if_changed(self._folder / "config", gitconfig.render(settings))
        gitconfig.write_if_changed(self._folder / "HEAD", "ref: refs/agentsession/none\n")

    async def fetch(self, *branches: str) -> dict[str, str]:
        """Fetches the named branches, or all if none is named, and prunes deleted ones.

        Returns each one's head.
        """
        # Patterns are used because a plain name is an error if the remote lacks that branch.
        patterns = [f"+refs/heads/{name}*:{TRACKING_REFS}{name}*" for name in branches]
        await self._unshallow()
        options = ("--prune", "--porcelain", "--verbose", "--no-write-fetch-head")
        rows = (line[2:].split(" ") for line in await self.git.lines(*_FETCH, *options, "origin", *patterns))
        return {ref.removeprefix(TRACKING_REFS): new for _, new, ref in rows if new.strip("0")}

    async def fetch_commit(self, name: str) -> str:
        """Fetches a commit by id or ref, without changing any ref of the clone, and returns its id."""
        await self.git(*_FETCH, "--refmap=", "origin", name)
        return await self.git("rev-parse", "--verify", "FETCH_HEAD^{commit}")

    async def default_branch(self) -> str | None:
        return (await list_branches(self.git, "origin")).default

    async def branch_names(self) -> set[str]:
        listing = await self.git.lines("ls-remote", "--branches", "origin")
        return {line.partition("\trefs/heads/")[2] for line in listing}

    async def has(self, commit: str) -> bool:
        """Tells whether the remote has the commit, on a branch or not. False if its git is too old to say."""
        with suppress(GitError):
            options = ("--negotiate-only", f"--negotiation-tip={commit}")
            return commit in await self.git.lines("fetch", *options, "origin")
        return False

    async def known_heads(self) -> list[str]:
        """Fetches, and returns the targets of all of the remote's refs, as far as the clone has them."""
        await self.fetch()
        listing = await self.git.lines("ls-remote", "origin")
        return await history.present(self.git, {line.partition("\t")[0] for line in listing})

    async def push(self, head: str, expected: str | None) -> None:
        """Pushes `head`. Fails unless the remote's branch is still at `expected`."""
        lease = f"--force-with-lease={self._ref}:{expected or ''}"
        try:
            await self.git("push", "--porcelain", "--progress", lease, "origin", f"{head}:{self._ref}")
        except GitError as error:
            if refusal := re.search(r"\[remote rejected\] \((.*)\)", error.output):
                raise PushRejectedError(f"The remote refused the push ({refusal[1]}). {error}") from None
            raise

    def past_heads(self, branch: str) -> set[str]:
        """Returns every head that the remote's branch was seen to have."""
        return {head for head, _ in self._reflog(branch)}

    def fetched_by_agent(self, branch: str) -> set[str]:
        """Returns the heads of the remote's branch that `git fetch` or `git pull` brought into the clone."""
        return {head for head, action in self._reflog(branch) if action.startswith(("fetch", "pull"))}

    def _reflog(self, branch: str) -> list[tuple[str, str]]:
        """Returns the new head and the action of each entry in the remote-tracking branch's reflog."""
        try:
            entries = (self._common_dir / f"logs/{TRACKING_REFS}{branch}").read_text(errors="replace")
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return []
        return re.findall(r"^\w+ (\w+) [^\t\n]*\t?(.*)", entries, re.MULTILINE)

    async def _unshallow(self) -> None:
        """Fetches the missing history if the agent has made the clone shallow with `git fetch --depth`."""
        theirs, ours = self._common_dir / "shallow", self._folder / "shallow"
        if not theirs.exists():
            ours.unlink(missing_ok=True)
            return
        shutil.copy(theirs, ours)
        await self.git(*_FETCH, "--unshallow", "origin")
        if ours.exists():  # Some shallow commits came from another repository, and stay shallow.
            shutil.copy(ours, theirs)
        else:
            theirs.unlink()
