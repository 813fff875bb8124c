"""The native node's storage class: a folder for each claim, deleted when the claim is.

The volumes are `local`, because `hostPath` ignores a pod's `fsGroup`. They have no size limit.
"""

import shutil
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from threading import Thread

from dev.kubectl import Kubectl, Manifest
from dev.process import DevError

CLASS = "standard"  # as on kind
STORAGE_CLASS = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {"name": CLASS, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
    "provisioner": "agentsession.dev/folders",
}
CLAIM_FIELDS = [
    ".status.phase",
    ".spec.storageClassName",
    ".metadata.namespace",
    ".metadata.name",
    ".metadata.uid",
    ".spec.resources.requests.storage",
    ".spec.accessModes[0]",
]
VOLUME_FIELDS = [".status.phase", ".spec.storageClassName", ".metadata.name"]


def local_volume(
    name: str, path: str, size: str, storage_class: str, mode: str = "ReadWriteOnce"
) -> Manifest:
    any_node = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
    spec = {
        "capacity": {"storage": size},
        "accessModes": [mode],
        "storageClassName": storage_class,
        "local": {"path": path},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [any_node]}},
    }
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}


class Provisioner:
    def __init__(self, folder: Path, kubectl: Kubectl) -> None:
        self.folder = folder
        self.kubectl = kubectl

    def provision(self, namespace: str, name: str, uid: str, size: str, mode: str) -> None:
        path = self.folder / f"pvc-{uid}"
        if path.exists():
            return
        path.mkdir()
        volume = local_volume(path.name, str(path), size, CLASS, mode)
        volume["spec"]["claimRef"] = {"namespace": namespace, "name": name, "uid": uid}
        try:
            self.kubectl.apply(volume)
        except DevError:
            path.rmdir()
            raise

    def reclaim(self, name: str) -> None:
        if (self.folder / name).exists():
            self.kubectl("delete", "persistentvolume", name, "--ignore-not-found", "--wait=false")
            shutil.rmtree(self.folder / name)

    def follow(self, kind: str, phase: str, fields: list[str], act: Callable[..., None]) -> None:
        """Calls `act` for each object of our storage class in that phase.

        After a failure it restarts the watch, which lists them all again.
        """
        template = "|".join(f"{{{field}}}" for field in fields) + r'{"\n"}'
        watch = self.kubectl.command(
            "get", kind, "--all-namespaces", "--watch", f"--output=jsonpath={template}"
        )
        while True:
            with subprocess.Popen(watch, stdout=subprocess.PIPE, text=True) as process:
                try:
                    for line in process.stdout or ():
                        values = line.strip().split("|")
                        if values[:2] == [phase, CLASS]:
                            act(*values[2:])
                except (DevError, OSError):
                    traceback.print_exc()
                    process.kill()
            time.sleep(1)


def main(folder: str, kubeconfig: str) -> None:
    kubectl = Kubectl(kubeconfig=Path(kubeconfig), program=Path("kubectl"))
    kubectl.apply(STORAGE_CLASS)
    provisioner = Provisioner(Path(folder), kubectl)
    Thread(target=provisioner.follow, args=("pv", "Released", VOLUME_FIELDS, provisioner.reclaim)).start()
    provisioner.follow("pvc", "Pending", CLAIM_FIELDS, provisioner.provision)


if __name__ == "__main__":
    main(*sys.argv[1:])
