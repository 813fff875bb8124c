"""Runs the local cluster with kind, on Docker."""

import hashlib
import json
import platform
import shutil
import sys
from pathlib import Path
from urllib.request import urlopen

from dev.images import Image
from dev.layout import API_PORT, CLUSTER, GITEA_PORT, MACHINE, MODEL_PORT
from dev.process import DevError, run, step

VERSION = "v0.30.0"
NODE_IMAGE = "kindest/node:v1.34.0@sha256:7416a61b42b1662ca6ca89f02028ac133a309a2a30ba309614e8ec94d976dc5a"
NAME = "agentsession"
NODE = f"{NAME}-control-plane"
PROGRAM = MACHINE / f"kind-{VERSION}"
KUBECONFIG_FLAG = f"--kubeconfig={CLUSTER / 'kubeconfig'}"

CONFIG = {
    "apiVersion": "kind.x-k8s.io/v1alpha4",
    "kind": "Cluster",
    "networking": {"apiServerAddress": "127.0.0.1", "apiServerPort": API_PORT},
    # The same as on the native node. A changed Secret then reaches a pod's files in 10 s, not a minute.
    "kubeadmConfigPatches": ["kind: KubeletConfiguration\nsyncFrequency: 10s\n"],
    "nodes": [
        {
            "role": "control-plane",
            "image": NODE_IMAGE,
            "extraPortMappings": [
                {"containerPort": port, "hostPort": port, "listenAddress": "127.0.0.1"}
                for port in (GITEA_PORT, MODEL_PORT)
            ],
        }
    ],
}


class Kind:
    def prepare(self) -> None:
        if not PROGRAM.exists():
            with step(f"Downloading kind {VERSION}"):
                _download()

    def is_running(self) -> bool:
        return (CLUSTER / "kubeconfig").exists() and bool(
            run("docker", "ps", "--quiet", f"--filter=name={NODE}")
        )

    def create(self) -> None:
        CLUSTER.mkdir(parents=True)
        flags = [f"--name={NAME}", KUBECONFIG_FLAG, "--config=-", "--wait=3m"]
        run(PROGRAM, "create", "cluster", *flags, stdin=json.dumps(CONFIG))

    def remove(self) -> None:
        if PROGRAM.exists():
            run(PROGRAM, "delete", "cluster", f"--name={NAME}", KUBECONFIG_FLAG)
        if CLUSTER.exists():
            shutil.rmtree(CLUSTER)

    def build(self, image: Image, dockerfile: Path) -> None:
        run("docker", "build", *image.build_flags(dockerfile), image.source)

    def load(self, image: Image) -> None:
        run(PROGRAM, "load", "docker-image", f"--name={NAME}", str(image))

    def push(self, image: Image) -> None:
        run("docker", "push", str(image))

    def on_node(self, *command: str) -> str:
        return run("docker", "exec", NODE, *command)


def _download() -> None:
    architecture = "amd64" if platform.machine() == "x86_64" else "arm64"
    url = f"https://github.com/kubernetes-sigs/kind/releases/download/{VERSION}/kind-{sys.platform}-{architecture}"
    with urlopen(url, timeout=60) as download, urlopen(f"{url}.sha256sum", timeout=60) as checksum:
        program, expected = download.read(), checksum.read().split()[0].decode()
    if hashlib.sha256(program).hexdigest() != expected:
        raise DevError(f"{url} does not match its published checksum. Try again.")
    partial = MACHINE / "kind.partial"
    partial.write_bytes(program)
    partial.chmod(0o755)
    partial.rename(PROGRAM)
