"""The `transcript` and `diff` subcommands of the reader pod.

The volume is mounted read-only, and an agent may be working on it at the same time.
"""

import asyncio

from agentsession.runner.container_log import logged_size, show, show_cut_notice, show_tail, strip_controls
from agentsession.runner.failure import FailureError
from agentsession.runner.git.plumbing.command import Git, nul_terminated, operation_in_progress
from agentsession.runner.git.plumbing.untrusted import open_repository, with_own_index
from agentsession.runner.git.reconcile.remote_changes import LAST_BASE_REF
from agentsession.runner.git.remote import lfs
from agentsession.runner.git.remote.client import TRACKING_REFS
from agentsession.runner.git.unsaved.setup_files import SetupFiles
from agentsession.runner.layout import Layout

# The output stays below the 10 MiB at which the kubelet rotates a container's log.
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
        if tip := await _tip_if_not_checked_out(git):
            show("[The session's branch is not checked out. This shows only what is committed on it.]\n")
            await _show_diff(git, "diff-tree", "-r", await _fork_point(git, tip), tip)
            return 0
        setup_files = SetupFiles(layout)
        async with with_own_index(git, layout) as git:
            await _ignore_unchanged(git, setup_files)
            await _add_untracked(git, setup_files)
            await _show_diff(git, "diff-index", await _fork_point(git, "HEAD"))
    except (FailureError, OSError) as error:
        show(f"The diff cannot be made: {strip_controls(str(error))}\n")
        return 1
    return 0


async def _tip_if_not_checked_out(git: Git) -> str | None:
    """Returns the head of the session's branch, if HEAD lacks the branch's commits."""
    ref = f"refs/heads/{await git('config', 'agentsession.branch')}"
    tip = await git.commit(ref)
    if not tip or operation_in_progress(git.folder / ".git") or await git.is_ancestor(tip, "HEAD"):
        return None
    return None if await _fork_point(git, tip) == tip else tip


async def _fork_point(git: Git, tip: str) -> str:
    """Returns the commit of the base that the work started from."""
    base = await git.commit(TRACKING_REFS + await git("config", "agentsession.base"))
    return await git("merge-base", tip, base or LAST_BASE_REF)


async def _ignore_unchanged(git: Git, setup_files: SetupFiles) -> None:
    """Hides files that git sees as modified but the agent has not changed: setup files and LFS files."""
    has_lfs = lfs.stored(await git.common_dir())
    if has_lfs or setup_files.exist:
        options = ("--name-only", "--ignore-submodules", "-z")
        same = set(setup_files.unedited(await git.lines("diff-files", *options)))
        if has_lfs:
            same |= await lfs.unchanged(git, set(await git.lines("diff-files", "--diff-filter=M", *options)))
        await git("update-index", "--assume-unchanged", "-z", "--stdin", stdin=nul_terminated(same))


async def _add_untracked(git: Git, setup_files: SetupFiles) -> None:
    """Adds untracked files to the index as empty files, so that the diff shows their content.

    `git add` would write objects to the volume, and take quadratic time.
    """
    untracked = await git.lines("ls-files", "--others", "--exclude-standard", "-z")
    left = set(setup_files.unedited(untracked))
    # A name that ends in a slash is a nested repository.
    if files := [path for path in untracked if not path.endswith("/") and path not in left]:
        empty = await git("hash-object", "--stdin")
        entries = (f"100644 {empty}\t{path}" for path in files)
        await git("update-index", "-z", "--index-info", stdin=nul_terminated(entries))


async def _show_diff(git: Git, command: str, *arguments: str) -> None:
    options = ["--patch", "--find-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"]
    async with git.started(command, *options, *arguments, "--") as child:
        assert child.stdout and child.stderr
        stderr = asyncio.create_task(child.stderr.read())
        try:
            patch, is_cut = (await child.stdout.readexactly(MAX_BYTES + 1))[:MAX_BYTES], True
        except asyncio.IncompleteReadError as whole:
            patch, is_cut = whole.partial, False
        while logged_size(patch) > MAX_BYTES:
            patch, is_cut = patch[: len(patch) * 19 // 20], True
        # The patch of a CRLF file applies only with its CRs. containerd's log strips one per line, so write
        # two.
        show("\r\r\n".join(map(strip_controls, patch.decode(errors="replace").split("\r\n"))))
        if is_cut:
            show("\n")
            show_cut_notice("the start of the diff")
        elif await child.wait():
            raise FailureError((await stderr).decode(errors="replace"))
