"""A receiver of notifications, in a pod of the test's namespace."""

import json

from dev.process import wait_until
from tests.cluster.harness.objects import TIMEOUT, Pod
from tests.cluster.harness.operator import Operator

SERVER = """
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/hangs":
            threading.Event().wait()
        if self.path == "/works":
            print(body.decode() + "\\n", end="", flush=True)
        self.send_response(200 if self.path == "/works" else 500)
        self.end_headers()

    def log_message(self, *_):
        pass

server = ThreadingHTTPServer(("", 8080), Handler)
print("listening", flush=True)
server.serve_forever()
"""


class Receiver(Pod):
    def __init__(self, kubectl):
        super().__init__(kubectl, "receiver")
        container = {
            "name": "receiver",
            "image": Operator().agent_image,
            "command": ["python", "-c", SERVER],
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
        wait_until(lambda: self.logs(self.name), "the receiver to listen")

    def url(self, behaviour="works"):
        """Returns an Apprise URL at which the receiver `works`, `fails` or `hangs`.

        Its timeouts are long, because a timeout would make the operator send a notification again.
        """
        return f"json://{self.address}:8080/{behaviour}?cto=3600&rto=3600"

    def received(self):
        """Returns the notifications so far. Each has a `title` and a `message`."""
        return [json.loads(line) for line in self.logs(self.name).splitlines()[1:]]

    def wait_for(self, words):
        """Returns the first notification with these words in its title."""
        return wait_until(
            lambda: next((each for each in self.received() if words in each["title"]), None),
            f"a notification of {words!r}",
            TIMEOUT,
            every=1,
        )
