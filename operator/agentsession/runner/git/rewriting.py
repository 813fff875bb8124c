"""The runner's own merges and rebases. One that is left under way would be blamed on the agent."""

import asyncio
from contextlib import suppress

from agentsession.runner.git.command import Git, GitError, under_way

_MARKER = ".git/agentsession-rewriting"


async def rewrite(git: Git, command: str, *arguments: str) -> None:
    """Only while no other is under way. A pod that is told to stop waits for it."""
    task = asyncio.create_task(_run(git, command, "--no-autostash", *arguments))
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        with suppress(GitError, OSError):
            await task
        raise


async def undo_unfinished(git: Git) -> None:
    """Also at a start, before anything else can write: the last pod may have had no time to wait."""
    if (marker := git.folder / _MARKER).exists():
        if operation := under_way(marker.parent):
            with suppress(GitError):  # It is then reported like one of the agent's.
                await git(operation, "--abort")
        marker.unlink()


async def _run(git: Git, *arguments: str) -> None:
    (git.folder / _MARKER).touch()
    try:
        await git(*arguments)
    finally:
        await undo_unfinished(git)
