"""Tests a session's pod: which container has which Secret, and what a podTemplate can change."""

import json
import re
from dataclasses import replace

from agentsession.adapters.kubernetes.agent_pod import agent_pod
from agentsession.domain.names import CONFIG_VARIABLE
from agentsession.domain.protocol.launch import RunnerConfig
from tests.adapters.kubernetes.given import (
    CLAIM,
    EVERYTHING,
    INSTALL,
    OUR_LABELS,
    containers,
    launch,
    secrets_by_container,
)


def pod(settings=None, pristine=False, **spec):
    return agent_pod(launch(settings, **spec), replace(CLAIM, pristine=pristine), INSTALL, "nonce", "hash")


def environment(container):
    """Returns the container's variables as the kubelet expands them."""
    return {
        each["name"]: re.sub(r"\$\$|\$\(\w+\)", lambda m: "$" if m[0] == "$$" else "expanded", each["value"])
        for each in container["env"]
    }


def test_each_secret_is_mounted_in_one_container():
    assert secrets_by_container(pod(EVERYTHING, pristine=True)) == {
        "gate": ["shop-git"],
        "tools": [],
        "setup": ["npm"],
        "agent": ["model"],
    }


def test_the_setup_secret_is_not_mounted_once_the_claim_has_been_used():
    assert "npm" not in json.dumps(pod(EVERYTHING))


def test_the_gate_gets_only_the_keys_that_it_needs_and_nothing_that_the_agent_can_write():
    manifest = pod(EVERYTHING)
    (git,) = (each["secret"] for each in manifest["spec"]["volumes"] if each["name"] == "git")
    gate = containers(manifest)["gate"]
    assert git["items"] == [{"key": "token", "path": "token"}]
    assert ([each["name"] for each in gate["volumeMounts"]], gate["image"]) == (["git"], "agent:1")
    assert not manifest["spec"].get("shareProcessNamespace")


def test_the_pod_is_restricted_and_has_no_kubernetes_token():
    manifest = pod(EVERYTHING, pristine=True)
    spec = manifest["spec"]
    assert spec["automountServiceAccountToken"] is False
    assert spec["securityContext"]["runAsNonRoot"]
    assert spec["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
    for each in containers(manifest).values():
        assert each["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
        }


def test_the_kubelet_expands_nothing_in_the_environment():
    text = "echo $(HOME) $$(HOME) $HOME $$"
    variables = environment(containers(pod({"setup": {"everyStart": text}}, issue=text))["agent"])
    assert variables["AO_ISSUE_ID"] == text
    assert RunnerConfig.model_validate_json(variables[CONFIG_VARIABLE]).setup_every_start == text


def test_the_agent_knows_its_session_project_and_issue():
    variables = environment(containers(pod(issue="#412"))["agent"])
    assert [variables[f"AO_{name}_ID"] for name in ("SESSION", "PROJECT", "ISSUE")] == ["fix", "shop", "412"]


def test_the_task_is_not_in_the_pod():
    assert "Confidential" not in json.dumps(
        pod({"agent": {"instructions": "Confidential"}}, prompt="Confidential")
    )


def test_the_session_owns_the_pod():
    (owner,) = pod()["metadata"]["ownerReferences"]
    assert (owner["kind"], owner["uid"]) == ("AgentSession", "session-1")


def test_the_pod_does_not_inherit_the_sessions_labels():
    assert pod()["metadata"]["labels"] == OUR_LABELS | {"agentsession.dev/role": "agent"}


def test_a_pod_template_adds_to_the_pod_but_cannot_change_its_name_or_our_labels():
    template = {
        "metadata": {"name": "other", "labels": {"team": "shop", "agentsession.dev/session": "other"}},
        "spec": {
            "restartPolicy": "Always",
            "containers": [{"name": "database"}, {"name": "agent", "env": [{"name": "CI", "value": "1"}]}],
        },
    }
    manifest = pod({"podTemplate": template})
    labels, spec = manifest["metadata"]["labels"], manifest["spec"]
    assert (manifest["metadata"]["name"], spec["restartPolicy"]) == (CLAIM.name, "Never")
    assert (labels["team"], labels["agentsession.dev/session"]) == ("shop", "fix")
    assert [each["name"] for each in spec["containers"]] == ["agent", "database"]
    assert {"CI", "HOME"} <= environment(spec["containers"][0]).keys()


def test_a_pod_template_may_override_the_setup_container_that_only_the_first_pod_has():
    amendment = {"name": "setup", "volumeMounts": [{"name": "cache", "mountPath": "/cache"}]}
    settings = EVERYTHING | {"podTemplate": {"spec": {"initContainers": [amendment]}}}
    assert containers(pod(settings, pristine=True))["setup"]["volumeMounts"][-1]["name"] == "cache"
    assert "setup" not in containers(pod(settings))


def test_a_pod_template_may_mount_the_workspace_a_second_time():
    again = {"name": "workspace", "mountPath": "/cache", "subPath": "cache"}
    manifest = pod({"podTemplate": {"spec": {"containers": [{"name": "agent", "volumeMounts": [again]}]}}})
    paths = [each["mountPath"] for each in containers(manifest)["agent"]["volumeMounts"]]
    assert paths == ["/workspace", "/tmp", "/cache"]
