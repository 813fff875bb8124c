"""Holds a session and opens a shell, or runs a command, in its workspace.

The agent rests while you are there. When you leave it is told, and goes on.

  kubectl agent shell fix-rounding
  kubectl agent shell fix-rounding -m "I fixed the fixture." -- git commit -am "Fix the fixture"
"""

import signal
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Iterator

from agentsession.cli.errors import CliError
from agentsession.cli.kube import steering
from agentsession.cli.kube.cluster import PODS, SESSIONS, Cluster
from agentsession.cli.kube.detail import summary
from agentsession.cli.kube.steering import Edit, steer
from agentsession.cli.kube.waiting import in_words
from agentsession.cli.kube.watching import named, watch
from agentsession.cli.options import Parser, seconds
from agentsession.cli.render.terminal import note, warn
from agentsession.cli.verbs._selection import fetch
from agentsession.domain.names import AGENT_CONTAINER
from agentsession.domain.read_model.view import Json, has_ended, is_current, part
from agentsession.domain.states import ActivityState, Reason, RuntimeState

_HANDOVER = (
    "A person has just worked in your workspace. "
    "Look at `git status` and `git log` before you go on, and keep what they changed."
)
_LOOK_EVERY = 2
_FAILED_STARTS = (
    Reason.CLONE_FAILED,
    Reason.REPOSITORY_CHANGED,
    Reason.SETUP_FAILED,
    Reason.START_FAILED,
    Reason.DISK_FULL,
)
_ANY_SHELL = ("sh", "-c", "command -v bash >/dev/null && exec bash || exec sh")


def configure(parser: Parser) -> None:
    parser.session()
    parser.add_argument("words", nargs="*", metavar="COMMAND", default=[], help="after --")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("-m", "--message", default="", help="also tell the agent this")
    either.add_argument("--silent", action="store_true", help="tell the agent nothing: you only looked")
    parser.add_argument("--timeout", type=seconds, default=600, help="how long to wait for the pod: 10m")


def run(cluster: Cluster, options: Namespace) -> int:
    session = fetch(cluster, options.name)
    text = f"{_HANDOVER}\n\n{options.message}".strip()
    steering.send(session, text)  # Whatever would refuse the message should do so before the work.
    if not cluster.may("create", "pods/exec", cluster.namespace):
        raise CliError(f"You may not exec into pods in {cluster.namespace}. Ask for the project-admin role.")
    before = session["spec"].get("state", "Running")
    entered = False
    try:
        for warning in steer(cluster, session, _hold).warnings:
            warn(warning)
        pod = _resting_pod(cluster, options)
        entered = True
        return _exec(cluster, pod, options.words or _ANY_SHELL)
    finally:
        _release(cluster, options.name, before, text if entered and not options.silent else None)


def _hold(session: Json) -> Edit:
    steering.require_live(session)
    return Edit({"state": "Held"}, "held")


def _resting_pod(cluster: Cluster, options: Namespace) -> str:
    note(f"Holding {options.name}, and waiting for its agent to rest.")
    standing = ""
    for session in _states(cluster, options.name, options.timeout):
        steering.require_live(session)
        if session["spec"]["state"] != "Held":
            raise CliError(
                f"Someone, or a GitOps tool, released {options.name} again. See who owns spec.state."
            )
        if is_current(session) and (_rests(session) or _fails_to_start(cluster, session)):
            return str(part(session, "workspace")["claimName"])
        standing = in_words(summary(session))
    raise CliError(f"The pod of {options.name} was not ready in time: {standing}\nTry a longer --timeout.")


def _states(cluster: Cluster, name: str, timeout: float) -> Iterator[Json]:
    """The session at each change, and again every few seconds: its pod can come up without changing it."""
    deadline, was_reachable = time.monotonic() + timeout, False
    while (left := deadline - time.monotonic()) > 0 or not was_reachable:
        path, span = SESSIONS.path(cluster.namespace), min(left, _LOOK_EVERY)
        for changes in watch(cluster, path, named(name), span, was_reachable=was_reachable):
            yield changes.present[0] if changes.present else fetch(cluster, name)
        was_reachable = True


def _rests(session: Json) -> bool:
    alive = part(session, "runtime").get("state") == RuntimeState.ALIVE
    return alive and part(session, "activity").get("state") != ActivityState.ACTIVE


def _fails_to_start(cluster: Cluster, session: Json) -> bool:
    """The agent's container is up and its start keeps failing. A person may be able to fix that inside."""
    if part(session, "session").get("reason") not in _FAILED_STARTS:
        return False
    pod = cluster.find(PODS.path(cluster.namespace, part(session, "workspace")["claimName"])) or {}
    containers = pod.get("status", {}).get("containerStatuses", ())
    is_up = any(each["name"] == AGENT_CONTAINER and "running" in each["state"] for each in containers)
    return is_up and not pod["metadata"].get("deletionTimestamp")


def _exec(cluster: Cluster, pod: str, command: tuple[str, ...]) -> int:
    tty = sys.stdin.isatty() and sys.stdout.isatty()
    where = [f"--namespace={cluster.namespace}", f"--container={AGENT_CONTAINER}", pod]
    return subprocess.call([*cluster.kubectl.command, "exec", "-it" if tty else "-i", *where, "--", *command])


def _release(cluster: Cluster, name: str, before: str, text: str | None) -> None:
    """Gives the session back as it was found, in the same write that tells the agent."""

    def release(session: Json) -> Edit:
        state = {"state": before} if session["spec"]["state"] == "Held" else {}
        told = steering.send(session, text).spec if text and not has_ended(session) else {}
        return Edit(state | told, "released")

    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.SIG_IGN)
    try:
        steer(cluster, fetch(cluster, name), release)
    except CliError as error:
        cause = str(error).splitlines()[0]
        raise CliError(
            f"{cause}\nIf {name} is still held, release it: `kubectl agent resume {name}`."
        ) from error
    if before == "Held":
        note(f"{name} was held before you came, and still is. `kubectl agent resume {name}` releases it.")
    else:
        note(f"Released {name}." + (" Its agent is told that you were there." if text else ""))
