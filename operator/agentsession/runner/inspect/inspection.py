"""The `inspect` subcommand, which lists the work that exists only on this volume.

The operator deletes a volume only if the list is empty, so anything that can't be checked counts as unsaved.
"""

from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from agentsession.domain.protocol.launch import Inspection
from agentsession.domain.text import clip
from agentsession.runner import volume
from agentsession.runner.container_log import show, strip_controls
from agentsession.runner.failure import FailureError
from agentsession.runner.git.plumbing import worktrees
from agentsession.runner.git.plumbing.command import Git, operation_in_progress
from agentsession.runner.git.plumbing.untrusted import open_repository, with_own_index
from agentsession.runner.git.record import RecordFile
from agentsession.runner.git.remote import lfs, receipts
from agentsession.runner.git.unsaved import other_clones, unpushed
from agentsession.runner.git.unsaved.setup_files import SetupFiles
from agentsession.runner.layout import Layout

_MAX_ENTRIES = 15
_TERMINATION_LOG_BYTES = 4096


async def inspect(layout: Layout) -> int:
    """Writes the list to the termination log, shortened to fit."""
    found: list[str] = []
    try:
        with volume.locked(layout):
            async for entry in _Inspector(layout).findings():
                found.append(entry)
    except (FailureError, OSError) as error:
        found.insert(0, f"cannot be inspected: {error}")
    entries = [clip(" ".join(strip_controls(entry).split()), 200) for entry in found[:_MAX_ENTRIES]]
    while (
        len(proof := Inspection(unsaved=tuple(entries)).model_dump_json().encode()) > _TERMINATION_LOG_BYTES
    ):
        entries.pop()
    layout.termination_log.write_bytes(proof)
    show(proof.decode() + "\n")
    return 0


class _Inspector:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._repositories: dict[Path, Path] = {}
        """Maps the git directory of each repository found to the path that names it in a finding."""
        self._seen: set[Path] = set()

    async def findings(self) -> AsyncIterator[str]:
        layout = self._layout
        others = (layout.state, layout.home, layout.volume / "lost+found")
        places = sorted(path for path in layout.volume.iterdir() if path not in others)
        checkouts = [path for path in places if (path / ".git").exists()]
        loose = [path for path in places if path not in checkouts]
        if loose_names := [path.name for path in loose if not path.is_dir() or volume.holds_files(path)]:
            yield _counted("files outside any repository", loose_names)
        for tree in sorted(checkouts, key=lambda path: path != layout.clone):
            async for entry in self._worktree(tree):
                yield entry
        for tree in other_clones.find(layout, layout.home):
            async for entry in self._repository_in_home(tree):
                yield entry
        done: set[Path] = set()
        while common_dirs := self._repositories.keys() - done:
            done.add(common_dir := min(common_dirs))
            async for entry in self._repository(common_dir):
                yield self._with_location(self._repositories[common_dir], entry)

    def _with_location(self, place: Path, entry: str) -> str:
        """Prefixes a finding with its folder, unless that is the project's clone."""
        clone = self._layout.clone
        return (
            entry
            if place == clone
            else f"{place.relative_to(clone) if place.is_relative_to(clone) else place}: {entry}"
        )

    async def _repository_in_home(self, tree: Path) -> AsyncIterator[str]:
        """Inspects a repository under HOME.

        A copy of the project is inspected in full. Any other may belong to a tool, so only its stash and new
        commits count.
        """
        layout = self._layout
        git = await open_repository(layout, tree / ".git", tree)
        if await receipts.commits_in(git, layout.clone / ".git"):
            async for entry in self._worktree(tree):
                yield entry
        elif await git.commit("refs/stash"):
            yield self._with_location(tree, "stashed changes")
        elif commits := await other_clones.commits(layout, git):
            yield self._with_location(tree, f"commits never pushed ({len(commits)})")

    async def _worktree(self, tree: Path) -> AsyncIterator[str]:
        """Inspects the files of a folder that has a `.git`, and those of its submodules."""
        if (git_dir := _git_dir(tree)) in self._seen:
            return
        self._seen.add(git_dir)
        git = await open_repository(self._layout, git_dir, tree)
        self._repositories.setdefault((await git.common_dir()).resolve(), tree)
        if operation := operation_in_progress(git_dir):
            yield self._with_location(tree, f"a {operation} is under way")
        setup_files = SetupFiles(self._layout) if tree == self._layout.clone else None
        async with with_own_index(git, self._layout) as git:
            for kind, paths in (await _changes(git, setup_files)).items():
                if paths:
                    yield self._with_location(tree, _counted(f"{kind} files", paths))
            entries = await git.lines("ls-files", "--stage", "-z")
        for folder in (tree / entry.partition("\t")[2] for entry in entries if entry.startswith("160000")):
            if (folder / ".git").exists():
                async for entry in self._worktree(folder):
                    yield entry
            elif volume.holds_files(folder):
                yield self._with_location(folder, "files in a submodule that is not checked out")

    async def _repository(self, common_dir: Path) -> AsyncIterator[str]:
        """Inspects a repository's linked worktrees, its stash, its commits and its LFS objects."""
        git = await open_repository(self._layout, common_dir, common_dir)
        for inner in _submodule_git_dirs(common_dir):
            self._repositories.setdefault(inner.resolve(), inner)
        for git_dir in worktrees.git_dirs(common_dir):
            tree = worktrees.folder(git_dir)
            if (tree / ".git").exists():
                async for entry in self._worktree(tree):
                    yield entry
            elif volume.holds_files(tree):
                yield f"files in the broken worktree {tree}"
            elif await git.using(GIT_DIR=str(git_dir))("diff-index", "--cached", "--name-only", "HEAD", "--"):
                yield f"staged files of the removed worktree {tree}"
        if await git.commit("refs/stash"):
            yield "stashed changes"
        if entry := await self._unpushed(git, common_dir):
            yield entry
        # The session can push only its own branch, so the objects on origin's other branches came from the
        # remote.
        own = await git.or_none("config", "agentsession.branch")
        others = [*([f"--exclude=origin/{own}"] if own else []), "--remotes=origin"]
        if objects := await lfs.unsent(git, common_dir, "--exclude=refs/stash", "--all", "--not", *others):
            yield _counted("LFS objects not pushed", [each[:10] for each in sorted(objects)])

    async def _unpushed(self, git: Git, common_dir: Path) -> str:
        layout = self._layout
        project = (layout.clone / ".git").resolve()
        # The receipts are complete only once the branch record exists.
        has_receipts = common_dir == project and RecordFile(layout).path.exists()
        found = await unpushed.find(git, common_dir, trust_origin=not has_receipts)
        commits = (
            found.commits if common_dir == project else await other_clones.not_saved(layout, found.commits)
        )
        names = [unpushed.short_name(ref) for ref, commit in found.refs.items() if commit in commits]
        return (
            f"commits never pushed ({len(commits)}): on {', '.join(names) or 'a detached HEAD'}"
            if commits
            else ""
        )


async def _changes(git: Git, setup_files: SetupFiles | None) -> dict[str, list[str]]:
    await git("rev-parse", "--verify", "HEAD^{tree}")
    # Submodules are inspected separately, because git would run them with their own untrusted config.
    options = ["--untracked-files=normal", "--ignore-submodules=dirty", "--no-renames"]
    nested = worktrees.exclude_nested(await git.common_dir(), git.folder)
    found: dict[str, list[str]] = {"changed": [], "staged": [], "untracked": []}
    lines = await git.lines("status", "--porcelain", "-z", *options, "--", *nested)
    lines = await setup_files.without(git, lines) if setup_files else lines
    same = await lfs.unchanged(git, {line[3:] for line in lines if line.startswith(" M")})
    for line in lines:
        staged, path = line[0], line[3:]
        if path not in same:
            found[{"?": "untracked", " ": "changed"}.get(staged, "staged")].append(path)
    return found


def _git_dir(tree: Path) -> Path:
    entry = tree / ".git"
    return (tree / entry.read_text().removeprefix("gitdir:").strip() if entry.is_file() else entry).resolve()


def _submodule_git_dirs(common_dir: Path) -> Iterator[Path]:
    """Yields the git directory of each submodule, including removed ones and those of other worktrees."""
    folders = [common_dir / "modules", *common_dir.glob("worktrees/*/modules")]
    while folders:
        if ((folder := folders.pop()) / "HEAD").is_file():
            yield folder
        elif folder.is_dir():
            folders += folder.iterdir()


def _counted(what: str, names: list[str]) -> str:
    return f"{what} ({len(names)}): {', '.join(names[:10])}"
