"""A receiver of notifications, in a pod of the test's namespace."""

import json

from dev.process import wait_until
from tests.cluster.harness.objects import TIMEOUT
from tests.cluster.harness.server import Server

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


class Receiver(Server):
    def __init__(self, kubectl):
        super().__init__(kubectl, "receiver", SERVER)

    def url(self, behaviour="works"):
        """Returns an Apprise URL at which the receiver `works`, `fails` or `hangs`.

        Its timeouts are long, because a timeout would make the operator send a notification again.
        """
        return f"json://{self.address}:8080/{behaviour}?cto=3600&rto=3600"

    def received(self):
        """Returns the notifications so far. Each has a `title` and a `message`."""
        return [json.loads(line) for line in self.printed()]

    def wait_for(self, words):
        """Returns the first notification with these words in its title."""
        return wait_until(
            lambda: next((each for each in self.received() if words in each["title"]), None),
            f"a notification of {words!r}",
            TIMEOUT,
            every=1,
        )
