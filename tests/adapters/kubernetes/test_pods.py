"""Tests the pods that the Runtime port creates."""

import json

from agentsession.adapters.kubernetes.pods import Pods
from agentsession.domain.protocol.link import token_hash
from tests.adapters.kubernetes.given import (
    CLAIM,
    EVERYTHING,
    INSTALL,
    LINK_KEY,
    STORED,
    launch,
    secrets_by_container,
    stored_claim,
)
from tests.decide.given import session, table


class FakeApi:
    """Stands in for the API server, and records the last manifest."""

    async def create(self, collection, body):
        self.last = body
        return body | {"metadata": body["metadata"] | STORED}, True


async def test_the_pod_holds_only_the_hash_of_its_link_token():
    api, wanted = FakeApi(), launch()
    found = await Pods(api, INSTALL, LINK_KEY).start_agent(wanted, CLAIM)
    token = LINK_KEY.token(wanted.session.key, found.nonce)
    assert token not in json.dumps(api.last)
    assert token_hash(token) in json.dumps(api.last)


@table(
    "start, name, read_only",
    {
        "an inspection takes the agent's name": (lambda p, *a: p.start_inspection(*a), CLAIM.name, False),
        "a reader can't write": (lambda p, *a: p.start_reader(*a, "node-a"), f"{CLAIM.name}-read", True),
    },
)
async def test_an_inspection_or_reader_is_scheduled_like_the_agent_and_has_no_secret(start, name, read_only):
    api, claim = FakeApi(), stored_claim(EVERYTHING)
    found = await start(Pods(api, INSTALL, LINK_KEY), session().key, claim, "occasion")
    spec = api.last["spec"]
    assert (found.name, found.serves, found.request) == (name, claim.uid, "occasion")
    assert (spec["nodeSelector"], spec.get("serviceAccountName")) == ({"pool": "agents"}, None)
    assert not any(secrets_by_container(api.last).values())
    assert {each["volumeMounts"][0]["readOnly"] for each in spec["containers"]} == {read_only}
