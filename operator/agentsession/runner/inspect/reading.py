"""The reader pod's two subcommands. The volume is read-only, and an agent may be working on it."""

import asyncio

from agentsession.runner.failure import FailureError
from agentsession.runner.git import lfs
from agentsession.runner.git.command import Git, terminated, under_way
from agentsession.runner.git.leftovers import Leftovers
from agentsession.runner.git.observer import LAST_BASE
from agentsession.runner.git.origin import TRACKING
from agentsession.runner.git.untrusted import open_repository, with_own_index
from agentsession.runner.layout import Layout
from agentsession.runner.state.transcript import logged_size, plain, show, show_tail

# Below the 10 MiB at which the kubelet rotates a container's log.
MAX_BYTES = 9_500_000


async def transcript(layout: Layout) -> int:
    try:
        show_tail(layout.transcript, MAX_BYTES)
    except FileNotFoundError:
        show("There is no transcript yet.\n")
    return 0


async def diff(layout: Layout) -> int:
    if not (layout.clone / ".git").exists():
        show("The repository has not been cloned yet.\n")
        return 0
    try:
        git = await open_repository(layout, layout.clone / ".git", layout.clone)
        if tip := await _tip_left_behind(git):
            show("[The session's branch is not checked out. This shows only what is committed on it.]\n")
            await _show_diff(git, "diff-tree", "-r", await _start(git, tip), tip)
            return 0
        leftovers = Leftovers(layout)
        async with with_own_index(git, layout) as git:
            await _overlook_unchanged(git, leftovers)
            await _add_untracked(git, leftovers)
            await _show_diff(git, "diff-index", await _start(git, "HEAD"))
    except (FailureError, OSError) as error:
        show(f"The diff cannot be made: {plain(str(error))}\n")
        return 1
    return 0


async def _tip_left_behind(git: Git) -> str | None:
    """The head of the session's branch, if the agent has switched to something that lacks its commits."""
    ref = f"refs/heads/{await git('config', 'agentsession.branch')}"
    tip = await git.commit(ref)
    if not tip or under_way(git.folder / ".git") or await git.is_ancestor(tip, "HEAD"):
        return None
    return None if await _start(git, tip) == tip else tip


async def _start(git: Git, tip: str) -> str:
    """The commit of the base that the work began on."""
    base = await git.commit(TRACKING + await git("config", "agentsession.base"))
    return await git("merge-base", tip, base or LAST_BASE)


async def _overlook_unchanged(git: Git, leftovers: Leftovers) -> None:
    """Git takes these for modified, but the agent has not changed them: setup's files, and LFS files."""
    has_lfs = lfs.stored(await git.store())
    if has_lfs or leftovers.exist:
        options = ("--name-only", "--ignore-submodules", "-z")
        same = set(leftovers.among(await git.lines("diff-files", *options)))
        if has_lfs:
            same |= await lfs.unchanged(git, set(await git.lines("diff-files", "--diff-filter=M", *options)))
        await git("update-index", "--assume-unchanged", "-z", "--stdin", stdin=terminated(same))


async def _add_untracked(git: Git, leftovers: Leftovers) -> None:
    """As empty files that have changed since. `git add` would store an object, and take quadratic time."""
    untracked = await git.lines("ls-files", "--others", "--exclude-standard", "-z")
    left = set(leftovers.among(untracked))
    # A name that ends in a slash is a repository.
    if files := [path for path in untracked if not path.endswith("/") and path not in left]:
        empty = await git("hash-object", "--stdin")
        entries = (f"100644 {empty}\t{path}" for path in files)
        await git("update-index", "-z", "--index-info", stdin=terminated(entries))


async def _show_diff(git: Git, command: str, *arguments: str) -> None:
    options = ["--patch", "--find-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"]
    async with git.started(command, *options, *arguments, "--") as child:
        assert child.stdout and child.stderr
        complaint = asyncio.create_task(child.stderr.read())
        try:
            patch, is_cut = (await child.stdout.readexactly(MAX_BYTES + 1))[:MAX_BYTES], True
        except asyncio.IncompleteReadError as whole:
            patch, is_cut = whole.partial, False
        while logged_size(patch) > MAX_BYTES:
            patch, is_cut = patch[: len(patch) * 19 // 20], True
        # Without its CRs, the patch of a CRLF file could not be applied. containerd's log takes one away.
        show("\r\r\n".join(map(plain, patch.decode(errors="replace").split("\r\n"))))
        if is_cut:
            show("\n[Cut: only the start of the diff is shown.]\n")
        elif await child.wait():
            raise FailureError((await complaint).decode(errors="replace"))
