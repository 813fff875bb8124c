"""Locks the workspace's volume, writes files to it safely, and watches its free space."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agentsession.runner.failure import FailureError
from agentsession.runner.layout import Layout

FULL_MESSAGE = (
    "The workspace's volume is full. Raise the project's spec.workspace.size, or delete files in the pod."
)

_RESERVE_BYTES = 2 * 2**20
_MIN_FREE_BYTES = 32 * 2**20
_MIN_FREE_INODES = 64


@contextmanager
def locked(layout: Layout) -> Iterator[None]:
    """Locks the volume's root folder. That works on a full volume and on a read-only one."""
    root = os.open(layout.volume, os.O_RDONLY)
    try:
        try:
            fcntl.flock(root, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FailureError("Another pod still holds the workspace's volume. It must end first.") from None
        yield
    finally:
        os.close(root)


def write_atomically(path: Path, content: bytes) -> None:
    """Replaces the file so that, after a crash at any point, it has all of the old or the new content."""
    draft = path.with_name(f"{path.name}.new")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def holds_files(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


def mentions_full_disk(text: str) -> bool:
    return any(sign in text for sign in ("ENOSPC", "No space left on device", "Disk quota exceeded"))


def _min_free_bytes(usage: os.statvfs_result) -> int:
    return min(_MIN_FREE_BYTES, usage.f_blocks * usage.f_frsize // 20)


class Disk:
    """Checks free space, and keeps a reserve file to delete when the journal no longer fits."""

    def __init__(self, layout: Layout) -> None:
        self._volume = layout.volume
        self._reserve = layout.state / "reserve"

    def is_full(self, *, margin: int = 1) -> bool:
        usage = os.statvfs(self._volume)
        out_of_inodes = usage.f_files > 0 and usage.f_favail < margin * _MIN_FREE_INODES
        return usage.f_bavail * usage.f_frsize < margin * _min_free_bytes(usage) or out_of_inodes

    def has_room(self) -> bool:
        """Tells whether twice the minimum is free. The margin keeps a turn from flapping at the threshold."""
        return not self.is_full(margin=2)

    def reserve(self) -> None:
        with suppress(OSError), self._reserve.open("ab") as file:
            # The reserve is small enough that a full volume still counts as full once it is released.
            os.posix_fallocate(
                file.fileno(), 0, min(_RESERVE_BYTES, _min_free_bytes(os.statvfs(self._volume)) // 2)
            )

    def release(self) -> None:
        self._reserve.unlink(missing_ok=True)
