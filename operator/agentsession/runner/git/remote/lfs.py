"""Finds and uploads LFS objects that only this volume has.

A commit can be on the remote without its objects.
"""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from agentsession.runner.git.plumbing.command import Git, nul_terminated
from agentsession.runner.git.remote import receipts

# Matches a blob's id and the LFS object that it points to, in the output of `cat-file`.
_POINTER = re.compile(r"([0-9a-f]{40,64})\0[^\0]*?\noid sha256:([0-9a-f]{64})\n")
_SMALL = "--filter=blob:limit=1024"


def stored(common_dir: Path) -> set[str]:
    return {path.name for path in common_dir.glob("lfs/objects/*/*/*")}


async def unsent(git: Git, common_dir: Path, *revisions: str) -> set[str]:
    """Returns the local LFS objects that the revisions use and the remote is not known to have."""
    suspects = stored(common_dir) - receipts.read(common_dir, receipts.LFS_OBJECTS)
    if not suspects:
        return set()
    small = ["--filter=object:type=blob", _SMALL, "--filter-provided-objects"]
    listing = ["rev-list", "--objects", "--no-object-names", "--missing=allow-any", *small]
    blobs = await git.lines(*listing, *revisions, "--")
    return suspects.intersection((await _pointers(git, blobs)).values())


async def send(git: Git, common_dir: Path, tip: str, base_tip: str) -> None:
    if objects := await unsent(git, common_dir, tip, f"^{base_tip}"):
        await git("lfs", "push", "--object-id", "origin", "--stdin", stdin="\n".join(objects) + "\n")
        receipts.add(common_dir, receipts.LFS_OBJECTS, objects)


async def unchanged(git: Git, modified: set[str]) -> set[str]:
    """Returns the LFS files in `modified` whose content has not really changed.

    Without the LFS filter, git reports such a file as modified as soon as its mtime changes.
    """
    if not modified:
        return set()
    listing = await git.lines(
        "ls-files", "-z", "--format=%(stage) %(objectname) %(path)", ":(attr:filter=lfs)"
    )
    entries = (line.split(" ", 2) for line in listing)
    blobs = {path: blob for stage, blob, path in entries if stage == "0" and path in modified}
    pointers = await _pointers(git, blobs.values())
    return {
        path
        for path, blob in blobs.items()
        if blob in pointers and _sha256(git.folder / path) == pointers[blob]
    }


async def _pointers(git: Git, blobs: Iterable[str]) -> dict[str, str]:
    """Maps each blob that is an LFS pointer to the id of its LFS object."""
    contents = await git("cat-file", "-Z", "--batch=%(objectname)", _SMALL, stdin=nul_terminated(blobs))
    return dict(_POINTER.findall(contents))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
