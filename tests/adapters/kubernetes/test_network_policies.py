import asyncio
from dataclasses import dataclass, field

import pytest

from agentsession.adapters.kubernetes.api import ApiError
from agentsession.adapters.kubernetes.network_policies import IsolatedPods, NetworkPolicies
from agentsession.adapters.kubernetes.pod_parts import Install
from agentsession.adapters.link.key import LinkKey
from agentsession.domain.facts import Claim
from agentsession.domain.names import Key
from agentsession.ports import CreateRefusedError

pytestmark = pytest.mark.looptime

STORED = {"uid": "1", "resourceVersion": "1", "creationTimestamp": "2030-01-01T00:00:00Z"}


@dataclass
class FakeApi:
    written: list = field(default_factory=list)
    policies: dict = field(default_factory=dict)
    reads: int = 0
    refuses: bool = False

    async def get(self, path):
        self.reads += 1
        return self.policies.get(path)

    async def call(self, method, path, body, content_type):
        await asyncio.sleep(1)
        if self.refuses:
            raise ApiError(422, "NetworkPolicy is invalid")
        self.policies[path.partition("?")[0]] = body
        self.written.append(f"policy in {path.split('/')[5]}")

    async def create(self, collection, body):
        self.written.append("pod")
        return body | {"metadata": body["metadata"] | STORED, "status": {}}, True


async def start(api, policies, namespace="shop"):
    pods = IsolatedPods(api, Install("image"), LinkKey(b"key"), policies)
    await pods.start_inspection(Key(namespace, "task"), Claim("task-1", "uid"), "now")


async def test_pods_wait_for_their_namespaces_policy_and_share_one_check():
    api = FakeApi()
    policies = NetworkPolicies(api, {})
    await asyncio.gather(*(start(api, policies) for _ in range(3)))
    await start(api, policies)
    await start(api, policies, "bank")
    assert api.written == ["policy in shop", *["pod"] * 4, "policy in bank", "pod"]
    assert api.reads == 2


async def test_a_restart_reads_once_for_a_namespaces_projects_and_writes_only_if_the_values_changed():
    api = FakeApi()
    for spec in ({"egress": []}, {"egress": []}, {"egress": [{}]}):
        policies = NetworkPolicies(api, spec)
        await asyncio.gather(*(policies.renew("shop") for _ in range(3)))
    assert (api.reads, api.written) == (3, ["policy in shop"] * 2)


async def test_a_deleted_policy_is_put_back_for_a_new_project_and_after_ten_minutes():
    api = FakeApi()
    policies = NetworkPolicies(api, {})
    await start(api, policies)
    api.policies.clear()
    policies.renew("shop")
    await start(api, policies)
    api.policies.clear()
    await asyncio.sleep(600)
    await start(api, policies)
    assert api.written == ["policy in shop", "pod"] * 3


async def test_a_refused_policy_blocks_pods_temporarily():
    api = FakeApi(refuses=True)
    policies = NetworkPolicies(api, {})
    with pytest.raises(
        CreateRefusedError, match=r"shop/agentsession.*chart value networkPolicy.*invalid"
    ) as error:
        await start(api, policies)
    assert (api.written, error.value.refusal.permanent) == ([], False)

    api.refuses = False
    await start(api, policies)
    assert api.written == ["policy in shop", "pod"]


async def test_without_a_spec_only_the_pod_is_made():
    api = FakeApi()
    await start(api, NetworkPolicies(api, None))
    assert api.written == ["pod"]


async def test_a_cancelled_start_makes_no_pod_and_leaves_the_shared_check_to_the_others():
    api = FakeApi()
    policies = NetworkPolicies(api, {})
    renewal = policies.renew("shop")
    cancelled, other = (asyncio.create_task(start(api, policies)) for _ in range(2))
    await asyncio.sleep(0.5)
    cancelled.cancel()
    renewal.cancel()
    await other
    assert cancelled.cancelled()
    assert (api.reads, api.written) == (1, ["policy in shop", "pod"])


async def test_a_check_that_crashed_is_run_again_for_the_next_pod(monkeypatch):
    async def crash(path):
        raise ValueError("not JSON")

    api = FakeApi()
    policies = NetworkPolicies(api, {})
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="not JSON"):
        patch.setattr(api, "get", crash)
        await start(api, policies)
    await start(api, policies)
    assert api.written == ["policy in shop", "pod"]
