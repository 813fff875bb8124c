"""The workspace rule's proof: what on this volume is nowhere else. Any doubt counts as unsaved."""

from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from agentsession.domain.launch import Inspection
from agentsession.domain.text import clip
from agentsession.runner import volume
from agentsession.runner.failure import FailureError
from agentsession.runner.git import lfs, receipts
from agentsession.runner.git.command import Git, under_way
from agentsession.runner.inspect.untrusted import open_repository, with_own_index
from agentsession.runner.layout import Layout
from agentsession.runner.state.transcript import plain, show

_MOST_ENTRIES = 15
_TERMINATION_LOG_BYTES = 4096


async def inspect(layout: Layout) -> int:
    unsaved: list[str] = []
    try:
        with volume.locked(layout):
            async for entry in _Inspector(layout).findings():
                unsaved.append(entry)
    except (FailureError, OSError) as error:
        unsaved.insert(0, f"cannot be inspected: {error}")
    entries = [clip(" ".join(plain(entry).split()), 200) for entry in unsaved[:_MOST_ENTRIES]]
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

    async def _checkout(self, tree: Path) -> AsyncIterator[str]:
        """A folder with a `.git`, and the submodules in it."""
        if (git_dir := _git_dir(tree)) in self._seen:
            return
        self._seen.add(git_dir)
        git = await open_repository(self._layout, git_dir, tree)
        self._stores.setdefault((await git.store()).resolve(), tree)
        if operation := under_way(git_dir):
            yield self._within(tree, f"a {operation} is under way")
        async with with_own_index(git, self._layout) as git:
            for kind, paths in (await _changes(git)).items():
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
        for git_dir in _worktree_dirs(store):
            tree = _worktree(git_dir)
            if (tree / ".git").exists():
                async for entry in self._checkout(tree):
                    yield entry
            elif volume.holds_files(tree):
                yield f"files in the broken worktree {tree}"
            elif await git.using(GIT_DIR=str(git_dir))("diff-index", "--cached", "--name-only", "HEAD", "--"):
                yield f"staged files of the removed worktree {tree}"
        if await git.commit("refs/stash"):
            yield "stashed changes"
        async for entry in _unpushed(git, store):
            yield entry
        if objects := await lfs.unsent(git, store, "--exclude=refs/stash", "--all"):
            yield _some("LFS objects not pushed", [each[:10] for each in sorted(objects)])


async def _changes(git: Git) -> dict[str, list[str]]:
    await git("rev-parse", "--verify", "HEAD^{tree}")
    # Submodules are inspected one by one, since git would obey their config.
    options = ["--untracked-files=normal", "--ignore-submodules=dirty", "--no-renames"]
    found: dict[str, list[str]] = {"changed": [], "staged": [], "untracked": []}
    lines = await git.lines("status", "--porcelain", "-z", *options)
    same = await lfs.unchanged(git, {line[3:] for line in lines if line.startswith(" M")})
    for line in lines:
        staged, path = line[0], line[3:]
        if path not in same:
            found[{"?": "untracked", " ": "changed"}.get(staged, "staged")].append(path)
    return found


async def _unpushed(git: Git, store: Path) -> AsyncIterator[str]:
    saved = await git.lines("for-each-ref", "--format=%(objectname)", "refs/remotes/origin")
    wanted = "".join(f"{each}\n" for each in {*saved, *receipts.read(store, receipts.COMMITS)})
    present = await git.lines("cat-file", "--batch-check=%(objectname)", stdin=wanted)
    hidden = "".join(f"^{each}\n" for each in present if " " not in each)
    # Without --ignore-missing, so that a broken ref is an error. --all has every worktree's HEAD too.
    tips = ["--exclude=refs/stash", "--exclude=refs/agentsession/*", "--exclude=refs/prefetch/*", "--all"]
    commits = await git.lines("rev-list", *tips, "--stdin", "--", stdin=hidden)
    if commits:
        refs = [
            line.split(" ", 2)
            for line in await git.lines(
                "for-each-ref", "--format=%(objectname) %(*objectname) %(refname:short)"
            )
        ]
        unpushed = set(commits)
        names = [name for target, peeled, name in refs if unpushed & {target, peeled}]
        yield f"commits never pushed ({len(commits)}): on {', '.join(names) or 'a detached HEAD'}"


def _git_dir(tree: Path) -> Path:
    entry = tree / ".git"
    return (tree / entry.read_text().removeprefix("gitdir:").strip() if entry.is_file() else entry).resolve()


def _worktree_dirs(store: Path) -> list[Path]:
    return sorted(store.glob("worktrees/*"))


def _worktree(git_dir: Path) -> Path:
    return (git_dir / (git_dir / "gitdir").read_text().strip()).resolve().parent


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
