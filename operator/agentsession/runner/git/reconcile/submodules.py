"""Keeps submodule pointers consistent with the commits that they point to."""

import shutil
from contextlib import suppress
from typing import NamedTuple

from agentsession.runner.git import messages
from agentsession.runner.git.plumbing import history
from agentsession.runner.git.plumbing.command import Git, GitError

_POINTER_MODE = "160000"


class _Pointer(NamedTuple):
    path: str
    old: str
    new: str


async def dangling_pointer(objects: Git, clone: Git, tip: str, *published: str) -> str | None:
    """Returns a message for the agent if the tip has a new pointer to a commit that nobody else can fetch."""
    pointers = await _changed(objects, published[0], tip)
    for other in published[1:] if pointers else ():
        still_new = {each.path for each in await _changed(objects, other, tip)}
        pointers = [each for each in pointers if each.path in still_new]
    for pointer in pointers:
        if pointer.path not in await _declared(objects, tip):
            return messages.embedded_repository(pointer.path)
        inner = clone.at(clone.folder / pointer.path)
        if (inner.folder / ".git").exists() and await history.present(inner, [pointer.new]):
            unfetched = await inner.lines("rev-list", pointer.new, "--not", "--remotes", "--")
            if not (await history.created_here(inner)).isdisjoint(unfetched):
                return messages.dangling_submodule(pointer.path)
    return None


async def follow_pointers(git: Git, old: str, new: str) -> None:
    """Updates submodules after the branch has moved.

    Otherwise the difference would look like the agent's work.
    """
    for pointer in await _changed(git, old, new):
        inner = git.at(git.folder / pointer.path)
        with suppress(GitError):  # The agent then sees the difference in `git status`.
            if (inner.folder / ".git").exists() and await inner.commit("HEAD") == pointer.old:
                await git(
                    "submodule", "update", "--checkout", "--recursive", "--", f":(literal){pointer.path}"
                )
    # Comparing in reverse finds the submodules that were removed.
    for pointer in await _changed(git, new, old):
        inner = git.at(git.folder / pointer.path)
        if pointer.old.strip("0") or not (inner.folder / ".git").is_file():
            continue
        with suppress(GitError):  # Its repository stays, in .git/modules.
            if await inner.commit("HEAD") == pointer.new and not await inner(
                "status", "--short", "--ignored"
            ):
                shutil.rmtree(inner.folder)


async def _changed(git: Git, old: str, new: str) -> list[_Pointer]:
    fields = await git.lines(
        "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new, "--"
    )
    rows = ((entry.split(), path) for entry, path in zip(fields[::2], fields[1::2], strict=True))
    return [_Pointer(path, row[2], row[3]) for row, path in rows if row[1] == _POINTER_MODE]


async def _declared(git: Git, tip: str) -> set[str]:
    found = await git.or_none(
        "config", f"--blob={tip}:.gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$"
    )
    return {entry.partition("\n")[2] for entry in (found or "").split("\0")}
