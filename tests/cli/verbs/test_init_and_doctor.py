"""Tests of `init` and `doctor`."""

import os
import subprocess

import pytest

from agentsession.cli.verbs.init import MODEL_KEYS
from agentsession.domain.resources.agent import AgentType
from agentsession.domain.resources.project import ProjectSpec
from tests.cli.samples import project


@pytest.fixture
def clone(agent):
    def make(url, **variables):
        subprocess.run(["git", "init", "-q"], check=True)
        subprocess.run(["git", "remote", "add", "origin", url], check=True)
        os.environ.update(variables)

    return make


def secrets(api):
    return {each["metadata"]["name"]: each.get("stringData") for each in api.all("secrets")}


@pytest.mark.parametrize("url", ["git@github.com:acme/My_Shop", "https://x:hunter2@GitHub.com/acme/My_Shop/"])
def test_init_creates_the_project_and_its_secrets_from_the_clone(api, agent, clone, url):
    clone(url, GH_TOKEN="forge-token\n", ANTHROPIC_API_KEY="model-key")
    ran = agent("init")
    spec = ProjectSpec.model_validate(api.get("my-shop", "agentprojects")["spec"])
    assert (spec.repository.url, spec.forge_type) == ("https://github.com/acme/My_Shop", "github")
    assert secrets(api) == {
        spec.repository.secret_name: {"token": "forge-token"},
        spec.agent.secret_name: {"ANTHROPIC_API_KEY": "model-key"},
    }
    assert "from $GH_TOKEN" in ran.out
    assert not any(secret in ran.out + ran.err for secret in ("forge-token", "model-key", "hunter2"))
    assert "kubectl edit agp my-shop" in agent("init").err


def test_init_creates_nothing_without_all_credentials_and_uses_githubs_token_only_on_github(
    api, agent, clone
):
    clone("https://forge.example/acme/shop.git", GITHUB_TOKEN="for-github")
    assert "Set GITEA_TOKEN" in agent("init", "--forge", "gitea").err
    assert "Set ANTHROPIC_API_KEY" in agent("init", "--token-file", "-", stdin=b"token").err
    assert "kind: AgentProject" in agent("init", "--dry-run").out
    assert api.changes == []


def test_init_never_overwrites_a_secret(api, agent, clone):
    clone("https://forge.example/acme/shop", GIT_TOKEN="new", AWS_REGION="eu-west-1")
    api.put(
        "secrets", {"metadata": {"namespace": "demo", "name": "shop-git"}, "stringData": {"token": "old"}}
    )
    assert "no pull requests" in agent("init", "--agent-env", "AWS_REGION").err
    assert secrets(api) == {"shop-git": {"token": "old"}, "shop-agent": {"AWS_REGION": "eu-west-1"}}


def test_init_needs_an_address_that_a_pod_can_reach(agent, clone):
    assert "--url" in agent("init").err
    clone("/srv/git/shop")
    assert "--url" in agent("init").err


def test_init_knows_the_key_of_every_agent():
    assert MODEL_KEYS.keys() == set(AgentType) - {AgentType.CUSTOM}


@pytest.fixture
def healthy(api):
    operator = {"namespace": "demo", "name": "operator", "labels": {"app.kubernetes.io/name": "agentsession"}}
    default = {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    api.put("deployments", {"metadata": operator, "status": {"readyReplicas": 1}})
    api.put("storageclasses", {"metadata": default})
    api.put("secrets", {"metadata": {"namespace": "demo", "name": "git"}, "data": {"token": "c2VjcmV0"}})
    api.put("agentprojects", project())


def test_doctor_passes_a_healthy_install_and_does_not_fail_on_what_it_may_not_see(api, agent, healthy):
    ran = agent("doctor")
    assert (ran.code, {row[0] for row in ran.rows}) == (0, {"ok"})
    assert "c2VjcmV0" not in ran.out
    api.forbidden |= {("get", "secrets"), ("list", "deployments"), ("create", "pods/exec")}
    ran = agent("doctor")
    assert (ran.code, ran.out.count("you lack permission")) == (0, 2)
    assert "--clusterrole agentsession-project-admin" in ran.out


@pytest.mark.parametrize(
    ("break_it", "remedy"),
    [
        (lambda api: api.fixed["/version"].update(gitVersion="v1.30.9-gke.1"), "1.31 or later"),
        (lambda api: api.fixed.pop("/apis/agentsession.dev/v1alpha1"), "helm install"),
        (
            lambda api: api.change("operator", {"status": {"readyReplicas": 0}}, "deployments"),
            "describe deployment",
        ),
        (lambda api: api.put("storageclasses", {"metadata": {"name": "standard"}}), "one of: standard"),
        (lambda api: api.remove("git", "secrets"), "create secret generic git --from-file=token="),
        (
            lambda api: api.change("git", {"data": {"token": None, "Token": "eA=="}}, "secrets"),
            "no key `token`",
        ),
        (lambda api: api.put("agentprojects", project(ready="False")), "Renew the token"),
        (lambda api: api.put("agentprojects", project() | {"status": {}}), "watchNamespaces"),
        (lambda api: api.forbidden.add(("watch", "agentsessions")), "agentsession-viewer"),
    ],
)
def test_doctor_says_how_to_fix_each_fault(api, agent, healthy, break_it, remedy):
    break_it(api)
    ran = agent("doctor")
    assert (ran.code, ran.out.count("FAIL")) == (1, 1)
    assert remedy in ran.out


def test_doctor_keeps_the_order_of_many_projects_and_reads_a_shared_secret_once(api, agent, healthy):
    names = [f"p{n:02}" for n in range(30)]
    api.put("agentprojects", *map(project, names))
    assert [row[2] for row in agent("doctor").rows if row[1] == "Project"] == [*names, "shop"]
    assert sum(path.endswith("/secrets/git") for _, path in api.requests) == 1
    assert [row[2] for row in agent("doctor", "-p", "p07").rows if row[1] == "Project"] == ["p07"]
