"""LFS objects that only this volume has. A commit can be on the remote while its objects are not."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from agentsession.runner.git.plumbing.command import Git, nul_terminated
from agentsession.runner.git.remote import receipts

# A blob's id and the object that it points to, as `cat-file` prints them.
_POINTER = re.compile(r"([0-9a-f]{40,64})\0[^\0]*?\noid sha256:([0-9a-f]{64})\n")
_SMALL = "--filter=blob:limit=1024"


def stored(common_dir: Path) -> set[str]:
    return {path.name for path in common_dir.glob("lfs/objects/*/*/*")}


async def unsent(git: Git, common_dir: Path, *revisions: str) -> set[str]:
    """The objects that the revisions name, that are here, and that the remote is not known to have."""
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
    """Without its filter, git takes an LFS file for modified as soon as its time is. These are not."""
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
    """The LFS object of each blob that is a pointer."""
    contents = await git("cat-file", "-Z", "--batch=%(objectname)", _SMALL, stdin=nul_terminated(blobs))
    return dict(_POINTER.findall(contents))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
