"""Reads the metrics of an operator pod."""

from prometheus_client.parser import text_string_to_metric_families

from dev.kubectl import Kubectl
from dev.layout import OPERATOR


def scrape(pod):
    """Returns a function that sums the pod's samples with a given name and labels."""
    text = Kubectl()("get", f"--raw=/api/v1/namespaces/{OPERATOR}/pods/{pod}:8080/proxy/metrics")
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def total(name, **labels):
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

    return total


def scrape_leader():
    return scrape(Kubectl(OPERATOR).get("lease", OPERATOR)["spec"]["holderIdentity"])
