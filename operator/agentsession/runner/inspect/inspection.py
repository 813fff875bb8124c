"""The workspace rule's proof: what on this volume is nowhere else. Any doubt counts as unsaved."""

from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from agentsession.domain.protocol.launch import Inspection
from agentsession.domain.text import clip
from agentsession.runner import volume
from agentsession.runner.failure import FailureError
from agentsession.runner.git import lfs, other_clones, receipts, unsaved, worktrees
from agentsession.runner.git.command import Git, under_way
from agentsession.runner.git.leftovers import Leftovers
from agentsession.runner.git.record import RecordFile
from agentsession.runner.git.untrusted import open_repository, with_own_index
from agentsession.runner.layout import Layout
from agentsession.runner.state.transcript import plain, show

_MOST_ENTRIES = 15
_TERMINATION_LOG_BYTES = 4096


async def inspect(layout: Layout) -> int:
    found: list[str] = []
    try:
        with volume.locked(layout):
            async for entry in _Inspector(layout).findings():
                found.append(entry)
    except (FailureError, OSError) as error:
        found.insert(0, f"cannot be inspected: {error}")
    entries = [clip(" ".join(plain(entry).split()), 200) for entry in found[:_MOST_ENTRIES]]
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
        self._stores: dict[Path, Path] = {}
        """Each repository that was found, with the path to call it by."""
        self._seen: set[Path] = set()

    async def findings(self) -> AsyncIterator[str]:
        layout = self._layout
        others = (layout.state, layout.home, layout.volume / "lost+found")
        places = sorted(path for path in layout.volume.iterdir() if path not in others)
        checkouts = [path for path in places if (path / ".git").exists()]
        loose = [path for path in places if path not in checkouts]
        if strays := [path.name for path in loose if not path.is_dir() or volume.holds_files(path)]:
            yield _some("files outside any repository", strays)
        for tree in sorted(checkouts, key=lambda path: path != layout.clone):
            async for entry in self._checkout(tree):
                yield entry
        for tree in other_clones.find(layout, layout.home):
            async for entry in self._under_home(tree):
                yield entry
        done: set[Path] = set()
        while stores := self._stores.keys() - done:
            done.add(store := min(stores))
            async for entry in self._repository(store):
                yield self._within(self._stores[store], entry)

    def _within(self, place: Path, entry: str) -> str:
        clone = self._layout.clone
        return (
            entry
            if place == clone
            else f"{place.relative_to(clone) if place.is_relative_to(clone) else place}: {entry}"
        )

    async def _under_home(self, tree: Path) -> AsyncIterator[str]:
        """A copy of the project counts whole. Any other may be a tool's: only new commits count."""
        layout = self._layout
        git = await open_repository(layout, tree / ".git", tree)
        if await receipts.commits_in(git, layout.clone / ".git"):
            async for entry in self._checkout(tree):
                yield entry
        elif await git.commit("refs/stash"):
            yield self._within(tree, "stashed changes")
        elif commits := await other_clones.commits(layout, git):
            yield self._within(tree, f"commits never pushed ({len(commits)})")

    async def _checkout(self, tree: Path) -> AsyncIterator[str]:
        """A folder with a `.git`, and the submodules in it."""
        if (git_dir := _git_dir(tree)) in self._seen:
            return
        self._seen.add(git_dir)
        git = await open_repository(self._layout, git_dir, tree)
        self._stores.setdefault((await git.store()).resolve(), tree)
        if operation := under_way(git_dir):
            yield self._within(tree, f"a {operation} is under way")
        leftovers = Leftovers(self._layout) if tree == self._layout.clone else None
        async with with_own_index(git, self._layout) as git:
            for kind, paths in (await _changes(git, leftovers)).items():
                if paths:
                    yield self._within(tree, _some(f"{kind} files", paths))
            entries = await git.lines("ls-files", "--stage", "-z")
        for folder in (tree / entry.partition("\t")[2] for entry in entries if entry.startswith("160000")):
            if (folder / ".git").exists():
                async for entry in self._checkout(folder):
                    yield entry
            elif volume.holds_files(folder):
                yield self._within(folder, "files in a submodule that is not checked out")

    async def _repository(self, store: Path) -> AsyncIterator[str]:
        """What a repository's worktrees share."""
        git = await open_repository(self._layout, store, store)
        for inner in _submodule_stores(store):
            self._stores.setdefault(inner.resolve(), inner)
        for git_dir in worktrees.git_dirs(store):
            tree = worktrees.folder(git_dir)
            if (tree / ".git").exists():
                async for entry in self._checkout(tree):
                    yield entry
            elif volume.holds_files(tree):
                yield f"files in the broken worktree {tree}"
            elif await git.using(GIT_DIR=str(git_dir))("diff-index", "--cached", "--name-only", "HEAD", "--"):
                yield f"staged files of the removed worktree {tree}"
        if await git.commit("refs/stash"):
            yield "stashed changes"
        if entry := await self._unpushed(git, store):
            yield entry
        # The session can push no other branch, so what those name came from the remote.
        own = await git.maybe("config", "agentsession.branch")
        others = [*([f"--exclude=origin/{own}"] if own else []), "--remotes=origin"]
        if objects := await lfs.unsent(git, store, "--exclude=refs/stash", "--all", "--not", *others):
            yield _some("LFS objects not pushed", [each[:10] for each in sorted(objects)])

    async def _unpushed(self, git: Git, store: Path) -> str:
        layout = self._layout
        project = (layout.clone / ".git").resolve()
        # Before the runner has written its record, it has not kept a receipt for every fetch.
        has_receipts = store == project and RecordFile(layout).path.exists()
        found = await unsaved.unpushed(git, store, trust_origin=not has_receipts)
        commits = found.commits if store == project else await other_clones.not_saved(layout, found.commits)
        names = [unsaved.short(ref) for ref, commit in found.refs.items() if commit in commits]
        return (
            f"commits never pushed ({len(commits)}): on {', '.join(names) or 'a detached HEAD'}"
            if commits
            else ""
        )


async def _changes(git: Git, leftovers: Leftovers | None) -> dict[str, list[str]]:
    await git("rev-parse", "--verify", "HEAD^{tree}")
    # Submodules are inspected one by one, since git would obey their config.
    options = ["--untracked-files=normal", "--ignore-submodules=dirty", "--no-renames"]
    nested = worktrees.outside_nested(await git.store(), git.folder)
    found: dict[str, list[str]] = {"changed": [], "staged": [], "untracked": []}
    lines = await git.lines("status", "--porcelain", "-z", *options, "--", *nested)
    lines = await leftovers.without(git, lines) if leftovers else lines
    same = await lfs.unchanged(git, {line[3:] for line in lines if line.startswith(" M")})
    for line in lines:
        staged, path = line[0], line[3:]
        if path not in same:
            found[{"?": "untracked", " ": "changed"}.get(staged, "staged")].append(path)
    return found


def _git_dir(tree: Path) -> Path:
    entry = tree / ".git"
    return (tree / entry.read_text().removeprefix("gitdir:").strip() if entry.is_file() else entry).resolve()


def _submodule_stores(store: Path) -> Iterator[Path]:
    """Also those of submodules that were removed, or belong to another worktree."""
    folders = [store / "modules", *store.glob("worktrees/*/modules")]
    while folders:
        if ((folder := folders.pop()) / "HEAD").is_file():
            yield folder
        elif folder.is_dir():
            folders += folder.iterdir()


def _some(what: str, names: list[str]) -> str:
    return f"{what} ({len(names)}): {', '.join(names[:10])}"
