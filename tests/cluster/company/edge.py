"""A pod that plays a company's network: an HTTP proxy, and TLS in front of the cluster's services.

The TLS certificates come from a private authority. Only this pod can resolve the names under corp.test, and
its proxy refuses all other hosts.
"""

import re
from pathlib import Path
from urllib.parse import urlsplit

from dev import services
from dev.kubectl import secret
from dev.process import run, wait_until
from tests.cluster.company.images import build_and_load
from tests.cluster.harness.objects import Pod

GIT = "git.corp.test"
MODEL = "model.corp.test:8443"
CHAT = "chat.corp.test:9443"
PASSWORD = "the-proxy-password"

_NAMES = [address.partition(":")[0] for address in (GIT, MODEL, CHAT)]
_SERVER = Path(__file__).with_name("edge_server.py")
_MAKE_CERTIFICATES = """
new="openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
$new -keyout ca.key -out ca.pem -subj /CN=corp -addext keyUsage=critical,keyCertSign
$new -keyout key.pem -out cert.pem -subj /CN=edge -CA ca.pem -CAkey ca.key \
  -addext basicConstraints=CA:FALSE -addext "subjectAltName=$1"
"""


class Edge(Pod):
    def __init__(self, kubectl, cluster, folder, chat=None):
        """`chat` is the `host:port` to which connections to CHAT are forwarded."""
        super().__init__(kubectl, "edge")
        run("sh", "-ec", _MAKE_CERTIFICATES, "sh", ",".join(f"DNS:{name}" for name in _NAMES), cwd=folder)
        self.authority = (folder / "ca.pem").read_text()
        files = {name: (folder / name).read_text() for name in ("key.pem", "cert.pem")}
        behind = {
            443: urlsplit(services.GITEA_URL_IN_CLUSTER).netloc,
            8443: urlsplit(services.MODEL_URL_IN_CLUSTER).netloc,
            9443: chat,
        }
        routes = [f"{port}={address}" for port, address in behind.items() if address]
        container = {
            "name": self.name,
            "image": build_and_load(cluster, "edge"),
            "command": ["python3", f"/edge/{_SERVER.name}", f"robot:{PASSWORD}", *routes],
            "volumeMounts": [{"name": "edge", "mountPath": "/edge"}],
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        }
        spec = {
            "containers": [container],
            "hostAliases": [{"ip": "127.0.0.1", "hostnames": _NAMES}],
            "volumes": [{"name": "edge", "secret": {"secretName": "edge"}}],
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": 1000,
                "seccompProfile": {"type": "RuntimeDefault"},
                "sysctls": [{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}],
            },
            "terminationGracePeriodSeconds": 0,
        }
        wait_until(lambda: kubectl.get("serviceaccount", "default"), "the default service account")
        kubectl.apply(
            secret("edge", files | {_SERVER.name: _SERVER.read_text()}),
            {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": self.name}, "spec": spec},
        )
        self.address = self.wait(
            lambda found: found["status"]["containerStatuses"][0]["ready"] and found["status"]["podIP"]
        )["status"]["podIP"]
        wait_until(lambda: "listening" in self.logs(self.name), "the edge to listen")
        self.proxy = f"http://robot:{PASSWORD}@{self.address}:3128"

    def asked_for(self):
        """Returns the hosts that clients asked the proxy for, including those that it refused."""
        return set(re.findall(r"asked for (\S+)", self.logs(self.name)))
