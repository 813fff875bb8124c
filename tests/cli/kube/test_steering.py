"""Writing spec edits: conflicts, the limit on messages, and fields that a GitOps tool owns."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from agentsession.cli.kube import steering
from agentsession.cli.kube.cluster import Cluster
from agentsession.domain.limits import MAX_MESSAGES
from tests.cli.samples import message_texts, session


def test_people_who_send_at_once_lose_no_message(api, proxy):
    api.add(session())
    same_version, sent = api.get("task"), [f"message {n}" for n in range(12)]
    with ThreadPoolExecutor(12) as pool:
        list(
            pool.map(
                lambda text: steering.write_edit(
                    Cluster(proxy), same_version, partial(steering.send, text=text)
                ),
                sent,
            )
        )
    assert sorted(message_texts(api)) == sorted(sent)


def test_delivered_messages_are_dropped_unless_they_came_from_a_manifest(api, agent):
    messages = [{"id": each, "text": each} for each in ("from-git", "cli-read", "cli-unread")]
    api.add(session(spec={"messages": messages}, delivered={"messages": ["from-git", "cli-read"]}))
    agent("send", "task", "new")
    assert message_texts(api) == ["from-git", "cli-unread", "new"]


@pytest.mark.parametrize(("read", "code", "left"), [(MAX_MESSAGES - 1, 0, 2), (0, 1, MAX_MESSAGES)])
def test_a_full_list_of_messages_drops_only_delivered_ones(api, agent, read, code, left):
    ids = [f"m{n}" for n in range(MAX_MESSAGES)]
    api.add(
        session(
            spec={"messages": [{"id": each, "text": each} for each in ids]},
            delivered={"messages": ids[:read]},
        )
    )
    assert agent("send", "task", "new").code == code
    assert len(message_texts(api)) == left


@pytest.mark.parametrize(
    ("manager", "operation", "owns", "applied", "warning"),
    [
        ("kustomize-controller", "Apply", "state", None, "Flux manages spec.state"),
        ("argocd-controller", "Update", "state", {"state": "Running"}, "Argo CD manages spec.state"),
        ("argocd-controller", "Update", "state", {"project": "shop"}, None),
        ("kustomize-controller", "Apply", "prompt", None, None),
        ("kubectl-client-side-apply", "Update", "state", None, None),
    ],
)
def test_a_field_that_a_gitops_tool_would_revert_gets_a_warning(
    api, agent, manager, operation, owns, applied, warning
):
    owned = session()
    entry = {"manager": manager, "operation": operation, "fieldsV1": {"f:spec": {f"f:{owns}": {}}}}
    owned["metadata"]["managedFields"] = [entry]
    if applied:
        owned["metadata"]["annotations"] = {
            "kubectl.kubernetes.io/last-applied-configuration": json.dumps({"spec": applied})
        }
    api.add(owned)
    ran = agent("suspend", "task")
    assert ran.code == 0
    assert warning in ran.err if warning else not ran.err
