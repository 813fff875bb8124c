"""Remembers the files that setup scripts changed in the clone.

They count as work only once someone edits them.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agentsession.runner.git.plumbing.command import Git
from agentsession.runner.layout import Layout
from agentsession.runner.volume import write_atomically

_UNSTAGED = (" M", " D", " T", "??")


class SetupFiles:
    def __init__(self, layout: Layout) -> None:
        self._path = layout.state / "setup-leftovers.json"
        self._clone = layout.clone

    @property
    def exist(self) -> bool:
        return bool(self._read()["files"])

    async def before_setup(self, git: Git) -> None:
        """Takes a snapshot of the paths that are already changed.

        They stay the agent's, whatever the script does.
        """
        paths = await _changed(git)
        self._write(files=self._read()["files"], agents=sorted(paths.difference(self.unedited(paths))))

    async def after_setup(self, git: Git) -> None:
        """Records the paths that have changed since the snapshot as setup files.

        Without a snapshot, does nothing.
        """
        stored = self._read()
        if (agents := stored["agents"]) is None:
            return
        paths = (await _changed(git)).difference(agents)
        files = {path: stored["files"][path] for path in self.unedited(paths)}
        for path in paths.difference(files):
            files[path] = [_stamp(self._clone / path), _digest(self._clone / path)]
        self._write(files=files, agents=None)

    def discard_snapshot(self) -> None:
        """Drops the snapshot, so that all changes since `before_setup` count as the agent's work."""
        self._write(files=self._read()["files"], agents=None)

    def unedited(self, paths: Iterable[str]) -> list[str]:
        """Returns the paths that are setup files and are still as setup left them."""
        files = self._read()["files"]
        return [
            path
            for path in paths
            if (left := files.get(path))
            and (left[0] == _stamp(self._clone / path) or left[1] == _digest(self._clone / path))
        ]

    async def without(self, git: Git, entries: list[str]) -> list[str]:
        """Removes the unedited setup files from the lines of `git status --porcelain`."""
        if not entries or not (files := self._read()["files"]):
            return entries
        parents = {
            str(parent) + "/"
            for folder in {Path(path).parent for path in files}
            for parent in (folder, *folder.parents)
        }
        if folders := {entry for entry in entries if entry.startswith("??") and entry[3:] in parents}:
            names = (f":(literal){entry[3:]}" for entry in folders)
            inside = await git.lines("ls-files", "--others", "--exclude-standard", "-z", "--", *names)
            entries = [*(each for each in entries if each not in folders), *(f"?? {path}" for path in inside)]
        left = set(self.unedited(entry[3:] for entry in entries))
        return [entry for entry in entries if not (entry.startswith(_UNSTAGED) and entry[3:] in left)]

    def _read(self) -> dict[str, Any]:
        try:
            stored: dict[str, Any] = json.loads(self._path.read_bytes())
        except FileNotFoundError:
            return {"files": {}, "agents": None}
        return stored

    def _write(self, **stored: object) -> None:
        write_atomically(self._path, json.dumps(stored).encode())


async def _changed(git: Git) -> set[str]:
    entries = await git.lines("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    return {entry[3:] for entry in entries}


def _stamp(path: Path) -> str:
    """Returns a cheap fingerprint that changes with any write.

    A folder is a nested repository, and gets one too.
    """
    if not os.path.lexists(path):
        return "absent"
    if path.is_dir() and not path.is_symlink():
        inside = sorted(each for each in path.rglob("*") if not each.is_dir() and each.name != "index")
        return hashlib.sha256(os.fsencode(" ".join(f"{each}:{_stamp(each)}" for each in inside))).hexdigest()
    status = path.lstat()
    return f"{status.st_mode}:{status.st_size}:{status.st_mtime_ns}"


def _digest(path: Path) -> str:
    """Returns a fingerprint of the content, which stays the same if a tool writes the same content again."""
    if path.is_symlink() or not path.is_file():
        return _stamp(path)
    with path.open("rb") as file:
        return f"{path.stat().st_mode}:{hashlib.file_digest(file, 'sha256').hexdigest()}"
