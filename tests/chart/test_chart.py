import json
import re
import tomllib

import pytest
import yaml

from dev.generate import CHART
from dev.layout import ROOT
from dev.process import DevError
from tests.chart.rendering import environment, of_kind, pod, render


def allowed(role):
    return {
        (resource, verb) for rule in role["rules"] for resource in rule["resources"] for verb in rule["verbs"]
    }


def operator_rights(manifests):
    """Returns each right that the operator has, as (namespace or None, resource, verb)."""
    roles = {
        (role["kind"], role["metadata"].get("namespace"), role["metadata"]["name"]): role
        for role in of_kind(manifests, "Role", "ClusterRole")
    }
    rights = set()
    for binding in of_kind(manifests, "RoleBinding", "ClusterRoleBinding"):
        assert binding["subjects"] == [{"kind": "ServiceAccount", "name": "agentsession", "namespace": "ops"}]
        namespace, reference = binding["metadata"].get("namespace"), binding["roleRef"]
        rights |= {
            (namespace, *right) for right in allowed(roles[reference["kind"], namespace, reference["name"]])
        }
    return rights


def test_the_operator_only_gets_secrets_by_name_and_writes_only_its_own():
    rights = operator_rights(render())
    assert {(namespace, verb) for namespace, resource, verb in rights if resource == "secrets"} == {
        (None, "get"),
        ("ops", "get"),
        ("ops", "create"),
    }
    assert {namespace for namespace, resource, _ in rights if resource == "leases"} == {"ops"}
    assert not {"*", "pods/exec", "namespaces"} & {word for right in rights for word in right}


def test_the_operator_can_read_watch_and_update_no_lease_but_its_own():
    rules = [rule for role in of_kind(render(), "Role") for rule in role["rules"]]
    assert [
        (rule["verbs"], rule.get("resourceNames")) for rule in rules if "leases" in rule["resources"]
    ] == [
        (["create"], None),
        (["get", "list", "watch", "update"], ["agentsession"]),
    ]


def test_github_apps_add_only_the_writing_of_secrets():
    added = operator_rights(render(githubApps={"enabled": True})) - operator_rights(render())
    assert added == {(None, "secrets", "create"), (None, "secrets", "patch")}


def test_the_operator_changes_no_pod_and_no_network_policy_but_its_own():
    [role] = of_kind(render(userRoles={"create": False}), "ClusterRole")
    assert not {("pods", "patch"), ("pods", "update")} & allowed(role)
    [rule] = [rule for rule in role["rules"] if "networkpolicies" in rule["resources"]]
    assert rule["resourceNames"] == ["agentsession"]


def test_a_drain_takes_one_replica_at_a_time_and_is_not_blocked_by_a_single_replica():
    manifests = render()
    [budget], [deployment] = (of_kind(manifests, kind) for kind in ("PodDisruptionBudget", "Deployment"))
    assert (budget["spec"]["maxUnavailable"], deployment["spec"]["replicas"]) == (1, 2)
    assert budget["spec"]["selector"] == deployment["spec"]["selector"]
    assert of_kind(render(replicas=1), "PodDisruptionBudget") == []


def test_a_list_of_namespaces_gives_the_same_rights_there_and_none_cluster_wide():
    everywhere = {right[1:] for right in operator_rights(render()) if right[0] is None}
    manifests = render(watchNamespaces=["shop", "2024"], userRoles={"create": False})
    assert of_kind(manifests, "ClusterRole", "ClusterRoleBinding") == []
    for namespace in ("shop", "2024"):
        assert {right[1:] for right in operator_rights(manifests) if right[0] == namespace} == everywhere
    assert json.loads(environment(manifests)["AGENTSESSION_WATCH_NAMESPACES"]) == ["shop", "2024"]


def test_each_user_role_adds_to_the_one_before():
    roles = {role["metadata"]["name"]: allowed(role) for role in of_kind(render(), "ClusterRole")}
    viewer, author, admin = (
        roles[f"agentsession-{name}"] for name in ("viewer", "session-author", "project-admin")
    )
    assert viewer < author < admin
    assert {verb for _, verb in viewer} == {"get", "list", "watch"}
    assert {resource for resource, _ in author - viewer} == {"agentsessions"}
    assert {resource for resource, _ in admin - author} == {
        "agentprojects",
        "pods/exec",
        "persistentvolumeclaims",
    }


def test_two_releases_share_no_object():
    first, second = (
        {(manifest["kind"], manifest["metadata"]["name"]) for manifest in render(release)} for release in "ab"
    )
    assert not first & second


def test_an_uninstall_keeps_the_crds():
    crds = of_kind(render(crds={"install": True}), "CustomResourceDefinition")
    assert [crd["metadata"]["annotations"] for crd in crds] == [{"helm.sh/resource-policy": "keep"}] * 2
    assert [crd["spec"] for crd in crds] == [
        yaml.safe_load(path.read_text())["spec"] for path in sorted(ROOT.glob("crds/*.yaml"))
    ]
    assert of_kind(render(), "CustomResourceDefinition") == []


def test_network_and_placement_values_reach_the_pod_as_written():
    bundle = "-----BEGIN CERTIFICATE-----\nabc\n-----END CERTIFICATE-----\n"
    proxy = {"httpsProxy": "http://user:$(pass)@proxy:3128"}
    manifests = render(caBundle=bundle, proxy=proxy, imagePullSecrets=["pull"], nodeSelector={"pool": "ops"})
    env = environment(manifests)
    assert env["AGENTSESSION_CA_BUNDLE"] == bundle
    assert env["HTTPS_PROXY"] == "http://user:$$(pass)@proxy:3128"  # Kubernetes reads $$ as $.
    assert "HTTP_PROXY" not in env
    assert json.loads(env["AGENTSESSION_IMAGE_PULL_SECRETS"]) == ["pull"]
    assert pod(manifests)["imagePullSecrets"] == [{"name": "pull"}]
    assert pod(manifests)["nodeSelector"] == {"pool": "ops"}


@pytest.mark.parametrize("values", [{"replica": 3}, {"watchNamespaces": "shop"}, {"caBundle": "ca.pem"}])
def test_a_wrong_value_is_refused_by_name(values):
    with pytest.raises(DevError, match=rf"(?s)specifications.*{next(iter(values))}"):
        render(**values)


def test_the_default_images_are_the_projects_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    manifests = render()
    assert pod(manifests)["containers"][0]["image"].endswith(f":{version}")
    assert environment(manifests)["AGENTSESSION_AGENT_IMAGE"].endswith(f":{version}")


def test_each_value_is_in_the_schema_and_in_the_manual():
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    schema = json.loads((CHART / "values.schema.json").read_text())
    manual = (ROOT / "docs" / "operations.md").read_text()
    assert schema["properties"].keys() - {"global"} == values.keys()
    assert [name for name in values if not re.search(rf"`{name}[`.]", manual)] == []
