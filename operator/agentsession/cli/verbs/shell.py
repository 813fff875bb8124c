"""Holds a session and opens a shell, or runs a command, in its workspace.

The agent is paused while you are there. When you leave, it is told that you were there, and continues.

  kubectl agent shell fix-rounding
  kubectl agent shell fix-rounding -m "I fixed the fixture." -- git commit -am "Fix the fixture"
"""

import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from functools import partial

from agentsession.cli.errors import CliError
from agentsession.cli.kube import steering
from agentsession.cli.kube.cluster import PODS, SESSIONS, Cluster
from agentsession.cli.kube.sessions import fetch_session
from agentsession.cli.kube.steering import write_edit
from agentsession.cli.kube.watching import by_name, watch
from agentsession.cli.options import VerbParser, seconds
from agentsession.cli.process import ignore_signals
from agentsession.cli.render.summary import status_line, summarize
from agentsession.cli.render.terminal import note, warn
from agentsession.domain.names import AGENT_CONTAINER
from agentsession.domain.read_model.view import Json, desired_state, is_current, part
from agentsession.domain.states import ActivityState, Reason, RuntimeState

_HANDOVER = (
    "A person has just worked in your workspace. "
    "Look at `git status` and `git log` before you go on, and keep what they changed."
)
_RECHECK_EVERY = 2
_FAILED_STARTS = (
    Reason.CLONE_FAILED,
    Reason.REPOSITORY_CHANGED,
    Reason.SETUP_FAILED,
    Reason.START_FAILED,
    Reason.DISK_FULL,
)
_ANY_SHELL = ("sh", "-c", "command -v bash >/dev/null && exec bash || exec sh")


def configure(parser: VerbParser) -> None:
    parser.add_session()
    parser.add_argument("words", nargs="*", metavar="COMMAND", default=[], help="a command to run, after --")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("-m", "--message", default="", help="add this to what the agent is told")
    either.add_argument("--silent", action="store_true", help="do not tell the agent that you were there")
    parser.add_argument(
        "--timeout", type=seconds, default=600, help="how long to wait for the pod; by default 10m"
    )


def run(cluster: Cluster, options: Namespace) -> int:
    session = fetch_session(cluster, options.name)
    text = f"{_HANDOVER}\n\n{options.message}".strip()
    steering.send(session, text)  # Only validates the message, so that it cannot fail after the work.
    if not cluster.can_i("create", "pods/exec", cluster.namespace):
        raise CliError(f"You may not exec into pods in {cluster.namespace}. Ask for the project-admin role.")
    earlier_state = desired_state(session)
    entered = False
    try:
        for warning in write_edit(cluster, session, steering.hold).warnings:
            warn(warning)
        pod = _wait_for_pod(cluster, options)
        entered = True
        return _exec(cluster, pod, options.words or _ANY_SHELL)
    finally:
        _release(cluster, options.name, earlier_state, text if entered and not options.silent else None)


def _wait_for_pod(cluster: Cluster, options: Namespace) -> str:
    """Waits until the held session's pod can be entered, and returns its name."""
    note(f"Holding {options.name}, and waiting for its agent to pause.")
    status = ""
    for session in _session_updates(cluster, options.name, options.timeout):
        steering.require_live(session)
        if desired_state(session) != "Held":
            raise CliError(
                f"Someone, or a GitOps tool, released {options.name} again. See who owns spec.state."
            )
        if is_current(session) and (_is_paused(session) or _fails_to_start(cluster, session)):
            return str(part(session, "workspace")["claimName"])
        status = status_line(summarize(session))
    raise CliError(f"The pod of {options.name} was not ready in time: {status}\nTry a longer --timeout.")


def _session_updates(cluster: Cluster, name: str, timeout: float) -> Iterator[Json]:
    """Yields the session at each change, and every few seconds, since a pod can start without a change."""
    deadline, was_reachable = time.monotonic() + timeout, False
    while (left := deadline - time.monotonic()) > 0 or not was_reachable:
        path, span = SESSIONS.path(cluster.namespace), min(left, _RECHECK_EVERY)
        for update in watch(cluster, path, by_name(name), span, was_reachable=was_reachable):
            yield update.present[0] if update.present else fetch_session(cluster, name)
        was_reachable = True


def _is_paused(session: Json) -> bool:
    alive = part(session, "runtime").get("state") == RuntimeState.ALIVE
    return alive and part(session, "activity").get("state") != ActivityState.ACTIVE


def _fails_to_start(cluster: Cluster, session: Json) -> bool:
    """Returns whether the container is up while its start keeps failing, which a shell may help to fix."""
    if part(session, "session").get("reason") not in _FAILED_STARTS:
        return False
    pod = cluster.find(PODS.path(cluster.namespace, part(session, "workspace")["claimName"])) or {}
    containers = pod.get("status", {}).get("containerStatuses", ())
    is_up = any(each["name"] == AGENT_CONTAINER and "running" in each["state"] for each in containers)
    return is_up and not pod["metadata"].get("deletionTimestamp")


def _exec(cluster: Cluster, pod: str, command: tuple[str, ...]) -> int:
    tty = sys.stdin.isatty() and sys.stdout.isatty()
    where = [f"--namespace={cluster.namespace}", f"--container={AGENT_CONTAINER}", pod]
    return subprocess.call([*cluster.proxy.kubectl, "exec", "-it" if tty else "-i", *where, "--", *command])


def _release(cluster: Cluster, name: str, earlier_state: str, text: str | None) -> None:
    """Puts the session back in its earlier state, and sends the agent `text` if there is one."""
    ignore_signals()
    try:
        write_edit(
            cluster,
            fetch_session(cluster, name),
            partial(steering.release, earlier_state=earlier_state, text=text),
        )
    except CliError as error:
        cause = str(error).splitlines()[0]
        raise CliError(
            f"{cause}\nIf {name} is still held, release it: `kubectl agent resume {name}`."
        ) from error
    if earlier_state == "Held":
        note(f"{name} was already held, and stays held. `kubectl agent resume {name}` releases it.")
    else:
        note(f"Released {name}." + (" Its agent is told that you were there." if text else ""))
