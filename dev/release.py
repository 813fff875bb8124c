"""The latest release, which `make test-upgrade` upgrades from."""

import tarfile
from pathlib import Path
from tempfile import NamedTemporaryFile

from dev.layout import ROOT
from dev.process import DevError, run

COMMIT = "a699064ebb1f889726bb421c9d9caffe25f07926"


def export(folder: Path) -> None:
    """Writes the release's files into the folder."""
    try:
        run("git", "-C", ROOT, "cat-file", "-e", COMMIT)
    except DevError as error:
        raise DevError(
            f"The release to upgrade from, commit {COMMIT[:7]}, is not in this clone. "
            f"If the clone is shallow, run `git fetch --unshallow`.\n{error}"
        ) from None
    with NamedTemporaryFile() as archive:
        run("git", "-C", ROOT, "archive", "--format=tar", f"--output={archive.name}", COMMIT)
        with tarfile.open(archive.name) as files:
            files.extractall(folder, filter="data")
