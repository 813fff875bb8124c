"""The interface that kind and the native node share, and the choice between them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Protocol

from dev.images import Image
from dev.kind import Kind
from dev.layout import CLUSTER
from dev.native.cluster import Native
from dev.process import DevError


class Cluster(Protocol):
    def prepare(self) -> None:
        """Installs the programs needed to create the cluster and build images."""

    def is_running(self) -> bool: ...

    def create(self) -> None:
        """Starts an empty cluster, with its state and its `kubeconfig` in CLUSTER."""

    def remove(self) -> None:
        """Removes the cluster completely, whatever state it is in."""

    def build(self, image: Image, dockerfile: Path) -> None: ...

    def load(self, image: Image) -> None: ...

    def push(self, image: Image) -> None: ...

    def on_node(self, *command: str) -> str:
        """Runs a command as root where the kubelet runs."""


def choose() -> Cluster:
    """Returns the type of cluster that exists already, or else the type that this machine can run."""
    if (CLUSTER / "log").exists():
        return Native()
    if _docker_runs():
        return Kind()
    if sys.platform == "linux" and os.geteuid() == 0:
        return Native()
    raise DevError("The local cluster needs a running Docker, or root on Linux. `docker info` must succeed.")


def _docker_runs() -> bool:
    # `docker --version` would succeed without a running daemon.
    return (
        bool(shutil.which("docker"))
        and not subprocess.run(["docker", "info"], capture_output=True).returncode
    )
