import hmac
import json

import pytest

from agentsession.adapters.forges.webhooks import BadSignatureError, WebhookError, hint
from agentsession.domain.forge import Hint


def signed(body):
    return {"X-Hub-Signature-256": "sha256=" + hmac.new(b"secret", body, "sha256").hexdigest()}, body


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        ({"pull_request": {"number": 1, "head": {"ref": "b", "sha": "c"}}}, Hint({1}, {"b"}, {"c"})),
        ({"ref": "refs/heads/b", "after": "c"}, Hint(branches={"b"}, commits={"c"})),
        (
            {"check_run": {"head_sha": "c", "pull_requests": [{"number": 1}]}},
            Hint({1}, commits={"c"}, checks_only=True),
        ),
        ({"sha": "c", "context": "ci"}, Hint(commits={"c"}, checks_only=True)),
        ({"issue": {"number": 1, "pull_request": {}}}, Hint({1})),
        ({"issue": {"number": 1, "pull_request": None}}, Hint(issues=True)),
    ],
)
def test_a_payload_becomes_a_hint_of_what_to_read(payload, expected):
    assert hint(*signed(json.dumps(payload).encode()), "secret") == expected


def test_a_wrong_signature_or_body_is_refused():
    with pytest.raises(BadSignatureError):
        hint(*signed(b"{}"), "another")
    with pytest.raises(WebhookError, match="not a JSON object"):
        hint(*signed(b"[]"), "secret")
