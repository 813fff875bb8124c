"""Gives each test a namespace, a repository and a project of its own, so that tests run in parallel."""

import re
import secrets

import pytest

from dev import accounts as gitea_accounts
from dev import project as manifests
from dev.cluster import choose
from dev.kubectl import Kubectl
from dev.native.volumes import local_volume
from tests.cluster.harness import report
from tests.cluster.harness.operator import Operator
from tests.cluster.harness.sessions import Project, model_key

NAMESPACE = pytest.StashKey[Kubectl]()


def pytest_configure(config):
    config.addinivalue_line("markers", "exclusive: disturbs the operator, so it runs alone, after the others")


def pytest_runtest_setup(item):
    if item.get_closest_marker("exclusive") and hasattr(item.config, "workerinput"):
        pytest.fail("This test must run alone. Leave out -n, or add -m 'not exclusive'.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    result = yield
    if result.failed and result.when != "teardown" and NAMESPACE in item.stash:
        result.sections.extend(report.sections(item.stash[NAMESPACE]))
    return result


@pytest.fixture(scope="session")
def accounts():
    return gitea_accounts.load()


@pytest.fixture(scope="session")
def cluster():
    """The local cluster. `cluster.on_node(*command)` runs a command as root on its node."""
    return choose()


@pytest.fixture
def kubectl(request, accounts):
    """A kubectl bound to a new restricted namespace, which has the Secrets `git` and `model`."""
    words = re.sub("[^a-z0-9]+", "-", request.node.name.lower())[:32].strip("-")
    kubectl = Kubectl(f"{words}-{secrets.token_hex(4)}")
    model = manifests.scripted_model(key=model_key(kubectl))
    kubectl.apply(*manifests.surroundings(kubectl.namespace, accounts, model))
    request.node.stash[NAMESPACE] = kubectl
    yield kubectl
    kubectl("delete", "namespace", kubectl.namespace, "--wait=false")


@pytest.fixture
def new_project(kubectl, accounts):
    """Makes a project with its own repository. Keywords are merged into its spec; None removes a field."""

    def create(name="app", *, files=None, webhook=True, apply=True, **spec):
        repository = manifests.create_repository(accounts, f"{kubectl.namespace}-{name}", files)
        if webhook:
            repository.add_webhook(manifests.webhook_url(kubectl.namespace, name), accounts.webhook_secret)
        project = Project(kubectl, name, repository, spec)
        if apply:
            project.apply()
        return project

    return create


@pytest.fixture
def project(new_project):
    return new_project()


@pytest.fixture
def operator(request):
    """The installed operator. After an exclusive test, it is scaled back to one replica."""
    operator = Operator()
    yield operator
    if request.node.get_closest_marker("exclusive"):
        operator.scale(1)


@pytest.fixture
def small_volume(kubectl, cluster):
    """Makes a volume that is small enough to fill, and returns the `workspace` settings that claim it."""
    names = []

    def create(mebibytes):
        name = f"{kubectl.namespace}-{len(names)}"
        path, size = f"/run/{name}", f"{mebibytes}Mi"
        cluster.on_node(
            "mount", "--types=tmpfs", f"--options=X-mount.mkdir,mode=0777,size={mebibytes}m", "tmpfs", path
        )
        names.append(name)
        kubectl.apply(local_volume(name, path, size, storage_class=name))
        return {"size": size, "storageClassName": name}

    yield create
    for name in names:
        kubectl("delete", "persistentvolume", name, "--wait=false")
        cluster.on_node("umount", "--lazy", f"/run/{name}")
