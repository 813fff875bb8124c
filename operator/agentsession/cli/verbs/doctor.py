"""Checks the install, your rights, storage, Secrets and the forge, and says how to mend each fault.

It exits with 1 if a check fails. One that you lack the right to make is marked, and does not fail.
"""

import re
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from agentsession.cli.errors import ApiError
from agentsession.cli.kube.cluster import PROJECTS, SECRETS, SESSIONS, Cluster, Kind
from agentsession.cli.kube.parallel import at_once
from agentsession.cli.kube.watching import named
from agentsession.cli.options import Parser, project_name
from agentsession.cli.render.terminal import DIM, GREEN, RED, YELLOW, one_line, say
from agentsession.domain.names import API_VERSION, GROUP
from agentsession.domain.read_model.view import Json, is_current

_OLDEST = (1, 31)
_DEPLOYMENTS = Kind("/apis/apps/v1", "deployments")
_STORAGE_CLASSES = Kind("/apis/storage.k8s.io/v1", "storageclasses")
_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
_INSTALL = "Install the chart: helm install agentsession ./Chart -n agentsession --create-namespace"
# Each of the chart's roles, the verbs that it opens, and what they need.
_ROLES = (
    ("viewer", "ls, show, logs, wait and board", "list agentsessions", "watch agentsessions", "get pods/log"),
    ("session-author", "run, send, answer, diff and kill", "create agentsessions", "patch agentsessions"),
    (
        "project-admin",
        "init, shell and cleanup",
        "create agentprojects",
        "create pods/exec",
        "patch persistentvolumeclaims",
    ),
)
OK, NOTE, FAIL, UNKNOWN = ("ok  ", GREEN), ("note", YELLOW), ("FAIL", RED), ("?   ", DIM)


class Finding(NamedTuple):
    mark: tuple[str, str]
    text: str
    remedy: str = ""


def configure(parser: Parser) -> None:
    parser.add_argument(
        "-p", "--project", type=project_name, help="by default, every project in the namespace"
    )


def run(cluster: Cluster, options: Namespace) -> int:
    failed = False
    for finding in _findings(cluster, options.project):
        failed |= finding.mark == FAIL
        say(finding.mark, f"  {one_line(finding.text)}")
        if finding.remedy:
            say(f"      {finding.remedy}")
    return int(failed)


def _findings(cluster: Cluster, only: str | None) -> Iterator[Finding]:
    version = cluster.get("/version")["gitVersion"]
    if tuple(map(int, re.findall(r"\d+", version)[:2])) >= _OLDEST:
        yield Finding(OK, f"Kubernetes {version}")
    else:
        yield Finding(
            FAIL,
            f"Kubernetes {version} is too old",
            "Upgrade the cluster to {}.{} or later.".format(*_OLDEST),
        )
    if not cluster.find(SESSIONS.root):
        yield Finding(FAIL, f"The cluster does not serve {API_VERSION}", _INSTALL)
        return
    yield Finding(OK, f"The cluster serves {API_VERSION}")
    yield from _if_allowed("The operator", lambda: _operator(cluster))
    yield from _rights(cluster)
    yield from _if_allowed("The projects", lambda: _projects(cluster, only))


def _if_allowed(what: str, check: Callable[[], Iterator[Finding]]) -> Iterator[Finding]:
    try:
        yield from check()
    except ApiError as error:
        if error.status != 403:
            raise
        yield Finding(UNKNOWN, f"{what}: you may not look")


def _operator(cluster: Cluster) -> Iterator[Finding]:
    found = list(cluster.items(_DEPLOYMENTS.path(), labelSelector="app.kubernetes.io/name=agentsession"))
    if not found:
        yield Finding(FAIL, "No operator is deployed", _INSTALL)
    for deployment in found:
        namespace, name = deployment["metadata"]["namespace"], deployment["metadata"]["name"]
        if deployment["status"].get("readyReplicas"):
            yield Finding(OK, f"The operator runs as {namespace}/{name}")
        else:
            look = f"See `kubectl -n {namespace} describe deployment {name}` and its pods' logs."
            yield Finding(FAIL, f"The operator {namespace}/{name} has no ready pod", look)


def _rights(cluster: Cluster) -> Iterator[Finding]:
    namespace = cluster.namespace

    def may(need: str) -> bool:
        verb, kind = need.split()
        return cluster.may(verb, kind, namespace, GROUP * kind.startswith("agent"))

    asked = [need for _, _, *needs in _ROLES for need in needs]
    allowed = dict(zip(asked, at_once(may, asked), strict=True))
    for role, verbs, *needs in _ROLES:
        lacking = [need for need in needs if not allowed[need]]
        if not lacking:
            yield Finding(OK, f"In {namespace} you may use {verbs}")
            continue
        grant = f"kubectl -n {namespace} create rolebinding NAME --clusterrole agentsession-{role} --user YOU"
        mark = FAIL if role == "viewer" else NOTE
        yield Finding(
            mark,
            f"In {namespace} you may not {lacking[0]}, so not all of {verbs}",
            f"An admin can run: {grant}",
        )


def _projects(cluster: Cluster, only: str | None) -> Iterator[Finding]:
    projects = list(cluster.items(PROJECTS.path(cluster.namespace), **(named(only) if only else {})))
    if not projects:
        missing = f"There is no project {only + ' ' if only else ''}in {cluster.namespace}"
        yield Finding(
            FAIL if only else NOTE, missing, "Run `kubectl agent init` in a clone of the repository."
        )
    classes = {p["spec"].get("workspace", {}).get("storageClassName") for p in projects} or {None}
    yield from _if_allowed("Storage", lambda: _storage(cluster, classes))
    find = cache(cluster.find)  # Projects often share a Secret.

    def check(project: Json) -> list[Finding]:
        secrets = partial(_secrets, find, cluster.namespace, project)
        return [*_if_allowed(f"The Secrets of {project['metadata']['name']}", secrets), _readiness(project)]

    for findings in at_once(check, projects):
        yield from findings


def _storage(cluster: Cluster, wanted: set[str | None]) -> Iterator[Finding]:
    classes = [each["metadata"] for each in cluster.items(_STORAGE_CLASSES.path())]
    default = next(
        (c["name"] for c in classes if c.get("annotations", {}).get(_DEFAULT_CLASS) == "true"), None
    )
    names = [each["name"] for each in classes]
    for name in sorted(wanted, key=str):
        if (name or default) in names:
            yield Finding(OK, f"Workspaces use the storage class {name or default}")
        else:
            fault = f"There is no storage class {name}" if name else "There is no default storage class"
            remedy = f"Set the project's workspace.storageClassName to one of: {', '.join(names)}."
            yield Finding(FAIL, fault, remedy if names else "Install a volume provisioner.")


def _secrets(find: Callable[[str], Json | None], namespace: str, project: Json) -> Iterator[Finding]:
    for field in ("repository", "agent", "setup", "notify"):
        if not (name := project["spec"].get(field, {}).get("secretName")):
            continue
        secret = find(SECRETS.path(namespace, name))
        keys = {key for key, value in (secret or {}).get("data", {}).items() if value}
        needed = {"repository": "token", "notify": "urls"}.get(field)
        is_app = field == "repository" and {"appID", "installationID", "privateKey"} <= keys
        about = f"Secret {name}, the {field}.secretName of {project['metadata']['name']},"
        if not secret:
            create = f"kubectl -n {namespace} create secret generic {name}"
            yield Finding(
                FAIL, f"{about} does not exist", f"Run: {create} --from-file={needed or 'KEY'}=FILE"
            )
        elif not keys or (needed and needed not in keys and not is_app):
            fault = f"has no key `{needed}`" if needed else "is empty"
            yield Finding(FAIL, f"{about} {fault}", f"Add it: kubectl -n {namespace} edit secret {name}")
        else:
            yield Finding(OK, f"{about} has {', '.join(sorted(keys))}")


def _readiness(project: Json) -> Finding:
    """Only the operator can reach the forge as sessions do, so its word is taken."""
    name, conditions = project["metadata"]["name"], project.get("status", {}).get("conditions", ())
    ready = next((each for each in conditions if each["type"] == "Ready"), None)
    if not ready or not is_current(project):
        remedy = "If that lasts, check that it runs, and that the chart's watchNamespaces has this namespace."
        return Finding(FAIL, f"The operator has not checked project {name} yet", remedy)
    if ready["status"] == "True":
        return Finding(OK, f"Project {name} is ready: {project['spec']['repository']['url']}")
    return Finding(
        FAIL, f"Project {name} is not ready: {ready['reason']}", one_line(ready.get("message", ""))
    )
