"""Inputs and helpers for the tests of pod and claim manifests."""

from agentsession.adapters.kubernetes.claims import claim_fact, claim_manifest
from agentsession.adapters.kubernetes.pod_parts import Install
from agentsession.adapters.link.key import LinkKey
from agentsession.domain.facts import Claim, GitSecret, Policy
from agentsession.domain.protocol.link import Guidance
from agentsession.ports import Launch
from tests.decide.given import project, session

INSTALL = Install("agent:1")
CLAIM = Claim(session().identity, "claim-1")
LINK_KEY = LinkKey(b"key")
EVERYTHING = {
    "agent": {"secretName": "model", "image": "toolchain:1"},
    "setup": {"once": "make deps", "secretName": "npm"},
    "podTemplate": {"spec": {"nodeSelector": {"pool": "agents"}, "serviceAccountName": "deployer"}},
}
OUR_LABELS = {"app.kubernetes.io/managed-by": "agentsession", "agentsession.dev/session": "fix"}
STORED = {"uid": "uid-1", "resourceVersion": "1", "creationTimestamp": "2030-01-01T09:00:00Z"}


def launch(settings=None, **spec):
    policy = Policy(project(**settings or {}), git_secret=GitSecret("shop-git", {"token": "token"}))
    return Launch(session(metadata={"labels": {"app": "shop"}}, **spec), policy, Guidance())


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
