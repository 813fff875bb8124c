"""Starts the local cluster, or updates it. Each step is quick when it has nothing to do."""

import json
import os
import shlex
import shutil
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from dev import accounts, project, services
from dev.cluster import Cluster, choose
from dev.gitea import Repository
from dev.images import Image, local_dockerfile, local_image, product_images
from dev.kind import Kind
from dev.kubectl import Kubectl, Manifest, restricted_namespace
from dev.layout import CLUSTER, ENV_FILE, KUBECONFIG, MACHINE, OPERATOR, ROOT, TOOLS
from dev.process import DevError, locked, say, step

LOCK = MACHINE / "cluster.lock"
REAL_KEY = "AGENTSESSION_DEMO_ANTHROPIC_KEY"


def up(source: Path = ROOT) -> None:
    """Starts or updates the cluster, with the chart and the product's images from `source`.

    Gitea and the model always come from this checkout.
    """
    with locked(LOCK), ThreadPoolExecutor(max_workers=8) as pool:
        cluster = choose()
        if os.environ.get(REAL_KEY) and not isinstance(cluster, Kind):
            raise DevError(
                f"Pods on the native node have no route to a real model. Unset {REAL_KEY}, or use Docker."
            )
        cluster.prepare()
        started = pool.submit(_start, cluster) if not cluster.is_running() else None

        def build_and_load(image: Image, dockerfile: Path) -> Future[None]:
            # Builds run one at a time, to reuse each other's layers. Each image loads during the next build.
            if started or not _loaded_marker(image).exists():
                with step(f"Building the {image.target} image"):
                    cluster.build(image, dockerfile)
            return pool.submit(_load, cluster, image, started)

        forge_image = local_image("services")
        forge = pool.submit(_deploy_services, forge_image, build_and_load(forge_image, local_dockerfile()))
        operator, agent = product_images(source)
        for loaded in [build_and_load(image, source / "Dockerfile") for image in (operator, agent)]:
            loaded.result()
        users = forge.result()
        _write_env(users)
        with step("Installing the operator"):
            _install_operator(source / "Chart", chart_values(operator, agent))
            _create_demo(users)
            _await_operator()
    say("The cluster is up. Use it with: . .dev/env")


def down() -> None:
    with locked(LOCK), step("Removing the cluster"):
        choose().remove()
        KUBECONFIG.unlink(missing_ok=True)
        ENV_FILE.unlink(missing_ok=True)


def _start(cluster: Cluster) -> None:
    with step("Starting the cluster"):
        cluster.remove()
        cluster.create()


def _loaded_marker(image: Image) -> Path:
    return CLUSTER / f"loaded-{image.target}-{image.tag}"


def _load(cluster: Cluster, image: Image, started: Future[None] | None) -> None:
    if started:
        started.result()
    if not _loaded_marker(image).exists():
        with step(f"Loading the {image.target} image"):
            cluster.load(image)
        _loaded_marker(image).touch()


def _deploy_services(image: Image, loaded: Future[None]) -> accounts.Accounts:
    loaded.result()
    # Replace it atomically, since others may be using the cluster meanwhile.
    Path(shutil.copy(CLUSTER / "kubeconfig", KUBECONFIG.with_suffix(".new"))).replace(KUBECONFIG)
    with step("Starting Gitea and the scripted model"):
        services.deploy(image)
        return accounts.ensure()


def _write_env(users: accounts.Accounts) -> None:
    values = {
        "KUBECONFIG": str(KUBECONFIG),
        "GITEA_URL": services.GITEA_URL,
        "GITEA_TOKEN": users.reviewer_token,
        "GITEA_PASSWORD": users.reviewer_password,
        "MODEL_URL": services.MODEL_URL,
    }
    lines = [f"export {name}={shlex.quote(value)}\n" for name, value in values.items()]
    programs = shlex.quote(f"{ROOT / '.venv' / 'bin'}:{TOOLS}")
    ENV_FILE.touch(0o600)
    ENV_FILE.write_text("".join(lines) + f'export PATH={programs}:"$PATH"\n')


def chart_values(operator: Image, agent: Image) -> Manifest:
    return {
        "replicas": 1,
        "image": {"repository": operator.repository, "tag": operator.tag},
        "agentImage": {"repository": agent.repository, "tag": agent.tag},
    }


def _install_operator(chart: Path, values: Manifest) -> None:
    kubectl = Kubectl(OPERATOR)
    kubectl.apply(restricted_namespace(OPERATOR))
    # An interrupted run leaves its release pending, and Helm would refuse to touch it.
    kubectl("delete", "secrets", "--selector=owner=helm,status in (pending-install,pending-upgrade)")
    # Force it, to take back the fields that `kubectl scale` and the like have changed.
    flags = ["--install", "--force-conflicts", "--take-ownership", "--history-max=3", "--values=-"]
    kubectl.helm("upgrade", OPERATOR, chart, *flags, stdin=json.dumps(values))
    kubectl(
        "wait",
        "--for=condition=Established",
        "crd/agentprojects.agentsession.dev",
        "crd/agentsessions.agentsession.dev",
    )


def _await_operator() -> None:
    kubectl = Kubectl(OPERATOR)
    try:
        kubectl(
            "rollout",
            "status",
            f"deployment/{OPERATOR}",
            f"--timeout={os.environ.get('ROLLOUT_TIMEOUT', '2m')}",
        )
    except DevError as error:
        log = kubectl("logs", f"--selector=app.kubernetes.io/name={OPERATOR}", "--tail=30", "--ignore-errors")
        raise DevError(f"The operator did not become ready.\n{kubectl('get', 'pods')}\n{log}") from error


def _create_demo(users: accounts.Accounts) -> None:
    repository = Repository(users.reviewer, accounts.ORGANISATION, "app")
    if repository.exists() and not repository.head("main"):  # An interrupted run left it empty.
        repository.call("DELETE", "")
    if not repository.exists():
        project.create_repository(users, repository.name)
    if not repository.call("GET", "/hooks"):
        repository.add_webhook(project.webhook_url("demo", "demo"), users.webhook_secret)
    key = os.environ.get(REAL_KEY, "").strip()
    model = {"ANTHROPIC_API_KEY": key} if key else project.scripted_model("scripted")
    Kubectl("demo").apply(*project.surroundings("demo", users, model), project.project("demo", repository))
