"""Reads a session's conversation and diff, from the agent's pod or from a reader pod.

The operator starts a reader pod when the session is annotated with a request. Text is passed on in blocks of
whole lines, because handling each line would take longer than the cluster takes to send it.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from io import StringIO

from agentsession.cli.errors import CliError, ClusterUnreachableError, HttpStatusError
from agentsession.cli.kube.cluster import CLAIMS, PODS, REQUEST_TIMEOUT, SESSIONS, Cluster
from agentsession.cli.kube.watching import by_name, watch
from agentsession.cli.naming import nonce
from agentsession.domain import names
from agentsession.domain.read_model.view import Json, has_ended, part, view
from agentsession.domain.states import RuntimeReason, SessionState

# The runner marks text that it had to shorten with a line that starts like this.
CUT_NOTICE = "[Cut:"
_READER_TIMEOUT = 180
_RETRY_AFTER = 3
_RECHECK_AFTER = 300


class NoWorkspaceError(CliError):
    """The session has no workspace to read: it has not been created yet, or it has been deleted."""


class ReaderForbiddenError(CliError):
    """The user may read a pod's log, but may not ask for a reader pod."""


def diff(cluster: Cluster, session: Json) -> Iterator[str]:
    """Returns the diff. The reader doubles the CR of each CRLF, as some container runtimes drop one."""
    return (
        block.replace("\r\r\n", "\r\n") for block in _read_from_reader(cluster, session, names.DIFF_CONTAINER)
    )


def conversation(cluster: Cluster, session: Json, tail: int | None = None) -> Iterator[str]:
    """Returns the whole conversation, or its last `tail` lines."""
    if tail == 0:
        return iter(())
    if pod := _agent_pod(cluster, session):
        try:
            # The log is empty if the pod has only just started.
            if blocks := list(_log(cluster, pod, names.AGENT_CONTAINER, tail=tail)):
                return iter(blocks)
        except HttpStatusError as error:
            if error.status not in (400, 404):  # These mean that the pod has just stopped.
                raise
    return _read_from_reader(cluster, session, names.TRANSCRIPT_CONTAINER, tail)


def follow(cluster: Cluster, session: Json, on_outage: Callable[[str], None]) -> Iterator[str]:
    """Yields the conversation from its start until the session ends, across pods and without repeats."""
    shown: Counter[int] = Counter()
    caught_up = False
    while True:
        try:
            if pod := _agent_pod(cluster, session):
                caught_up = False
                yield from _new_lines(_log(cluster, pod, names.AGENT_CONTAINER, follow=True), shown)
                caught_up = True
            elif not caught_up and not _is_pod_expected(session):
                yield from _new_lines(_read_from_reader(cluster, session, names.TRANSCRIPT_CONTAINER), shown)
                caught_up = True
        except (NoWorkspaceError, ReaderForbiddenError) as error:
            if not shown and (view(session).ended or isinstance(error, ReaderForbiddenError)):
                raise
            caught_up = True
        except (ClusterUnreachableError, HttpStatusError) as error:
            if isinstance(error, HttpStatusError) and error.status not in (400, 404):
                raise
        if view(session).ended and has_ended(session) and caught_up:
            return
        # A log stream can break while its pod keeps running. The session does not change then, so retry soon.
        later = _wait_for_change(
            cluster, session, _RETRY_AFTER if pod or not caught_up else _RECHECK_AFTER, on_outage
        )
        if later is None:
            return
        session = later


def _new_lines(blocks: Iterator[str], shown: Counter[int]) -> Iterator[str]:
    """Yields only the lines that are not counted in `shown` yet, and counts them.

    Each pod's log starts by repeating the earlier conversation, or only its end if it is long. So a line is
    identified by its text and the heading above it, which has the time and the speaker, not by its position.
    """
    repeats, heading = shown.copy(), ""
    for block in blocks:
        new = []
        for line in StringIO(block):
            heading = line if line.startswith("[") else heading
            fingerprint = hash((heading, line))  # A hash takes less memory than the line.
            if repeats.get(fingerprint):
                repeats[fingerprint] -= 1
            elif not (repeats and heading.startswith(CUT_NOTICE)):
                shown[fingerprint] = shown.get(fingerprint, 0) + 1
                new.append(line)
        if new:
            yield "".join(new)


def _wait_for_change(
    cluster: Cluster, session: Json, timeout: int, on_outage: Callable[[str], None]
) -> Json | None:
    """Returns the session once it changes or the timeout passes, or None if it has been deleted."""
    metadata = session["metadata"]
    path, query = SESSIONS.path(metadata["namespace"]), by_name(metadata["name"])
    for update in watch(cluster, path, query, timeout, on_outage, was_reachable=True):
        if not update.present:
            return None
        if update.present[0]["metadata"]["resourceVersion"] != metadata["resourceVersion"]:
            return update.present[0]
    return session


def _is_pod_expected(session: Json) -> bool:
    unstarted = part(session, "session").get("state", SessionState.NOT_STARTED) == SessionState.NOT_STARTED
    starting = part(session, "runtime").get("reason") == RuntimeReason.STARTING
    return starting or (unstarted and not part(session, "usage").get("turns"))


def _agent_pod(cluster: Cluster, session: Json) -> Json | None:
    """Returns the session's pod if its agent's container has started, and so has a log."""
    claim = part(session, "workspace").get("claimName")
    pod = cluster.find(PODS.path(session["metadata"]["namespace"], claim)) if claim else None
    if not pod or pod["metadata"].get("labels", {}).get(names.ROLE_LABEL) != "agent":
        return None
    return pod if {"running", "terminated"} & _container_state(pod, names.AGENT_CONTAINER).keys() else None


def _container_state(pod: Json, name: str) -> Json:
    statuses = pod.get("status", {}).get("containerStatuses", ())
    return next((each["state"] for each in statuses if each["name"] == name), {})


def _log(
    cluster: Cluster, pod: Json, container: str, *, follow: bool = False, tail: int | None = None
) -> Iterator[str]:
    path, timeout = f"{PODS.path_of(pod)}/log", None if follow else REQUEST_TIMEOUT
    return cluster.stream(path, timeout, container=container, follow=int(follow), tailLines=tail)


def _read_from_reader(
    cluster: Cluster, session: Json, container: str, tail: int | None = None
) -> Iterator[str]:
    """Asks for a reader pod, waits until this container of it has finished, and returns its log."""
    namespace, name = session["metadata"]["namespace"], session["metadata"]["name"]
    reader = names.reader_pod_name(_claim_name(cluster, session))
    request = _request_reader(cluster, session)
    cause = "the operator did not start one"
    for update in watch(cluster, PODS.path(namespace), by_name(reader), _READER_TIMEOUT):
        for pod in update.present:
            state = _container_state(pod, container)
            cause = _why_pending(pod, state) or cause
            if "terminated" not in state or not _is_fresh(cluster, session, pod, request):
                continue
            try:
                blocks = list(_log(cluster, pod, container, tail=tail))
            except HttpStatusError as error:
                if error.status in (400, 404):  # A newer request replaced the pod. Wait for that one.
                    continue
                raise
            if state["terminated"]["exitCode"]:
                last = "".join(blocks).strip().rpartition("\n")[2] or state["terminated"].get("reason")
                raise CliError(f"The workspace of {name} could not be read: {last}\nSee pod {reader}.")
            return iter(blocks)
    raise CliError(f"No pod could read the workspace of {name}: {cause}.\nRun `kubectl agent doctor`.")


def _claim_name(cluster: Cluster, session: Json) -> str:
    name, workspace = session["metadata"]["name"], part(session, "workspace")
    claim = workspace and cluster.find(CLAIMS.path(session["metadata"]["namespace"], workspace["claimName"]))
    if claim and "deletionTimestamp" not in claim["metadata"]:
        return str(workspace["claimName"])
    if workspace and part(session, "usage").get("turns"):
        raise NoWorkspaceError(
            f"The workspace of {name} is gone. What it pushed is on {workspace['branch']}."
        )
    raise NoWorkspaceError(f"Session {name} has no workspace. `kubectl agent show {name}` says why.")


def _request_reader(cluster: Cluster, session: Json) -> str:
    request = nonce(8)
    try:
        cluster.patch(SESSIONS.path_of(session), {"metadata": {"annotations": {names.READ_REQUEST: request}}})
    except HttpStatusError as error:
        if error.status != 403:
            raise
        name = session["metadata"]["name"]
        raise ReaderForbiddenError(
            f"Reading the workspace of {name} needs a pod, and you may not patch the session to get one.\n"
            "Ask for the session-author role."
        ) from error
    return request


def _is_fresh(cluster: Cluster, session: Json, pod: Json, request: str) -> bool:
    """Returns whether the reader pod was started for this request or a later one."""
    served = _read_request_of(pod)
    return served == request or served == _read_request_of(cluster.get(SESSIONS.path_of(session)))


def _read_request_of(item: Json) -> object:
    return item["metadata"].get("annotations", {}).get(names.READ_REQUEST)


def _why_pending(pod: Json, state: Json) -> str | None:
    """Returns what keeps the reader pod from running, if Kubernetes names a cause."""
    unmet = [
        each.get("message")
        for each in pod.get("status", {}).get("conditions", ())
        if each["status"] == "False"
    ]
    return next(filter(None, [state.get("waiting", {}).get("reason"), *unmet]), None)
