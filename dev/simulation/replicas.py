"""Runs the operator as a local process, with the chart's settings and service account."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import time
from base64 import b64encode
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from agentsession.adapters.kubernetes.api import path_of
from dev.kubectl import Kubectl
from dev.layout import LOCAL, OPERATOR, ROOT
from dev.process import DevError
from dev.simulation.api import Address, Client
from dev.simulation.serving import LOOPBACK

LOGS = LOCAL / "simulation"


def environment(
    kubectl: Kubectl, address: Address, namespaces: Sequence[str], folder: Path
) -> dict[str, str]:
    """Returns a replica's environment variables, and writes the kubeconfig that they name in the folder."""
    kubectl = kubectl.within(OPERATOR)
    [deployment] = kubectl.items("deployments", f"--field-selector=metadata.name={OPERATOR}")
    pod = deployment["spec"]["template"]["spec"]
    token = kubectl("create", "token", pod["serviceAccountName"], "--duration=2h").strip()
    cluster = {
        "server": address.url,
        "certificate-authority-data": b64encode(address.authority.encode()).decode(),
    }
    kubeconfig = {
        "current-context": OPERATOR,
        "contexts": [{"name": OPERATOR, "context": {"cluster": OPERATOR, "user": OPERATOR}}],
        "clusters": [{"name": OPERATOR, "cluster": cluster}],
        "users": [{"name": OPERATOR, "user": {"token": token}}],
    }
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
    return {each["name"]: each["value"] for each in pod["containers"][0]["env"] if "value" in each} | {
        "KUBECONFIG": str(folder / "kubeconfig"),
        "PYTHONPATH": str(ROOT / "operator"),  # This checkout, even if the installed package is another.
        "TMPDIR": str(folder),
        "AGENTSESSION_NAMESPACE": OPERATOR,
        "AGENTSESSION_POD_IP": LOOPBACK,
        "AGENTSESSION_WATCH_NAMESPACES": json.dumps(namespaces),
    }


class Replica:
    def __init__(self, name: str, settings: dict[str, str], client: Client) -> None:
        with socket.create_server((LOOPBACK, 0)) as probe:
            port = probe.getsockname()[1]
        self.name, self.url, self.log = name, f"http://{LOOPBACK}:{port}", LOGS / f"{name}.log"
        self._settings = settings | {"AGENTSESSION_POD_NAME": name, "AGENTSESSION_LISTEN_PORT": str(port)}
        self._client = client
        LOGS.mkdir(parents=True, exist_ok=True)
        self.log.write_text("")
        self.start()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def start(self) -> None:
        self._started_at = datetime.now(UTC)
        with self.log.open("a") as log:
            command = [sys.executable, "-m", "agentsession.process"]
            self._process = subprocess.Popen(command, env=self._settings, stdout=log, stderr=log)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    async def stop(self) -> None:
        """Stops the replica with SIGTERM, so that it releases the Lease."""
        self._process.send_signal(signal.SIGTERM)
        try:
            await asyncio.to_thread(self._process.wait, 20)
        except subprocess.TimeoutExpired:
            self.kill()

    async def leads(self) -> bool:
        lease = await self._client.call_with_retry("GET", path_of("leases", OPERATOR, OPERATOR))
        if lease is None or lease["spec"].get("holderIdentity") != self.name:
            return False
        return self.is_running and datetime.fromisoformat(lease["spec"]["renewTime"]) > self._started_at

    @property
    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def mebibytes(self, measure: str = "VmRSS") -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.partition(f"{measure}:")[2].split()[0]) / 1024


async def leader(*replicas: Replica) -> Replica:
    deadline = time.monotonic() + 90
    while time.monotonic() < deadline:
        for replica in replicas:
            if await replica.leads():
                return replica
        await asyncio.sleep(0.2)
    raise DevError(f"No replica of the operator took the Lease. See {LOGS}.")
