"""The reader pod's two subcommands. The volume is read-only, and an agent may be working on it."""

import asyncio

from agentsession.runner.failure import FailureError
from agentsession.runner.git import history, lfs
from agentsession.runner.git.command import Git, terminated
from agentsession.runner.inspect.untrusted import open_repository, with_own_index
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
        async with with_own_index(git, layout) as git:
            await _overlook_lfs_files(git)
            await _add_untracked(git)
            await _show_diff(git)
    except (FailureError, OSError) as error:
        show(f"The diff cannot be made: {plain(str(error))}\n")
        return 1
    return 0


async def _overlook_lfs_files(git: Git) -> None:
    if lfs.stored(await git.store()):
        modified = await git.lines(
            "diff-files", "--name-only", "--diff-filter=M", "--ignore-submodules", "-z"
        )
        same = await lfs.unchanged(git, set(modified))
        await git("update-index", "--assume-unchanged", "-z", "--stdin", stdin=terminated(same))


async def _add_untracked(git: Git) -> None:
    """As empty files that have changed since. `git add` would store an object, and take quadratic time."""
    untracked = await git.lines("ls-files", "--others", "--exclude-standard", "-z")
    if files := [path for path in untracked if not path.endswith("/")]:  # The others are repositories.
        empty = await git("hash-object", "--stdin")
        entries = (f"100644 {empty}\t{path}" for path in files)
        await git("update-index", "-z", "--index-info", stdin=terminated(entries))


async def _show_diff(git: Git) -> None:
    start = await git("merge-base", "HEAD", await history.base(git))
    options = ["--patch", "--find-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"]
    async with git.started("diff-index", *options, start, "--") as child:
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
