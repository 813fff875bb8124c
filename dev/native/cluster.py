"""Implements `Cluster` with the native node and buildah."""

from pathlib import Path

from dev import install
from dev.images import Image
from dev.layout import API_PORT, CLUSTER, GITEA_PORT, MODEL_PORT
from dev.native import buildah
from dev.native.node import CONTROL_PLANE_PACKAGES, Node
from dev.process import run

PACKAGES = CONTROL_PLANE_PACKAGES | {
    "buildah": "buildah",
    "busybox-static": "/var/lib/dpkg/info/busybox-static.list",
    "conntrack": "conntrack",
    "containerd": "containerd",
    "containernetworking-plugins": "/usr/lib/cni/bridge",
    "debian-archive-keyring": "/usr/share/keyrings/debian-archive-keyring.gpg",
    "iptables": "iptables",
    "mmdebstrap": "mmdebstrap",
    "runc": "runc",
    "skopeo": "skopeo",
}


class Native:
    node = Node(CLUSTER, API_PORT, node_ports=(GITEA_PORT, MODEL_PORT))

    def prepare(self) -> None:
        install.debian_packages(PACKAGES)

    def is_running(self) -> bool:
        return self.node.is_running()

    def create(self) -> None:
        self.node.start()

    def remove(self) -> None:
        self.node.stop()

    def build(self, image: Image, dockerfile: Path) -> None:
        buildah.build(image, dockerfile)

    def load(self, image: Image) -> None:
        present = self.on_node("ctr", "--namespace=k8s.io", "content", "list", "--quiet").split()
        with buildah.exported(image, without=present) as members:
            script = 'tar --create "$@" | ctr --namespace=k8s.io images import -'
            self.on_node("bash", "-o", "pipefail", "-c", script, "import", *members)

    def push(self, image: Image) -> None:
        buildah.buildah("push", str(image))

    def on_node(self, *command: str) -> str:
        return run(*self.node.enter(*command))
