"""A test's project and its sessions."""

import json
from urllib.parse import urlencode

from dev import project as manifests
from dev import services
from dev.gitea import LOOPBACK
from dev.kubectl import secret
from dev.process import wait_until
from tests.cluster.harness.objects import TIMEOUT, Object, Pod, merged

# Short polling intervals keep the tests quick. The timeouts that make a session `stuck` keep their defaults,
# so that a busy machine does not trip them.
FOR_TESTS = {
    "timing": {"probeEvery": "2s", "pollEvery": "2s", "recentActivity": "5s", "checksGrace": "3s"},
    "resources": {"requests": {"cpu": "20m", "memory": "128Mi"}},
    "workspace": {"size": "1Gi"},
}

# A script line that blocks the turn until `Session.proceed`. It blocks only once, so a resumed turn skips it.
PAUSE = "$ [ -e ~/paused ] || { touch ~/paused; until [ -e ~/proceed ]; do sleep 0.2; done; }"


def commit(path="change.txt", text="changed"):
    """Returns a line for a prompt, a review or a check's description that makes the agent commit a file."""
    return f"$ echo {text} >> {path} && git add {path} && git commit -m 'Change {path}'"


def tool(name, **arguments):
    """Returns a line that makes the agent call its tool whose name ends in `name`."""
    return f"tool: {name} {json.dumps(arguments)}"


def model_key(kubectl):
    """Returns the model key of the test's namespace, which identifies its requests to the model.

    It uses only the namespace's random suffix. The rest is the test's name, which might contain `rejected`,
    and the scripted model refuses such a key.
    """
    return f"scripted-key-{kubectl.namespace.rpartition('-')[2]}"


def model_requests(marker):
    """Returns the requests to the model whose key or user messages contain the marker, oldest first.

    Each has `messages` (the user's, so far), `results` (of the commands since the latest message),
    `key`, `model` and the `status` of the answer.
    """
    with LOOPBACK.open(
        f"{services.MODEL_URL}/requests?{urlencode({'marker': marker})}", timeout=30
    ) as answer:
        return json.load(answer)


class Project(Object):
    def __init__(self, kubectl, name, repository, overrides):
        super().__init__(kubectl, "AgentProject", name)
        self.repository = repository
        self.manifest = merged(manifests.project(name, repository), {"spec": FOR_TESTS})
        self.manifest = merged(self.manifest, {"spec": overrides})

    def apply(self):
        self.kubectl.apply(self.manifest)

    def change(self, **spec):
        """Patches the spec, and returns once the operator uses the new settings."""
        self.patch(**spec)
        self.wait(lambda found: found["status"]["observedGeneration"] == found["metadata"]["generation"])

    def start(self, prompt=None, name="task", **spec):
        """Applies a session. `spec` has the manifest's own field names, such as doneWhen."""
        manifest = manifests.session(name, merged({"project": self.name, "prompt": prompt}, spec))
        session = Session(self, manifest)
        session.apply()
        return session

    def set_secret(self, name, /, **values):
        """Creates a Secret or changes some of its keys. The project's own are `git` and `model`."""
        if self.kubectl.get("secret", name):
            self.kubectl.patch("secret", name, {"stringData": values})
        else:
            self.kubectl.apply(secret(name, values))

    def reread_secrets(self):
        """Makes the operator read the project's Secrets now, instead of within a minute.

        Any change to the project does that. This always makes the same change, so it works only once.
        """
        self.change(timing={"endAfter": "25h"})

    def model_requests(self):
        """Returns the requests that this test's agents sent to the model."""
        return model_requests(model_key(self.kubectl))

    def outputs(self):
        """Returns what each command of the latest turn printed, without the notes that Claude Code may
        add."""
        results = self.model_requests()[-1]["results"]
        return [result.partition("<system-reminder>")[0].strip() for result in results]

    def conversation(self, text):
        """Returns all that the agent had been told when it last worked on the message with this text."""
        found = [request for request in self.model_requests() if text in request["messages"][-1]]
        assert found, f"No message to the agent had {text!r} in it"
        return "\n".join(found[-1]["messages"])

    def pods_and_claims(self):
        return self.kubectl("get", "pods,persistentvolumeclaims", "--output=name").split()


class Session(Object):
    def __init__(self, project, manifest):
        super().__init__(project.kubectl, "AgentSession", manifest["metadata"]["name"])
        self.project = project
        self.manifest = manifest

    def wait_for(self, timeout=TIMEOUT, *, message="", turn=None, **axes):
        """Returns the status once every given axis has that `state` or `state/reason` at the same time.

        For example: `session.wait_for(session="idle/turn_ended", pr="open")`.

        With `message`, the session's message must contain that text. With `turn`, that turn or a later one
        must have ended. Turns are numbered by delivery, and the task is 1.
        """
        __tracebackhide__ = True

        def holds(found):
            status = found["status"]
            return (
                status["observedGeneration"] == found["metadata"]["generation"]
                and message in status["session"].get("message", "")
                and (turn is None or (status["turn"]["number"] >= turn and "endedAt" in status["turn"]))
                and all(
                    wanted in (status[axis]["state"], f"{status[axis]['state']}/{status[axis].get('reason')}")
                    for axis, wanted in axes.items()
                )
            )

        what = axes | {key: value for key, value in {"message": message, "turn": turn}.items() if value}
        return self.wait(holds, str(what), timeout)["status"]

    def apply(self):
        self.kubectl.apply(self.manifest)

    def send(self, text=None, **fields):
        messages = self.get()["spec"].get("messages", [])
        self.patch(messages=[*messages, merged({"id": f"m{len(messages) + 1}", "text": text}, fields)])

    def wait_until_paused(self):
        """Returns the status once the agent is in the middle of `PAUSE`."""
        __tracebackhide__ = True
        self.wait_for(session="working")
        self.exec(f"until [ -e ~/paused ]; do [ $SECONDS -lt {TIMEOUT} ]; sleep 0.2; done")
        return self.status

    def proceed(self):
        self.exec("touch ~/proceed")

    def conditions(self):
        """Returns the types of the conditions that are true."""
        return {each["type"] for each in self.status["conditions"] if each["status"] == "True"}

    @property
    def pod(self):
        return Pod(self.kubectl, self._field("runtime", "podName"))

    @property
    def claim(self):
        return Object(self.kubectl, "PersistentVolumeClaim", self._field("workspace", "claimName"))

    @property
    def branch(self):
        return self._field("workspace", "branch")

    @property
    def pull_number(self):
        return self._field("pr", "number")

    def exec(self, script):
        return self.pod.exec(script)

    def read(self, path):
        """Returns the file's content on the session's pushed branch, or None if it is not there."""
        return self.project.repository.read(path, self.branch)

    def wait_for_push(self, path, text=""):
        """Returns the file once the session's branch has it, with `text` in it."""
        repository, branch = self.project.repository, self.branch

        def pushed():
            found = repository.read(path, branch)
            return found if found and text in found else None

        return wait_until(pushed, f"{text!r} in {path} on {branch}", TIMEOUT, every=0.5)

    def set_check(self, state, description="", check="ci"):
        """Reports a check's result on the branch's head commit, as a CI system does."""
        repository = self.project.repository
        repository.set_status(repository.head(self.branch), state, description, check)

    def _field(self, axis, name):
        """Returns a field of the status, waiting until the operator has written it."""
        return self.wait(lambda found: found["status"][axis][name], f"{axis}.{name}")["status"][axis][name]
