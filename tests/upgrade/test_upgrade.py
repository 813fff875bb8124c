"""Sessions that the latest release started go on after an upgrade, each with its own conversation."""

import json
import re
import tomllib

import pytest

from dev.generate import CHART
from dev.images import product_images
from dev.layout import OPERATOR, ROOT
from dev.process import wait_until
from dev.up import chart_values
from tests.cluster.harness.objects import TIMEOUT, Pod
from tests.cluster.harness.sessions import PAUSE, commit
from tests.cluster.harness.turns import after_push

# The time limit includes building the images of both versions.
pytestmark = [pytest.mark.exclusive, pytest.mark.timeout(1800)]

PRINT_VERSION = "from importlib.metadata import version; print(version('agentsession'))"


def version_of(source):
    return tomllib.loads((source / "pyproject.toml").read_text())["project"]["version"]


def assert_runs(pod, source):
    """Also asks the installed package for its version, since a new tag alone could name the old image."""
    spec = pod.get()["spec"]
    images = {each["image"] for each in spec["containers"] + spec.get("initContainers", [])}
    assert images <= {str(image) for image in product_images(source)}
    assert pod.kubectl("exec", pod.name, "--", "python", "-c", PRINT_VERSION).strip() == version_of(source)


def assert_only_replica_runs(operator, source):
    """Waits for the other version's replica to go, so that it can have no part in what follows."""
    [replica] = wait_until(
        lambda: pods if len(pods := operator.pods()) == 1 else None, "the earlier replica to go", TIMEOUT
    )
    assert_runs(Pod(operator.kubectl, replica["metadata"]["name"]), source)


def upgrade(operator):
    """The command of docs/operations.md. `make up` forces its way, which could hide what stops a user."""
    values = json.dumps(chart_values(*product_images()))
    flags = ["--install", "--create-namespace", "--wait", "--values=-"]
    operator.kubectl.helm("upgrade", OPERATOR, CHART, *flags, stdin=values)


def message(name, number):
    """Makes the agent commit a line that names the session and the message."""
    return commit("log", f"{name}-{number}")


def start(new_project, name, *more_lines):
    return new_project(name).start("\n".join([message(name, 1), *more_lines]), name)


def send_and_await_push(session, number):
    session.send(message(session.name, number))
    return after_push(session, number)


def hibernate(session):
    """Its next pod stays, so that the test can look into it."""
    session.project.change(timing={"hibernateAfter": "1s"})
    session.wait_for(session="idle/turn_ended", pr="open", runtime="exited/hibernated")
    session.pod.wait_until_gone()
    session.project.change(timing={"hibernateAfter": "1h"})


def assert_one_conversation(session, messages, reminders=()):
    """Each message arrived once and stayed, and its commit is in the session's one pull request.

    `reminders` are the messages that the runner quoted again, to continue a turn that was cut off.
    """
    requests = ["\n".join(request["messages"]) for request in session.project.model_requests()]
    ours = [text for text in requests if f"echo {session.name}-" in text]

    def numbers(text, prefix=""):
        return [int(each) for each in re.findall(rf"^{prefix}\$ echo {session.name}-(\d+)", text, re.M)]

    heard = [numbers(text) for text in ours]
    assert heard[-1] == messages
    assert heard == [messages[:length] for length in sorted(map(len, heard))], "a message was forgotten"
    assert numbers(ours[-1], prefix="> ") == list(reminders)
    assert session.read("log").split() == [f"{session.name}-{number}" for number in messages]
    [pull] = session.project.repository.pulls()
    assert (pull["state"], pull["head"]["sha"]) == ("open", session.status["work"]["head"])
    assert "ConversationRenewed" not in session.event_reasons()


def test_a_working_a_hibernated_and_a_killed_session_go_on_after_an_upgrade(released, new_project, operator):
    assert version_of(released) != version_of(ROOT), "Raise the version: it tells the images apart."
    assert_only_replica_runs(operator, released)
    drafts = "$ echo edited >> README.md && echo draft > draft.txt"
    working = start(new_project, "working", PAUSE, commit("after-pause.txt"))
    hibernated = start(new_project, "hibernated")
    killed = start(new_project, "killed", drafts, PAUSE, "$ git add . && git commit -m 'Add the drafts'")

    old_pod = working.wait_until_paused()["runtime"]["podUid"]
    killed.wait_until_paused()
    pull_number = after_push(hibernated, 1)["pr"]["number"]
    for session in (working, hibernated, killed):
        assert_runs(session.pod, released)
    hibernate(hibernated)
    killed.patch(state="Killed")
    unsaved = killed.wait_for(session="terminated", workspace="kept")["workspace"]["unsaved"]
    assert "never pushed" in "; ".join(unsaved)
    assert killed.project.repository.head(killed.branch) is None

    upgrade(operator)
    assert_only_replica_runs(operator, ROOT)

    # The new operator speaks to the old runner, until the session next needs a pod.
    working.wait_for(session="working", runtime="alive")
    working.proceed()
    assert after_push(working, 1)["runtime"]["podUid"] == old_pod
    assert working.read("after-pause.txt") == "changed\n"
    assert send_and_await_push(working, 2)["runtime"]["podUid"] == old_pod
    assert_runs(working.pod, released)
    hibernate(working)
    assert send_and_await_push(working, 3)["runtime"]["podUid"] != old_pod
    assert_runs(working.pod, ROOT)
    assert_one_conversation(working, [1, 2, 3])

    hibernated.wait_for(session="idle/turn_ended", pr="open", runtime="exited/hibernated")
    assert send_and_await_push(hibernated, 2)["pr"]["number"] == pull_number
    assert_runs(hibernated.pod, ROOT)
    assert_one_conversation(hibernated, [1, 2])

    killed.wait_for(session="terminated/manually_killed", workspace="kept")
    killed.patch(state="Running")
    killed.wait_for(session="idle/turn_ended", pr="open", workspace="in_use")
    assert killed.read("draft.txt") == "draft\n"
    assert killed.read("README.md").splitlines().count("edited") == 1
    send_and_await_push(killed, 2)
    assert_runs(killed.pod, ROOT)
    assert_one_conversation(killed, [1, 2], reminders=[1])
