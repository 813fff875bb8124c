"""Starts and stops node.sh in namespaces of its own, and forwards loopback ports into them.

Benchmarks start the control plane alone, beside the local cluster or without it:

    with control_plane(folder, port=16444, controller_flags=["--kube-api-qps=1000"]) as node:
        Kubectl(kubeconfig=node.kubeconfig)("get", "namespaces")
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from dev import install
from dev.layout import MACHINE, ROOT
from dev.process import DevError, run, wait_until

SCRIPT = Path(__file__).with_name("node.sh")
NODE_IP = "10.200.0.1"
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
CONTROL_PLANE_PACKAGES = {"iproute2": "ip", "socat": "socat", "util-linux": "unshare"}


@dataclass(frozen=True)
class Node:
    folder: Path
    api_port: int
    node_ports: Sequence[int] = ()
    with_kubelet: bool = True
    controller_flags: Sequence[str] = ()

    @property
    def kubeconfig(self) -> Path:
        return self.folder / "kubeconfig"

    def is_running(self) -> bool:
        names = ["node", *(f"forward-{port}" for port in self._forwards)]
        return self.kubeconfig.exists() and all(self._pid(name) for name in names)

    def start(self) -> None:
        if self.with_kubelet and not Path("/sys/fs/cgroup/memory/cgroup.procs").exists():
            raise DevError(
                "The native node needs cgroup v1, and this machine has v2. Install Docker to use kind."
            )
        _require_free(list(self._forwards))
        install.debian_packages(CONTROL_PLANE_PACKAGES)
        programs = install.conda_packages("node")
        (self.folder / "log").mkdir(parents=True)
        # Run a copy, because bash reads a script while running it, and the checkout may change or vanish.
        script = shutil.copy(SCRIPT, self.folder)
        settings = {
            "PATH": f"{programs}:{SYSTEM_PATH}",
            "NODE_IP": NODE_IP,
            "GROUP": f"agentsession-{self.api_port}",
            "WITH_KUBELET": "yes" if self.with_kubelet else "",
            "CONTROLLER_FLAGS": " ".join(self.controller_flags),
            "FORWARDS": " ".join(f"{outer}={inner}" for outer, inner in self._forwards.items()),
            "PYTHON": sys.executable,
            "PYTHONPATH": str(ROOT),
        }
        process = self._spawn("node", ["bash", str(script), "isolate"], settings)
        wait_until(lambda: (self.folder / "ready").exists() or process.poll() is not None, "the node", 300)
        if process.poll() is not None:
            log = self.folder / "log"
            raise DevError(f"The node did not start. See {log}:\n{(log / 'node.log').read_text()[-2000:]}")
        for port in self._forwards:
            listen = f"TCP-LISTEN:{port},bind=127.0.0.1,reuseaddr,fork,nodelay,backlog=512"
            self._spawn(f"forward-{port}", ["socat", listen, f"UNIX:{port}.sock"], {"PATH": SYSTEM_PATH})
        wait_until(lambda: all(map(_listens, self._forwards)), "the forwarded ports")
        admin = (self.folder / "kube" / "super-admin.conf").read_text()
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(admin.replace(f"{NODE_IP}:6443", f"127.0.0.1:{self.api_port}"))

    def stop(self) -> None:
        if not (self.folder / "log").exists():
            return
        # The node's first process leads its process group. When it dies, its whole PID namespace does.
        names = [file.stem for file in self.folder.glob("*.pid")]
        for pid in filter(None, map(self._pid, names)):
            with suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
        wait_until(lambda: not any(map(self._pid, names)), "the node to stop")
        if (cgroups := self.folder / "cgroups").exists():
            wait_until(lambda: all(map(_remove_cgroup, cgroups.read_text().splitlines())), "its pods to stop")
        run("rm", "-rf", "--one-file-system", self.folder)

    def enter(self, *command: str) -> list[str]:
        """Returns the command line that runs `command` inside the node."""
        outer = self._pid("node")
        if outer is None:
            raise DevError("The local cluster is not running. Run `make up`.")
        namespaces = [
            f"--target={outer}",
            "--net",
            "--mount",
            "--uts",
            f"--pid=/proc/{outer}/ns/pid_for_children",
        ]
        path = f"PATH={MACHINE / 'node-programs' / 'bin'}:{SYSTEM_PATH}"
        return ["nsenter", *namespaces, "env", "--ignore-environment", path, *command]

    @property
    def _forwards(self) -> dict[int, int]:
        return {self.api_port: 6443} | {port: port for port in self.node_ports}

    def _spawn(self, name: str, command: list[str], env: dict[str, str]) -> subprocess.Popen[bytes]:
        # Running in the node's folder keeps socket paths short, and lets `_pid` recognize the process.
        with (self.folder / "log" / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=env | {"HOME": str(self.folder)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        (self.folder / f"{name}.pid").write_text(str(process.pid))
        return process

    def _pid(self, name: str) -> int | None:
        """Returns the PID if that process still runs. After a reboot, another process may have its number."""
        with suppress(OSError, ValueError):
            pid = int((self.folder / f"{name}.pid").read_text())
            if Path(f"/proc/{pid}/cwd").samefile(self.folder) and os.getsid(pid) == pid:
                return pid
        return None


@contextmanager
def control_plane(folder: Path, port: int, controller_flags: Sequence[str] = ()) -> Iterator[Node]:
    """Runs only etcd, the API server and the controller manager. Pods are stored, and never run."""
    node = Node(folder.absolute(), port, with_kubelet=False, controller_flags=controller_flags)
    node.stop()
    try:
        node.start()
        yield node
    finally:
        node.stop()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _require_free(ports: list[int]) -> None:
    for port in ports:
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError as error:
            raise DevError(f"The local cluster needs port {port}. Stop the program that holds it.") from error


def _remove_cgroup(path: str) -> bool:
    for folder, _, _ in os.walk(path, topdown=False):
        with suppress(OSError):  # Busy until its last process is gone.
            Path(folder).rmdir()
    return not Path(path).exists()
