"""Builds the manifests that `run` creates: it chooses their projects, names and labels."""

import re
from argparse import Namespace

from agentsession.cli.errors import CliError, HttpStatusError
from agentsession.cli.kube.cluster import PROJECTS, Cluster
from agentsession.cli.kube.parallel import map_parallel
from agentsession.cli.naming import LONGEST_NAME, nonce, slug
from agentsession.cli.render.terminal import warn
from agentsession.cli.verbs import _clone
from agentsession.domain.names import API_VERSION, GROUP
from agentsession.domain.read_model.view import Json
from agentsession.domain.text import digest

BATCH_LABEL = f"{GROUP}/batch"
_LABEL = re.compile(r"\s*([\w./-]+)\s*==?\s*([\w.-]*)\s*")


def _parse_labels(text: str, option: str) -> dict[str, str]:
    terms = [_LABEL.fullmatch(term) for term in text.split(",")]
    if not all(terms):
        raise CliError(f"{option} takes KEY=VALUE, or several with commas between, not {text!r}.")
    return {term[1]: term[2] for term in terms if term}


def choose_projects(cluster: Cluster, options: Namespace) -> list[str]:
    """Returns the projects that the options name or select, else the only one, else the clone's."""
    if options.project and options.selector:
        raise CliError("Choose the projects either with --project or with -l, not both.")
    try:
        found = _candidates(cluster, options)
    except HttpStatusError as error:
        if error.status == 403 and options.project:  # A job may lack permission to read projects.
            return list(dict.fromkeys(options.project))
        raise
    known = {project["metadata"]["name"]: project for project in found}
    where = f"namespace {cluster.namespace}"
    if not known:
        matching = f" matches {options.selector}" if options.selector else ""
        raise CliError(
            f"No project in {where}{matching}. Run `kubectl agent init`, or use another namespace with -n."
        )
    names = options.project or (
        list(known) if options.selector or len(known) == 1 else _project_of_clone(known)
    )
    if missing := [name for name in names if name not in known]:
        raise CliError(f"There is no project {missing[0]} in {where}. It has: {_first_names(known)}.")
    if not names:
        raise CliError(f"Choose a project with --project. In {where} there are: {_first_names(known)}.")
    for name in names:
        for condition in known[name].get("status", {}).get("conditions", ()):
            if condition["type"] == "Ready" and condition["status"] == "False":
                warn(f"Project {name} is not ready, so the session may wait: {condition.get('message')}")
    return list(dict.fromkeys(names))


def _candidates(cluster: Cluster, options: Namespace) -> list[Json]:
    """Returns the named projects if they all exist, and otherwise every project to choose from."""
    named = list(
        map_parallel(cluster.find, (PROJECTS.path(cluster.namespace, name) for name in options.project))
    )
    if named and all(named):
        return list(filter(None, named))
    return list(cluster.items(PROJECTS.path(cluster.namespace), labelSelector=options.selector))


def build_sessions(options: Namespace, namespace: str, project_names: list[str], prompt: str) -> list[Json]:
    issue = options.issue and options.issue.strip()
    if issue and issue.removeprefix("#").isdecimal():
        issue = int(issue.removeprefix("#"))
    spec = {
        "prompt": prompt,
        "issue": issue,
        "branch": options.branch,
        "baseBranch": options.base_branch,
        "doneWhen": options.done_when,
        "allowEmpty": options.allow_empty,
        "requestedBy": options.requested_by,
        "dependsOn": list(dict.fromkeys(options.depends_on)),
        "ttlAfterEnd": options.ttl,
    }
    spec = {
        field: value for field, value in spec.items() if value not in (None, "", []) and value is not False
    }
    several = len(project_names) > 1 or options.selector
    words = slug(prompt, 20 if several else 32) or slug(f"issue {issue}" if issue else "task", 20)
    name = options.name or f"{words}-{nonce(5)}"
    labels = {BATCH_LABEL: name} if several else {}
    for text in options.label:
        labels |= _parse_labels(text, "--label")
    if options.skip_if_active is not None:
        labels |= _parse_labels(options.skip_if_active, "--skip-if-active")
    return [
        {
            "apiVersion": API_VERSION,
            "kind": "AgentSession",
            "metadata": {
                "name": _batch_member_name(name, project) if several else name,
                "namespace": namespace,
            }
            | ({"labels": labels} if labels else {}),
            "spec": {"project": project, **spec},
        }
        for project in project_names
    ]


def _batch_member_name(name: str, project: str) -> str:
    """Returns NAME-PROJECT. If that is too long, a hash replaces its end."""
    whole = f"{name}-{project}"
    return (
        whole
        if len(whole) <= LONGEST_NAME
        else f"{whole[: LONGEST_NAME - 7].rstrip('-.')}-{digest(whole, length=6)}"
    )


def _project_of_clone(known: dict[str, Json]) -> list[str]:
    """Returns the project with the current clone's repository, if exactly one has it."""
    here = _clone.origin()
    addresses = {
        name: _clone.parse_hosted(project["spec"]["repository"]["url"]) for name, project in known.items()
    }
    same = [
        name for name, address in addresses.items() if here and address and address.identity == here.identity
    ]
    return same if len(same) == 1 else []


def _first_names(known: dict[str, Json]) -> str:
    return ", ".join(list(known)[:10]) + (", ..." if len(known) > 10 else "")
