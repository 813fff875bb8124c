"""Finds work in repositories that the agent made outside the project's clone, such as under its HOME."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from agentsession.runner.git.plumbing import history
from agentsession.runner.git.plumbing.command import Git, GitError
from agentsession.runner.git.plumbing.untrusted import open_repository
from agentsession.runner.git.remote import receipts
from agentsession.runner.git.unsaved import unpushed
from agentsession.runner.layout import Layout

# Tools commit in these folders for their own purposes, such as an agent's snapshots of the clone.
_TOOLS_OWN = (".cache", ".claude", ".codex", ".gemini", ".local/share/opencode")
# The search at the end of a turn goes only this deep, because package caches hold many folders.
_QUICK_DEPTH = 4


def find(layout: Layout, root: Path, depth: int | None = None) -> list[Path]:
    """Returns the folders under `root` that have a `.git` folder, except the project's clone."""
    skipped = {layout.clone, layout.state, *(layout.home / name for name in _TOOLS_OWN)}
    found = []
    for parent, names, _ in os.walk(root):
        folder = Path(parent)
        if ".git" in names:
            found.append(folder)
        is_deepest = len(folder.parts) - len(root.parts) == depth
        wanted = (
            name for name in names if name not in (".git", "node_modules") and folder / name not in skipped
        )
        names[:] = [] if is_deepest else sorted(wanted)
    return found


async def commits(layout: Layout, git: Git) -> set[str]:
    """Returns the commits that were created in this repository, and not pushed from the project's clone."""
    if not (created := await history.created_here(git)):
        return set()
    found = await unpushed.find(git, await git.common_dir(), trust_origin=True)
    return await not_saved(layout, created & found.commits)


async def not_saved(layout: Layout, ids: set[str]) -> set[str]:
    """Returns the ids without those that the project's clone also has and has pushed."""
    common_dir = layout.clone / ".git"
    if not ids or not common_dir.is_dir():
        return ids
    project = await open_repository(layout, common_dir, layout.clone)
    shared = await history.present(project, ids)
    saved = await receipts.commits_in(project, common_dir)
    unsaved_there = {commit.id for commit in await history.between(project, shared, *saved)}
    return ids.difference(shared) | (ids & unsaved_there)


async def describe(layout: Layout) -> list[str]:
    """Returns a line for each other repository with unsaved commits. The agent sees them after a turn."""
    found = []
    for tree in await asyncio.to_thread(find, layout, layout.volume, _QUICK_DEPTH):
        with suppress(GitError):  # An unreadable repository is left for the inspection to report.
            if made := await commits(layout, await open_repository(layout, tree / ".git", tree)):
                found.append(f"commits in {tree} ({len(made)}), a repository that is never pushed")
    return found
