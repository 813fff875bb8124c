"""A handle on one Kubernetes object, with the methods that tests use to wait for it."""

import json
import subprocess
import time
from dataclasses import dataclass
from threading import Timer

import pytest

from dev.kubectl import Kubectl
from dev.process import wait_until

TIMEOUT = 180


def merged(base, overrides):
    """A JSON merge patch: mappings merge, None removes, and anything else replaces."""
    if not isinstance(overrides, dict):
        return overrides
    base = base if isinstance(base, dict) else {}
    result = base | {key: merged(base.get(key), value) for key, value in overrides.items()}
    return {key: value for key, value in result.items() if value is not None}


@dataclass
class Object:
    kubectl: Kubectl
    kind: str
    name: str

    def get(self):
        """Returns the object's JSON, or None if it does not exist."""
        return self.kubectl.get(self.kind, self.name)

    @property
    def uid(self):
        return self.get()["metadata"]["uid"]

    @property
    def status(self):
        return self.get().get("status", {})

    def patch(self, **spec):
        self.kubectl.patch(self.kind, self.name, {"spec": spec})

    def delete(self, *flags):
        self.kubectl("delete", self.kind, self.name, "--wait=false", *flags)

    def events(self):
        """Returns the object's Events, oldest first."""
        only = f"--field-selector=involvedObject.name={self.name},involvedObject.kind={self.kind}"
        return sorted(self.kubectl.items("events", only), key=lambda event: event["eventTime"] or "")

    def event_reasons(self):
        return [event["reason"] for event in self.events()]

    def wait_for_event(self, reason, message=""):
        def found():
            matching = (each for each in self.events() if each["reason"] == reason)
            return next((each for each in matching if message in each["message"]), None)

        return wait_until(found, f"the Event {reason} {message!r} on {self.name}", TIMEOUT, every=1)

    def wait(self, predicate, what="the predicate to hold", timeout=TIMEOUT):
        """Returns the object's JSON once the predicate holds. A missing field counts as "not yet".

        It uses a watch, so it sees every version from now on, however short-lived.
        """
        __tracebackhide__ = True
        deadline, latest = time.monotonic() + timeout, None
        while time.monotonic() < deadline:
            for latest in self._versions(deadline):
                try:
                    if predicate(latest):
                        return latest
                except LookupError:
                    continue
        last = json.dumps(latest.get("status"), indent=1) if latest else "it never existed"
        pytest.fail(f"{self.kind} {self.name}: waited {timeout} s for {what}. Last status: {last}")

    def wait_for_condition(self, name, status="True", message="", timeout=TIMEOUT):
        """Returns the condition once it has that status, and a message that contains `message`."""
        __tracebackhide__ = True

        def matching(found):
            return [
                condition
                for condition in found["status"]["conditions"]
                if (condition["type"], condition["status"]) == (name, status)
                and message in condition.get("message", "")
            ]

        return matching(self.wait(matching, f"{name}={status} {message}".strip(), timeout))[0]

    def wait_until_gone(self, timeout=TIMEOUT):
        self.kubectl("wait", "--for=delete", f"{self.kind}/{self.name}", f"--timeout={timeout}s")

    def _versions(self, deadline):
        only = f"--field-selector=metadata.name={self.name}"
        watch = self.kubectl.command("get", self.kind, only, "--watch", r'--output=jsonpath={@}{"\n"}')
        with subprocess.Popen(watch, stdout=subprocess.PIPE, text=True) as process:
            alarm = Timer(deadline - time.monotonic(), process.kill)
            alarm.start()
            try:
                yield from (json.loads(line) for line in process.stdout if line.endswith("\n"))
            finally:
                alarm.cancel()
                process.kill()
        if process.returncode > 0:  # The API server may be restarting.
            time.sleep(1)


class Pod(Object):
    def __init__(self, kubectl, name):
        super().__init__(kubectl, "Pod", name)

    def exec(self, script, container="agent", stdin=""):
        """Runs a shell script and returns its output. Raises DevError if it fails."""
        return self.kubectl(
            "exec", "-i", self.name, "-c", container, "--", "bash", "-ec", script, stdin=stdin
        )

    def child_of(self, pid):
        """Returns the PID of a process's first child in the agent's container. PID 1's is the runner."""
        return int(
            self.exec(f"grep -ls '^PPid:.{pid}$' /proc/[0-9]*/status | cut -d/ -f3 | sort -n").split()[0]
        )

    def logs(self, container="agent"):
        return self.kubectl("logs", self.name, "-c", container)
