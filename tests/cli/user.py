"""Runs `kubectl agent` on the real cluster, as a user who has only one of the chart's roles."""

import json
import subprocess

from dev.layout import OPERATOR, TOOLS
from tests.cli.conftest import PROGRAMS, Ran
from tests.cluster.harness.objects import TIMEOUT


def service_account(kubectl, role):
    binding = {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "RoleBinding",
        "metadata": {"name": role},
        "roleRef": {
            "apiGroup": "rbac.authorization.k8s.io",
            "kind": "ClusterRole",
            "name": f"{OPERATOR}-{role}",
        },
        "subjects": [{"kind": "ServiceAccount", "name": role, "namespace": kubectl.namespace}],
    }
    kubectl.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": role}}, binding)
    return role


class User:
    """Logs in through a credential plugin, as on a managed cluster. With no role, it is the admin."""

    def __init__(self, kubectl, home, role=None):
        config = json.loads(kubectl("config", "view", "--minify", "--flatten", "--output=json"))
        config["contexts"][0]["context"]["namespace"] = kubectl.namespace
        if role:
            token = kubectl("create", "token", service_account(kubectl, role)).strip()
            version = {"apiVersion": "client.authentication.k8s.io/v1"}
            credential = json.dumps(version | {"kind": "ExecCredential", "status": {"token": token}})
            plugin = version | {"command": "echo", "args": [credential], "interactiveMode": "Never"}
            config["users"][0]["user"] = {"exec": plugin}
        path = home / f"{role}.kubeconfig"
        path.write_text(json.dumps(config))
        self.home = home
        self.env = {"PATH": f"{PROGRAMS}:{TOOLS}:/usr/bin:/bin", "KUBECONFIG": str(path), "HOME": str(home)}

    def start(self, *arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            ["kubectl", "agent", *arguments], env=self.env, cwd=self.home, text=True, **pipes
        )

    def __call__(self, *arguments, code=0, stdin=""):
        with self.start(*arguments) as process:
            try:
                out, err = process.communicate(stdin, TIMEOUT)
            finally:
                process.terminate()
        assert process.returncode == code, out + err
        return Ran(code, out, err)
