"""Collects the statuses, Events and logs that are added to the report of a failed test."""

import yaml

from dev.process import DevError
from tests.cluster.harness.operator import Operator


def sections(kubectl):
    def statuses():
        found = kubectl.items("agentprojects,agentsessions")
        return yaml.safe_dump(
            {f"{item['kind']} {item['metadata']['name']}": item.get("status") for item in found}
        )

    def pod_logs():
        flags = ["--all-containers", "--prefix", "--tail=60", "--ignore-errors"]
        return "".join(
            kubectl("logs", pod, *flags) for pod in kubectl("get", "pods", "--output=name").split()
        )

    sources = {
        "statuses": statuses,
        "pods and claims": lambda: kubectl("get", "pods,persistentvolumeclaims"),
        "Events": lambda: kubectl("events"),
        "pod logs": pod_logs,
        "operator log": lambda: Operator().logs(tail=60),
    }
    for title, source in sources.items():
        try:
            text = source()
        except DevError as error:
            text = str(error)
        yield f"{kubectl.namespace}: {title}", text
