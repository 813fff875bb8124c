"""Checks the install, your permissions, storage, Secrets and the forge, and says how to fix each fault.

It exits with 1 if a check fails. A check that you lack permission for is marked `?`, and does not fail.
"""

import re
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from agentsession.cli.errors import HttpStatusError
from agentsession.cli.kube.cluster import PROJECTS, SECRETS, SESSIONS, Cluster, ResourceType
from agentsession.cli.kube.parallel import map_parallel, try_each
from agentsession.cli.kube.watching import by_name
from agentsession.cli.options import VerbParser, project_name
from agentsession.cli.render.terminal import DIM, GREEN, RED, YELLOW, one_line, say
from agentsession.domain.names import API_VERSION, GROUP
from agentsession.domain.read_model.view import Json, is_current

_OLDEST_KUBERNETES = (1, 31)
_DEPLOYMENTS = ResourceType("/apis/apps/v1", "deployments")
_STORAGE_CLASSES = ResourceType("/apis/storage.k8s.io/v1", "storageclasses")
_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
_INSTALL = "Install the chart: helm install agentsession ./Chart -n agentsession --create-namespace"
# Each row has one of the chart's roles, the verbs that it allows, and the permissions that those need.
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


class Diagnosis(NamedTuple):
    """The result of one check."""

    mark: tuple[str, str]
    text: str
    remedy: str = ""


def configure(parser: VerbParser) -> None:
    parser.add_argument(
        "-p", "--project", type=project_name, help="by default, every project in the namespace"
    )


def run(cluster: Cluster, options: Namespace) -> int:
    failed = False
    for diagnosis in _diagnose(cluster, options.project):
        failed |= diagnosis.mark == FAIL
        say(diagnosis.mark, f"  {one_line(diagnosis.text)}")
        if diagnosis.remedy:
            say(f"      {diagnosis.remedy}")
    return int(failed)


def _diagnose(cluster: Cluster, only: str | None) -> Iterator[Diagnosis]:
    version = cluster.get("/version")["gitVersion"]
    if tuple(map(int, re.findall(r"\d+", version)[:2])) >= _OLDEST_KUBERNETES:
        yield Diagnosis(OK, f"Kubernetes {version}")
    else:
        yield Diagnosis(
            FAIL,
            f"Kubernetes {version} is too old",
            "Upgrade the cluster to {}.{} or later.".format(*_OLDEST_KUBERNETES),
        )
    if not cluster.find(SESSIONS.root):
        yield Diagnosis(FAIL, f"The cluster does not serve {API_VERSION}", _INSTALL)
        return
    yield Diagnosis(OK, f"The cluster serves {API_VERSION}")
    yield from _if_allowed("The operator", lambda: _check_operator(cluster))
    yield from _check_permissions(cluster)
    yield from _if_allowed("The projects", lambda: _check_projects(cluster, only))


def _if_allowed(what: str, check: Callable[[], Iterator[Diagnosis]]) -> Iterator[Diagnosis]:
    try:
        yield from check()
    except HttpStatusError as error:
        if error.status != 403:
            raise
        yield Diagnosis(UNKNOWN, f"{what}: not checked, because you lack permission")


def _check_operator(cluster: Cluster) -> Iterator[Diagnosis]:
    found = list(cluster.items(_DEPLOYMENTS.path(), labelSelector="app.kubernetes.io/name=agentsession"))
    if not found:
        yield Diagnosis(FAIL, "No operator is deployed", _INSTALL)
    for deployment in found:
        namespace, name = deployment["metadata"]["namespace"], deployment["metadata"]["name"]
        if deployment["status"].get("readyReplicas"):
            yield Diagnosis(OK, f"The operator runs as {namespace}/{name}")
        else:
            remedy = f"See `kubectl -n {namespace} describe deployment {name}` and its pods' logs."
            yield Diagnosis(FAIL, f"The operator {namespace}/{name} has no ready pod", remedy)


def _check_permissions(cluster: Cluster) -> Iterator[Diagnosis]:
    namespace = cluster.namespace

    def may(need: str) -> bool:
        verb, kind = need.split()
        return cluster.can_i(verb, kind, namespace, GROUP * kind.startswith("agent"))

    asked = [need for _, _, *needs in _ROLES for need in needs]
    allowed = dict(zip(asked, map_parallel(may, asked), strict=True))
    for role, verbs, *needs in _ROLES:
        lacking = [need for need in needs if not allowed[need]]
        if not lacking:
            yield Diagnosis(OK, f"In {namespace} you may use {verbs}")
            continue
        grant = f"kubectl -n {namespace} create rolebinding NAME --clusterrole agentsession-{role} --user YOU"
        mark = FAIL if role == "viewer" else NOTE
        yield Diagnosis(
            mark,
            f"In {namespace} you may not {lacking[0]}, so some of {verbs} will fail",
            f"An admin can run: {grant}",
        )


def _check_projects(cluster: Cluster, only: str | None) -> Iterator[Diagnosis]:
    projects = list(cluster.items(PROJECTS.path(cluster.namespace), **(by_name(only) if only else {})))
    if not projects:
        missing = f"There is no project {only + ' ' if only else ''}in {cluster.namespace}"
        yield Diagnosis(
            FAIL if only else NOTE, missing, "Run `kubectl agent init` in a clone of the repository."
        )
    classes = {p["spec"].get("workspace", {}).get("storageClassName") for p in projects} or {None}
    yield from _if_allowed("Storage", lambda: _check_storage(cluster, classes))
    # Projects often share a Secret, so each is read once.
    names = list({name for project in projects for name in _secret_names(project).values()})
    secrets = dict(
        try_each(lambda name: cluster.find(SECRETS.path(cluster.namespace, name)), names, HttpStatusError)
    )
    for project in projects:
        check = partial(_check_secrets, secrets, cluster.namespace, project)
        yield from _if_allowed(f"The Secrets of {project['metadata']['name']}", check)
        yield _check_readiness(project)


def _check_storage(cluster: Cluster, wanted: set[str | None]) -> Iterator[Diagnosis]:
    classes = [each["metadata"] for each in cluster.items(_STORAGE_CLASSES.path())]
    default = next(
        (c["name"] for c in classes if c.get("annotations", {}).get(_DEFAULT_CLASS) == "true"), None
    )
    names = [each["name"] for each in classes]
    for name in sorted(wanted, key=str):
        if (name or default) in names:
            yield Diagnosis(OK, f"Workspaces use the storage class {name or default}")
        else:
            fault = f"There is no storage class {name}" if name else "There is no default storage class"
            remedy = f"Set the project's workspace.storageClassName to one of: {', '.join(names)}."
            yield Diagnosis(FAIL, fault, remedy if names else "Install a volume provisioner.")


def _secret_names(project: Json) -> dict[str, str]:
    """Returns the name of the Secret in each part of the project's spec that has one."""
    fields = ("repository", "agent", "setup", "notify")
    return {field: name for field in fields if (name := project["spec"].get(field, {}).get("secretName"))}


def _check_secrets(
    secrets: dict[str, Json | HttpStatusError | None], namespace: str, project: Json
) -> Iterator[Diagnosis]:
    for field, name in _secret_names(project).items():
        if isinstance(secret := secrets[name], HttpStatusError):
            raise secret
        keys = {key for key, value in (secret or {}).get("data", {}).items() if value}
        needed = {"repository": "token", "notify": "urls"}.get(field)
        is_app = field == "repository" and {"appID", "installationID", "privateKey"} <= keys
        about = f"Secret {name}, the {field}.secretName of {project['metadata']['name']},"
        if not secret:
            create = f"kubectl -n {namespace} create secret generic {name}"
            yield Diagnosis(
                FAIL, f"{about} does not exist", f"Run: {create} --from-file={needed or 'KEY'}=FILE"
            )
        elif not keys or (needed and needed not in keys and not is_app):
            fault = f"has no key `{needed}`" if needed else "is empty"
            yield Diagnosis(FAIL, f"{about} {fault}", f"Add it: kubectl -n {namespace} edit secret {name}")
        else:
            yield Diagnosis(OK, f"{about} has {', '.join(sorted(keys))}")


def _check_readiness(project: Json) -> Diagnosis:
    """Reports the project's Ready condition, since only the operator reaches the forge as sessions do."""
    name, conditions = project["metadata"]["name"], project.get("status", {}).get("conditions", ())
    ready = next((each for each in conditions if each["type"] == "Ready"), None)
    if not ready or not is_current(project):
        remedy = "Check that the operator runs, and that the chart's watchNamespaces has this namespace."
        return Diagnosis(FAIL, f"The operator has not checked project {name} yet", remedy)
    if ready["status"] == "True":
        return Diagnosis(OK, f"Project {name} is ready: {project['spec']['repository']['url']}")
    return Diagnosis(
        FAIL, f"Project {name} is not ready: {ready['reason']}", one_line(ready.get("message", ""))
    )
