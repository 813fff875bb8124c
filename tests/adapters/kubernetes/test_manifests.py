"""The pods and the claim that a session gets: who holds which Secret, and what deletes them."""

import json
import re
from dataclasses import replace

from agentsession.adapters.kubernetes.agent_pod import agent_pod
from agentsession.adapters.kubernetes.claims import claim_fact, claim_manifest
from agentsession.adapters.kubernetes.pod_parts import Install
from agentsession.adapters.kubernetes.pods import Pods
from agentsession.adapters.link.key import LinkKey
from agentsession.domain.facts import Claim, GitSecret, Policy
from agentsession.domain.names import CONFIG_VARIABLE, RETENTION
from agentsession.domain.protocol.launch import RunnerConfig
from agentsession.domain.protocol.link import Guidance, token_hash
from agentsession.ports import Launch
from tests.decide.given import project, session, span, table

INSTALL = Install("agent:1")
CLAIM = Claim(session().identity, "claim-1")
LINK_KEY = LinkKey(b"key")
EVERYTHING = {
    "agent": {"secretName": "model", "image": "toolchain:1"},
    "setup": {"once": "make deps", "secretName": "npm"},
    "podTemplate": {"spec": {"nodeSelector": {"pool": "agents"}, "serviceAccountName": "deployer"}},
}
STORED = {"uid": "uid-1", "resourceVersion": "1", "creationTimestamp": "2030-01-01T09:00:00Z"}


class Creations:
    """Stands in for the API server, and keeps the latest manifest."""

    async def create(self, collection, body):
        self.last = body
        return body | {"metadata": body["metadata"] | STORED}, True


def launch(settings=None, **spec):
    policy = Policy(project(**settings or {}), git_secret=GitSecret("shop-git", {"token": "token"}))
    return Launch(session(metadata={"labels": {"app": "shop"}}, **spec), policy, Guidance())


def pod(settings=None, pristine=False, **spec):
    return agent_pod(launch(settings, **spec), replace(CLAIM, pristine=pristine), INSTALL, "nonce", "hash")


def stored_claim(settings=None, **annotations):
    manifest = claim_manifest(launch(settings))
    manifest["metadata"]["annotations"] |= annotations
    return claim_fact(manifest | {"metadata": manifest["metadata"] | STORED})


def containers(manifest):
    spec = manifest["spec"]
    return {each["name"]: each for each in (*spec.get("initContainers", ()), *spec["containers"])}


def secrets_by_container(manifest):
    volumes = {v["name"]: v["secret"]["secretName"] for v in manifest["spec"]["volumes"] if "secret" in v}
    return {
        name: [volumes[mount["name"]] for mount in each["volumeMounts"] if mount["name"] in volumes]
        for name, each in containers(manifest).items()
    }


def environment(container):
    """As the kubelet expands it."""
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


def test_the_setup_secret_is_not_in_a_pod_whose_claim_an_agent_has_had():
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


def test_text_stays_text_in_the_environment():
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


def test_the_pod_is_the_sessions_and_the_claim_is_nobodys():
    (owner,) = pod()["metadata"]["ownerReferences"]
    assert (owner["kind"], owner["uid"]) == ("AgentSession", "session-1")
    assert not {"ownerReferences", "finalizers"} & claim_manifest(launch())["metadata"].keys()


def test_neither_inherits_the_sessions_labels():
    ours = {"app.kubernetes.io/managed-by": "agentsession", "agentsession.dev/session": "fix"}
    assert claim_manifest(launch())["metadata"]["labels"] == ours
    assert pod()["metadata"]["labels"] == ours | {"agentsession.dev/role": "agent"}


def test_a_pod_template_adds_to_the_pod_but_cannot_change_whose_it_is():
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


def test_a_pod_template_may_amend_the_setup_container_that_only_the_first_pod_has():
    amendment = {"name": "setup", "volumeMounts": [{"name": "cache", "mountPath": "/cache"}]}
    settings = EVERYTHING | {"podTemplate": {"spec": {"initContainers": [amendment]}}}
    assert containers(pod(settings, pristine=True))["setup"]["volumeMounts"][-1]["name"] == "cache"
    assert "setup" not in containers(pod(settings))


def test_a_pod_template_may_mount_the_workspace_a_second_time():
    again = {"name": "workspace", "mountPath": "/cache", "subPath": "cache"}
    manifest = pod({"podTemplate": {"spec": {"containers": [{"name": "agent", "volumeMounts": [again]}]}}})
    paths = [each["mountPath"] for each in containers(manifest)["agent"]["volumeMounts"]]
    assert paths == ["/workspace", "/tmp", "/cache"]


async def test_the_pod_holds_only_the_hash_of_its_link_token():
    api, wanted = Creations(), launch()
    found = await Pods(api, INSTALL, LINK_KEY).start_agent(wanted, CLAIM)
    token = LINK_KEY.token(wanted.session.key, found.nonce)
    assert token not in json.dumps(api.last)
    assert token_hash(token) in json.dumps(api.last)


def test_a_claim_carries_what_cleanup_needs():
    claim = stored_claim(EVERYTHING | {"workspace": {"size": "1Gi", "retainFor": "3d"}})
    assert (claim.name, claim.size, claim.pristine) == (CLAIM.name, 2**30, True)
    assert (claim.placement.retain_for, claim.placement.pod_spec) == (
        span("3d"),
        {"nodeSelector": {"pool": "agents"}},
    )


def test_a_mangled_custody_counts_as_none():
    assert stored_claim(**{RETENTION: "{"}).retention is None


@table(
    "start, name, read_only",
    {
        "an inspection takes the agent's name": (lambda p, *a: p.start_inspection(*a), CLAIM.name, False),
        "a reader can't write": (lambda p, *a: p.start_reader(*a, "node-a"), f"{CLAIM.name}-read", True),
    },
)
async def test_a_visiting_pod_is_placed_like_the_agent_and_has_no_secret(start, name, read_only):
    api, claim = Creations(), stored_claim(EVERYTHING)
    found = await start(Pods(api, INSTALL, LINK_KEY), session().key, claim, "occasion")
    spec = api.last["spec"]
    assert (found.name, found.serves, found.request) == (name, claim.uid, "occasion")
    assert (spec["nodeSelector"], spec.get("serviceAccountName")) == ({"pool": "agents"}, None)
    assert not any(secrets_by_container(api.last).values())
    assert {each["volumeMounts"][0]["readOnly"] for each in spec["containers"]} == {read_only}
