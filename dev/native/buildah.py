"""Builds images with no Docker and no registry, and exports only the layers that are new."""

import hashlib
import json
import os
import ssl
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from dev.images import Image
from dev.layout import MACHINE
from dev.process import locked, run, step

STORE = MACHINE / "images"
EXPORTS = MACHINE / "exports"

# Builds a replacement for the Dockerfile's default base image, which would need a registry.
BASE_RECIPE = [
    "--variant=essential",
    "--include=python3-pip,ca-certificates",
    "--dpkgopt=force-unsafe-io",
    *(f"--dpkgopt=path-exclude=/usr/share/{folder}/*" for folder in ("doc", "locale", "man")),
    "bookworm",
]


# buildah and skopeo leave mounts behind. In their own mount namespace, those go even if they are killed.
OWN_MOUNTS = ("unshare", "--mount")


def buildah(*arguments: str | Path) -> str:
    storage = [f"--root={STORE}", f"--runroot={STORE}-run", "--storage-driver=overlay"]
    return run(*OWN_MOUNTS, "buildah", *storage, *arguments)


def build(image: Image, dockerfile: Path) -> None:
    # A package mirror's certificate may come from an authority that only this machine trusts.
    authorities = ssl.get_default_verify_paths().cafile or "/etc/ssl/certs/ca-certificates.crt"
    trust = f"--volume={os.path.realpath(authorities)}:/etc/ssl/certs/ca-certificates.crt:ro"
    with locked(MACHINE / "builds.lock"):
        flags = ["--layers", "--pull-never", "--network=host", f"--build-arg=BASE={_base()}", trust]
        buildah("build", *flags, *image.build_flags(dockerfile), image.source)
        buildah("rm", "--all")  # It keeps a working container for each mounted stage.


@contextmanager
def exported(image: Image, without: Collection[str]) -> Iterator[list[str]]:
    """Yields tar's arguments for an OCI archive of the image, leaving out the digests in `without`."""
    layout = EXPORTS / image.target
    with locked(MACHINE / "exports.lock", quietly=True):
        layout.mkdir(parents=True, exist_ok=True)
        (layout / "index.json").unlink(missing_ok=True)
        # An uncompressed layer keeps its digest, so one that was exported before is not written again.
        flags = ["--dest-oci-accept-uncompressed-layers", f"--dest-shared-blob-dir={EXPORTS / 'blobs'}"]
        source = f"containers-storage:[overlay@{STORE}+{STORE}-run]{image}"
        run(*OWN_MOUNTS, "skopeo", "copy", "--insecure-policy", *flags, source, f"oci:{layout}:{image}")
        used = {_blob(digest) for index in EXPORTS.glob("*/index.json") for digest in _digests(index)}
        for unused in set(EXPORTS.glob("blobs/*/*")) - used:
            unused.unlink()
        blobs = [_blob(digest) for digest in _digests(layout / "index.json") if digest not in without]
        names = [str(blob.relative_to(EXPORTS)) for blob in blobs]
        yield [
            "-C",
            str(layout),
            "oci-layout",
            "index.json",
            *(["-C", str(EXPORTS), *names] if names else []),
        ]


def _digests(index: Path) -> list[str]:
    [entry] = json.loads(index.read_text())["manifests"]
    manifest = json.loads(_blob(entry["digest"]).read_text())
    return [part["digest"] for part in (entry, manifest["config"], *manifest["layers"])]


def _blob(digest: str) -> Path:
    return EXPORTS.joinpath("blobs", *digest.split(":"))


@cache
def _base() -> str:
    name = f"localhost/agentsession-base:{hashlib.sha256(repr(BASE_RECIPE).encode()).hexdigest()[:12]}"
    if name not in buildah("images", "--format={{.Name}}:{{.Tag}}").split():
        with step("Making a Debian base image"):
            _bootstrap(name)
    return name


def _bootstrap(name: str) -> None:
    archive, apt_settings = MACHINE / "base.tar", MACHINE / "apt.conf"
    apt_settings.write_text(run("apt-config", "dump", "Acquire"))  # The machine's proxy, if any.
    run("mmdebstrap", f"--aptopt={apt_settings}", *BASE_RECIPE, archive)
    container = buildah("from", "scratch").strip()
    buildah("add", container, archive, "/")
    buildah("commit", "--rm", container, name)
    archive.unlink()
