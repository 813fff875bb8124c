"""Counts the operator's requests at the API server, which keeps a counter for each FlowSchema."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prometheus_client.parser import text_string_to_metric_families

from dev.kubectl import Kubectl, Manifest
from dev.layout import OPERATOR

_METRIC = "apiserver_flowcontrol_dispatched_requests_total"
# Each kind of request, as its verbs and resources. A request counts for the first kind that it matches.
_KINDS = {
    "lease": (["*"], ["leases"]),
    "watches": (["watch"], ["*"]),
    "secrets": (["get"], ["secrets"]),
    "reads": (["get", "list"], ["*"]),
    "projects": (["*"], ["agentprojects/status"]),
    "writes": (["*"], ["*"]),
}


@contextmanager
def counting(kubectl: Kubectl, namespace: str = "*") -> Iterator[Callable[[], Counter[str]]]:
    """Yields a function that returns the number of requests of each kind since the block began."""
    prefix = f"count-{secrets.token_hex(4)}-"
    names = [f"flowschema/{prefix}{kind}" for kind in _KINDS]

    def count() -> Counter[str]:
        lines = [line for line in kubectl("get", "--raw=/metrics").splitlines() if line.startswith(_METRIC)]
        families = text_string_to_metric_families("\n".join(lines))
        totals = {
            each.labels["flow_schema"]: int(each.value) for family in families for each in family.samples
        }
        return Counter({kind: totals.get(prefix + kind, 0) for kind in _KINDS})

    try:
        kubectl.apply(
            *(
                _schema(prefix + kind, position, namespace, *_KINDS[kind])
                for position, kind in enumerate(_KINDS)
            )
        )
        kubectl("wait", "--for=condition=Dangling=False", *names)
        yield count
    finally:
        kubectl("delete", *names, "--ignore-not-found", "--wait=false")


def _schema(name: str, position: int, namespace: str, verbs: list[str], resources: list[str]) -> Manifest:
    scope = {"namespaces": [namespace], "clusterScope": namespace == "*"}
    rule = {
        "subjects": [{"kind": "ServiceAccount", "serviceAccount": {"namespace": OPERATOR, "name": OPERATOR}}],
        "resourceRules": [{"verbs": verbs, "apiGroups": ["*"], "resources": resources, **scope}],
    }
    # Service accounts have this priority level anyway, so counting doesn't change their throttling.
    spec = {
        "matchingPrecedence": 1000 + position,
        "priorityLevelConfiguration": {"name": "workload-low"},
        "distinguisherMethod": {"type": "ByUser"},
        "rules": [rule],
    }
    kind = {"apiVersion": "flowcontrol.apiserver.k8s.io/v1", "kind": "FlowSchema"}
    return kind | {"metadata": {"name": name}, "spec": spec}
