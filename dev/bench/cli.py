"""Times the verbs and views that need no pod, on a bare control plane with few sessions and with many."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

from agentsession.cli.kube.cluster import CLAIMS, PROJECTS, SECRETS, SESSIONS, Cluster
from agentsession.cli.kube.parallel import map_parallel
from agentsession.cli.kube.proxy import KubectlProxy
from agentsession.domain import names
from agentsession.domain.resources.status import SessionStatus
from dev import services
from dev.bench import board
from dev.bench.report import ROUNDS, await_quiet
from dev.bench.terminal import Comparison, Terminal
from dev.kubectl import Kubectl, Manifest, secret
from dev.layout import API_PORT, MACHINE, ROOT
from dev.native.node import control_plane
from dev.process import say
from dev.project import session

_SHORT_ROUNDS = 9
# A small verb may take this many times as long as the nearest kubectl command.
_SMALL_VERB_TARGET = 2.5
_NOW = "2030-01-01T00:00:00Z"
_URL = f"{services.GITEA_URL_IN_CLUSTER}/acme/shop"
_PATCH = """patch ags s9 --type=merge -p '{"metadata":{"labels":{"%s":"round-%%d"}}}'"""
_CREATE = "create --dry-run=server -f"

_COMPLETION = Comparison("__complete agent show s", "s9", "__complete get ags s")
_AT_ANY_SIZE = (
    Comparison("agent show s0", "Next:", "describe ags s0"),
    Comparison("agent wait s0 --timeout 0", "s0   ", "get ags s0"),
    Comparison("agent send s0 Hello", "message queued", _PATCH % "send"),
    Comparison("agent run Task -p p0 --dry-run", "kind: AgentSession", f"{_CREATE} session.json"),
    Comparison("agent workspaces", "retained", "get pvc"),
    Comparison("agent cleanup --dry-run", "would be inspected", "get pvc"),
    Comparison("agent cleanup s0 --dry-run", "would be inspected", "get pvc s0"),
    Comparison("agent doctor", "Secret p0-git", "get agp,secrets"),
    Comparison("__complete agent run -p p", "p0", "__complete get agp p"),
)
# The order matters: each leaves s0 in the state that the next needs. Each round answers another session.
_WITH_FEW_SESSIONS = (
    Comparison("agent ls", "s9", "get ags", at_most=_SMALL_VERB_TARGET),
    Comparison("agent ls -o json", "s9", "get ags -o json"),
    Comparison("agent answer s%d allow", "allowed", _PATCH % "answer"),
    Comparison("agent suspend s0", "s0 suspended", _PATCH % "suspend"),
    Comparison("agent resume s0", "s0 resumed", _PATCH % "resume"),
    Comparison("agent kill s0", "s0 killed", _PATCH % "kill"),
    Comparison("agent restore s0", "s0 restored", _PATCH % "restore"),
    Comparison(
        f"agent init new%d --url {_URL} --git-secret g --agent-secret a", "created", f"{_CREATE} project.json"
    ),
)
_WITH_MANY_SESSIONS = (
    Comparison("agent ls", "s9", "get ags", at_most=1.5),
    Comparison("agent run Task -l team=shop --dry-run", "project: p0", f"{_CREATE} batch.json"),
)


def run(measure: Callable[[Kubectl, float], None], scale: float) -> None:
    # It takes the local cluster's port, so that the two never run at once. The volume controllers are off,
    # or they would spend CPU on the claims.
    with control_plane(MACHINE / "bench", API_PORT, ["--controllers=serviceaccount"]) as node:
        kubectl = Kubectl("fleet", node.kubeconfig)
        kubectl("create", f"--filename={ROOT / 'crds'}")
        kubectl("wait", "--for=condition=Established", "crd", "--all")
        kubectl("create", "namespace", kubectl.namespace)
        measure(kubectl, scale)


def few(kubectl: Kubectl, _: float) -> None:
    with _filled(kubectl, sessions=10, projects=1) as (terminal, cluster):
        terminal.compare([*_AT_ANY_SIZE, _COMPLETION], _SHORT_ROUNDS)
        terminal.compare(_WITH_FEW_SESSIONS, _SHORT_ROUNDS)
        board.measure(terminal, partial(_tour, cluster), "get ags", compared_view="its link")


def fleet(kubectl: Kubectl, scale: float) -> None:
    with _filled(kubectl, round(10_000 * scale), round(500 * scale)) as (terminal, cluster):
        terminal.compare([*_WITH_MANY_SESSIONS, *_AT_ANY_SIZE], ROUNDS)
        terminal.compare([_COMPLETION], rounds=1)  # kubectl's own completion is very slow at this size.
        board.measure(terminal, partial(_tour, cluster), "get ags", compared_view="its link")


def _tour(cluster: Cluster, visit: board.Visit) -> None:
    new, page = f"new-{token_hex(3)}", visit.page
    create = partial(cluster.create, SESSIONS.path(cluster.namespace), _session(new))
    visit.time("a new session's card", create, f".card[data-key$={new}]")
    visit.time("a filter", partial(page.locator("#filter").fill, "no-such-text"), ".lane .empty", "No match")
    visit.time("a session's page", partial(visit.go, f"#/{cluster.namespace}/s9"), "#facts section")


@contextmanager
def _filled(kubectl: Kubectl, sessions: int, projects: int) -> Iterator[tuple[Terminal, Cluster]]:
    """Creates sessions with a claim each, of which a tenth are released, and projects with two Secrets."""
    say(f"  {sessions:,} sessions and their claims, in a namespace with {projects:,} projects")
    proxy = KubectlProxy([f"--kubeconfig={kubectl.kubeconfig}"], str(kubectl.program))
    with TemporaryDirectory() as home, closing(proxy):
        cluster = Cluster(proxy, kubectl.namespace)
        list(map_parallel(partial(_add_project, cluster), range(projects)))
        list(map_parallel(partial(_add_session, cluster), range(sessions)))
        files = {
            "session": [_session("new")],
            "project": [_project("new")],
            "batch": [_session(f"new-{number}") for number in range(projects)],
        }
        for name, manifests in files.items():
            Path(home, f"{name}.json").write_text("\n".join(map(json.dumps, manifests)))
        terminal = Terminal(kubectl, Path(home))
        await_quiet()
        yield terminal, cluster


def _add_project(cluster: Cluster, number: int) -> None:
    cluster.create(PROJECTS.path(cluster.namespace), _project(f"p{number}"))
    for use in ("git", "agent"):
        cluster.create(SECRETS.path(cluster.namespace), secret(f"p{number}-{use}", {"token": "unused"}))


def _add_session(cluster: Cluster, number: int) -> None:
    made = cluster.create(SESSIONS.path(cluster.namespace), _session(name := f"s{number}"))
    cluster.patch(f"{SESSIONS.path_of(made)}/status", {"status": _status(name, asks=number < _SHORT_ROUNDS)})
    cluster.create(CLAIMS.path(cluster.namespace), _claim(name, released=number % 10 == 0))


def _project(name: str) -> Manifest:
    spec = {
        "repository": {"url": _URL, "secretName": f"{name}-git"},
        "agent": {"secretName": f"{name}-agent"},
    }
    metadata = {"name": name, "labels": {"team": "shop"}}
    return {"apiVersion": names.API_VERSION, "kind": "AgentProject", "metadata": metadata, "spec": spec}


def _session(name: str) -> Manifest:
    """Returns a session whose project does not exist, so that no operator would start a pod for it."""
    prompt = "Fix the rounding of totals, and cover refunds with a test. " * 4
    return session(name, {"project": "shop", "prompt": prompt})


def _status(name: str, asks: bool) -> Manifest:
    condition_types = ("Ready", "Reconciling", "Stalled", "Complete")
    request = {"id": "r1", "title": "Run the migration"} if asks else None
    status = {
        "observedGeneration": 1,
        "session": {"state": "idle", "reason": "turn_ended", "since": _NOW},
        "pr": {"state": "open", "reason": "review_pending", "number": 57, "headSha": "0" * 40, "since": _NOW}
        | {"url": "https://github.com/acme/shop/pull/57", "checks": [{"name": "ci", "state": "passed"}]},
        "runtime": {"state": "exited", "reason": "hibernated", "podName": name, "since": _NOW},
        "activity": {"state": "exited", "since": _NOW, "request": request},
        "workspace": {"claimName": name, "branch": f"agent/{name}"},
        "usage": {"turns": 3, "workingSeconds": 412, "costUSD": "0.84"},
        "result": {"summary": "Totals now round half to even, and a test covers refunds. " * 4},
        "conditions": [
            {"type": t, "status": "False", "reason": "TurnEnded", "lastTransitionTime": _NOW}
            for t in condition_types
        ],
    }
    return SessionStatus.model_validate(status).to_json()


def _claim(name: str, released: bool) -> Manifest:
    """Returns a claim without a storage class, so that it gets no volume for an operator to inspect."""
    labels = {names.MANAGED_BY: names.MANAGER, names.SESSION_LABEL: name}
    annotations = {names.RETENTION: json.dumps({"releasedAt": _NOW})} if released else {}
    return {
        "metadata": {"name": name, "labels": labels, "annotations": annotations},
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": "1Gi"}},
            "storageClassName": "",
        },
    }
