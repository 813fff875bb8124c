"""What the chart's roles allow, and that one tenant's bad input harms no other."""

import json

import pytest
from kubernetes.aio import config

from agentsession.adapters.kubernetes.api import Api, ApiError
from agentsession.adapters.kubernetes.store import KubernetesStore
from agentsession.domain.limits import MAX_MESSAGE, MAX_MESSAGES, MAX_PROMPT
from agentsession.domain.names import Key
from agentsession.domain.resources.project import AgentProject
from dev import project as manifests
from dev.layout import KUBECONFIG
from dev.process import DevError, wait_until
from tests.chart.rendering import of_kind, render
from tests.cluster.harness.metrics import scrape_leader
from tests.cluster.harness.objects import Object

ROLES = ("viewer", "session-author", "project-admin")
# Each action, with the least privileged role that may do it, or None if no role may.
ACTIONS = {
    ("list", "agentsessions", ""): "viewer",
    ("get", "pods", "log"): "viewer",
    ("create", "agentsessions", ""): "session-author",
    ("patch", "agentprojects", ""): "project-admin",
    ("create", "pods", "exec"): "project-admin",
    ("delete", "persistentvolumeclaims", ""): "project-admin",
    ("patch", "agentsessions", "status"): None,
    ("get", "secrets", ""): None,
    ("create", "pods", ""): None,
}


def access_review(user, namespace, verb, resource, subresource):
    group = "agentsession.dev" if resource.startswith("agent") else ""
    what = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
    spec = {"user": user, "resourceAttributes": what | {"namespace": namespace}}
    return {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec}


def test_each_user_role_allows_its_own_actions_and_those_of_the_lesser_roles(kubectl):
    def allowed():
        asked = [(role, act) for role in ROLES for act in ACTIONS]
        reviews = "\n".join(json.dumps(access_review(role, kubectl.namespace, *act)) for role, act in asked)
        answers = kubectl("create", "--validate=false", "-f-", "-ojsonpath={.status.allowed} ", stdin=reviews)
        found = {each for each, answer in zip(asked, answers.split(), strict=True) if answer == "true"}
        return found if {role for role, _ in found} == set(ROLES) else None

    for role in ROLES:
        kubectl("create", "rolebinding", role, f"--clusterrole=agentsession-{role}", f"--user={role}")

    assert wait_until(allowed, "the bindings to take effect") == {
        (role, act) for act, least in ACTIONS.items() if least for role in ROLES[ROLES.index(least) :]
    }


@pytest.mark.parametrize("enabled", [False, True])
async def test_an_apps_token_can_be_shared_only_if_the_chart_allows_it(kubectl, enabled):
    namespace, url = kubectl.namespace, "https://git.invalid/acme/shop"
    rendered = render(namespace=namespace, watchNamespaces=[namespace], githubApps={"enabled": enabled})
    grants = of_kind(rendered, "ServiceAccount", "Role", "RoleBinding")
    spec = {"repository": {"url": url, "secretName": "git"}, "agent": {}}
    kubectl.apply(
        *(each for each in grants if not each["metadata"]["name"].endswith("-own")),
        manifests.session("shop", spec) | {"kind": "AgentProject"},
    )
    project = AgentProject.model_validate(kubectl.get("agentproject", "shop"))
    async with await config.new_client_from_config(str(KUBECONFIG)) as client:
        store = KubernetesStore(_AsServiceAccount(client, namespace))
        if not enabled:
            with pytest.raises(ApiError, match=r'cannot patch resource "secrets"'):
                await store.share_token(project, "first")
            return
        wait_until(lambda: may_patch_secrets(kubectl), "the binding to take effect")
        name = await store.share_token(project, "first")
        assert await store.share_token(project, "second") == name
        assert await store.secret(Key(namespace, name)) == {"token": "second"}
    assert kubectl.get("secret", name)["metadata"]["ownerReferences"][0]["uid"] == project.metadata.uid


def account(namespace):
    return f"system:serviceaccount:{namespace}:agentsession"


def may_patch_secrets(kubectl):
    asked = access_review(account(kubectl.namespace), kubectl.namespace, "patch", "secrets", "")
    return (
        kubectl("create", "--validate=false", "-f-", "-ojsonpath={.status.allowed}", stdin=json.dumps(asked))
        == "true"
    )


class _AsServiceAccount(Api):
    def __init__(self, client, namespace):
        super().__init__(client)
        self._user = account(namespace)

    async def authorization(self):
        return await super().authorization() | {"Impersonate-User": self._user}


def test_an_unreadable_session_tells_its_owner_and_harms_no_other(kubectl, operator):
    def start(name):
        kubectl.apply(manifests.session(name, {"project": "absent", "prompt": "Wait."}))
        session = Object(kubectl, "AgentSession", name)
        session.wait_for_condition("Reconciling", message="absent does not exist")
        return session

    broken, later = start("broken"), json.dumps({"status": {"version": 99}})
    kubectl("patch", "agentsession", "broken", "--subresource=status", "--type=merge", f"--patch={later}")
    start("sound")

    event = broken.wait_for_event("Unreadable")
    assert event["type"] == "Warning" and "A later version of the operator" in event["message"]
    assert broken.status["version"] == 99
    assert scrape_leader()("agentsession_unreadable_objects", namespace=kubectl.namespace) == 1
    lines = [json.loads(line.partition("] ")[2]) for line in operator.logs().splitlines()]
    named = {(line.get("namespace"), line.get("session"), line["level"]) for line in lines}
    assert (kubectl.namespace, "broken", "error") in named


def messages(count, size):
    return [{"id": f"m{number}", "text": "x" * size} for number in range(count)]


def test_a_session_at_every_limit_gets_its_status_and_one_past_a_limit_is_refused(kubectl):
    def create(name, *size):
        spec = {"project": "absent", "prompt": "x" * MAX_PROMPT, "messages": messages(*size)}
        kubectl.apply(manifests.session(name, spec))

    create("largest", MAX_MESSAGES, MAX_MESSAGE)
    Object(kubectl, "AgentSession", "largest").wait_for_condition("Reconciling")
    with pytest.raises(DevError, match=r"spec\.messages: Too many"):
        create("many", MAX_MESSAGES + 1, 1)
    with pytest.raises(DevError, match=r"spec\.messages\[0\]\.text: Too long"):
        create("long", 1, MAX_MESSAGE + 1)
