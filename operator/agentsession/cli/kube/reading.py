"""A session's conversation and diff, from its own pod or from a reader pod that the operator starts.

Each comes in blocks of whole lines: a step for each line would take longer than the cluster does.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from io import StringIO

from agentsession.cli.errors import ApiError, CliError, UnreachableError
from agentsession.cli.kube.cluster import CLAIMS, PODS, SESSIONS, TIMEOUT, Cluster
from agentsession.cli.kube.watching import named, watch
from agentsession.cli.naming import nonce
from agentsession.domain import names
from agentsession.domain.read_model.view import Json, has_ended, part, view
from agentsession.domain.states import RuntimeReason, SessionState

_READER_TIMEOUT = 180
_RETRY_AFTER = 3


class NoWorkspaceError(CliError):
    """There is nothing to read: not yet, or no longer."""


class NoReaderError(CliError):
    """This user may read a pod's log, but may not ask for a reader."""


def diff(cluster: Cluster, session: Json) -> Iterator[str]:
    """The reader doubles each CR, since only some container runtimes drop one."""
    return (block.replace("\r\r\n", "\r\n") for block in _read(cluster, session, names.DIFF_CONTAINER))


def conversation(cluster: Cluster, session: Json, tail: int | None = None) -> Iterator[str]:
    """All of it, or its last `tail` lines."""
    if tail == 0:
        return iter(())
    if pod := _agent_pod(cluster, session):
        try:
            if blocks := list(_log(cluster, pod, names.AGENT_CONTAINER, tail=tail)):  # Or it has only begun.
                return iter(blocks)
        except ApiError as error:
            if error.status not in (400, 404):  # It stopped just now.
                raise
    return _read(cluster, session, names.TRANSCRIPT_CONTAINER, tail)


def follow(cluster: Cluster, session: Json, trouble: Callable[[str], None]) -> Iterator[str]:
    """The conversation from its start, each line once, through all pods until the session ends."""
    shown: Counter[int] = Counter()
    caught_up = False
    while True:
        try:
            if pod := _agent_pod(cluster, session):
                caught_up = False
                yield from _unseen(_log(cluster, pod, names.AGENT_CONTAINER, follow=True), shown)
                caught_up = True
            elif not caught_up and not _pod_is_coming(session):
                yield from _unseen(_read(cluster, session, names.TRANSCRIPT_CONTAINER), shown)
                caught_up = True
        except (NoWorkspaceError, NoReaderError) as error:
            if not shown and (view(session).ended or isinstance(error, NoReaderError)):
                raise
            caught_up = True
        except (UnreachableError, ApiError) as error:
            if isinstance(error, ApiError) and error.status not in (400, 404):
                raise
        if view(session).ended and has_ended(session) and caught_up:
            return
        # A log can also end while its pod runs on, and no change of the session tells of that.
        later = _after_a_change(cluster, session, _RETRY_AFTER if pod or not caught_up else 300, trouble)
        if later is None:
            return
        session = later


def _unseen(blocks: Iterator[str], shown: Counter[int]) -> Iterator[str]:
    """Each pod's log starts with what came before it, or with the end of that if it is long.

    So a line is known by the heading that it stands under, which has the time and the speaker.
    """
    repeats, heading = shown.copy(), ""
    for block in blocks:
        new = []
        for line in StringIO(block):
            heading = line if line.startswith("[") else heading
            mark = hash((heading, line))  # Lighter than the line itself.
            if repeats.get(mark):
                repeats[mark] -= 1
            elif not (repeats and heading.startswith("[Cut:")):
                shown[mark] = shown.get(mark, 0) + 1
                new.append(line)
        if new:
            yield "".join(new)


def _after_a_change(
    cluster: Cluster, session: Json, timeout: int, trouble: Callable[[str], None]
) -> Json | None:
    """None once it is deleted."""
    metadata = session["metadata"]
    path, query = SESSIONS.path(metadata["namespace"]), named(metadata["name"])
    for changes in watch(cluster, path, query, timeout, trouble, was_reachable=True):
        if not changes.present:
            return None
        if changes.present[0]["metadata"]["resourceVersion"] != metadata["resourceVersion"]:
            return changes.present[0]
    return session


def _pod_is_coming(session: Json) -> bool:
    unstarted = part(session, "session").get("state", SessionState.NOT_STARTED) == SessionState.NOT_STARTED
    starting = part(session, "runtime").get("reason") == RuntimeReason.STARTING
    return starting or (unstarted and not part(session, "usage").get("turns"))


def _agent_pod(cluster: Cluster, session: Json) -> Json | None:
    claim = part(session, "workspace").get("claimName")
    pod = cluster.find(PODS.path(session["metadata"]["namespace"], claim)) if claim else None
    if not pod or pod["metadata"].get("labels", {}).get(names.ROLE_LABEL) != "agent":
        return None
    return pod if {"running", "terminated"} & _container(pod, names.AGENT_CONTAINER).keys() else None


def _container(pod: Json, name: str) -> Json:
    statuses = pod.get("status", {}).get("containerStatuses", ())
    return next((each["state"] for each in statuses if each["name"] == name), {})


def _log(
    cluster: Cluster, pod: Json, container: str, *, follow: bool = False, tail: int | None = None
) -> Iterator[str]:
    path, patience = f"{PODS.path_of(pod)}/log", None if follow else TIMEOUT
    return cluster.stream(path, patience, container=container, follow=int(follow), tailLines=tail)


def _read(cluster: Cluster, session: Json, container: str, tail: int | None = None) -> Iterator[str]:
    namespace, name = session["metadata"]["namespace"], session["metadata"]["name"]
    reader, request = (
        names.reader_pod_name(_claim_name(cluster, session)),
        _ask_for_a_reader(cluster, session),
    )
    cause = "the operator did not start one"
    for changes in watch(cluster, PODS.path(namespace), named(reader), _READER_TIMEOUT):
        for pod in changes.present:
            state = _container(pod, container)
            cause = _obstacle(pod, state) or cause
            if "terminated" not in state or not _serves(cluster, session, pod, request):
                continue
            try:
                blocks = list(_log(cluster, pod, container, tail=tail))
            except ApiError as error:
                if error.status in (400, 404):  # Replaced for a newer request, which is as good.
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


def _ask_for_a_reader(cluster: Cluster, session: Json) -> str:
    request = nonce(8)
    try:
        cluster.patch(SESSIONS.path_of(session), {"metadata": {"annotations": {names.READ_REQUEST: request}}})
    except ApiError as error:
        if error.status != 403:
            raise
        name = session["metadata"]["name"]
        raise NoReaderError(
            f"Reading the workspace of {name} takes a pod, and you may not patch the session to get one.\n"
            "Ask for the session-author role."
        ) from error
    return request


def _serves(cluster: Cluster, session: Json, pod: Json, request: str) -> bool:
    """Whether the pod was made for this request, or for a later one."""
    served = _request_on(pod)
    return served == request or served == _request_on(cluster.get(SESSIONS.path_of(session)))


def _request_on(item: Json) -> object:
    return item["metadata"].get("annotations", {}).get(names.READ_REQUEST)


def _obstacle(pod: Json, state: Json) -> str | None:
    unmet = [
        each.get("message")
        for each in pod.get("status", {}).get("conditions", ())
        if each["status"] == "False"
    ]
    return next(filter(None, [state.get("waiting", {}).get("reason"), *unmet]), None)
