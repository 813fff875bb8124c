"""Renders the chart with Helm. The CRDs are left out unless a test asks for them."""

import json

import yaml

from dev.generate import CHART
from dev.layout import TOOLS
from dev.process import run


def render(release="agentsession", namespace="ops", **values):
    values = json.dumps({"crds": {"install": False}} | values)
    flags = [f"--namespace={namespace}", "--values=-"]
    text = run(TOOLS / "helm", "template", release, CHART, *flags, stdin=values)
    return [manifest for manifest in yaml.safe_load_all(text) if manifest]


def of_kind(manifests, *kinds):
    return [manifest for manifest in manifests if manifest["kind"] in kinds]


def pod(manifests):
    [deployment] = of_kind(manifests, "Deployment")
    return deployment["spec"]["template"]["spec"]


def environment(manifests):
    return {entry["name"]: entry.get("value") for entry in pod(manifests)["containers"][0]["env"]}
