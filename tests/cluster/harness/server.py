"""A small Python server in a pod of the test's namespace."""

from dev.process import wait_until
from tests.cluster.harness.objects import Pod
from tests.cluster.harness.operator import Operator


class Server(Pod):
    def __init__(self, kubectl, name, program, *arguments):
        """Returns once the program has printed its first line, which says that it listens."""
        super().__init__(kubectl, name)
        container = {
            "name": name,
            "image": Operator().agent_image,
            "command": ["python", "-c", program, *arguments],
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        }
        spec = {
            "containers": [container],
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
            "terminationGracePeriodSeconds": 0,
        }
        wait_until(lambda: kubectl.get("serviceaccount", "default"), "the default service account")
        kubectl.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": self.name}, "spec": spec})
        self.address = self.wait(
            lambda found: found["status"]["containerStatuses"][0]["ready"] and found["status"]["podIP"]
        )["status"]["podIP"]
        wait_until(lambda: self.logs(self.name), f"{name} to listen")

    def printed(self):
        """Returns the lines that the program has printed after its first."""
        return self.logs(self.name).splitlines()[1:]
