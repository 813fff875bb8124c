import pytest

from agentsession.runner.agent.errors import block_for
from agentsession.runner.agent.rpc import RpcError
from agentsession.runner.delays import Delays
from agentsession.runner.state.journal import Block

NOW = 1_800_000_000  # 2027-01-15 08:00:00 UTC


def block(message="", code=-32603, refusals=0, **data):
    error = RpcError({"code": code, "message": message, "data": data})
    earlier = Block(reason="provider_limit", message="", refusals=refusals) if refusals else None
    return block_for(error, str(error), earlier, NOW, Delays())


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        ({"code": -32000, "message": "Authentication required"}, "auth_rejected"),
        ({"message": "unexpected status 401 Unauthorized"}, "auth_rejected"),
        ({"code": 400, "message": "API key not valid. Please pass a valid API key."}, "auth_rejected"),
        ({"errorKind": "rate_limit"}, "provider_limit"),
        ({"errorKind": "server_error"}, "provider_limit"),
        ({"code": 429}, "provider_limit"),
        ({"message": "exceeded retry limit, last status: 429 Too Many Requests"}, "provider_limit"),
        ({"message": "Connection failed: error sending request"}, "provider_limit"),
        ({"code": 500, "message": "exception TypeError: fetch failed sending request"}, "provider_limit"),
        ({"message": "Internal error: Cannot connect to API: ECONNREFUSED"}, "provider_limit"),
        ({"message": "Internal error: invalid x-api-key"}, "auth_rejected"),
        ({"message": "403: quota exceeded"}, "provider_limit"),
        ({"message": "Internal error", "details": "ENOSPC: write failed"}, "disk_full"),
        ({"errorKind": "model_not_found"}, "agent_error"),
        ({"message": "Internal error: Credit balance is too low"}, "credit_exhausted"),
        ({"message": "Quota exceeded. Check your plan and billing details."}, "credit_exhausted"),
        ({"code": 429, "message": "Your prepayment credits are depleted."}, "credit_exhausted"),
        ({"code": 429, "message": "Quota exceeded, please check your plan and billing"}, "provider_limit"),
        ({"message": "Failed to authenticate. API Error: 403 Blocked by the proxy"}, "access_denied"),
        ({"message": "Internal error: Request too large (max 32MB)."}, "request_too_large"),
        ({"message": "prompt is too long: 214,290 tokens"}, "request_too_large"),
        ({"message": "No such file: report-403.txt, at 10.0.0.1:429"}, "agent_error"),
    ],
)
def test_an_error_is_classified_by_its_cause(error, reason):
    assert block(**error).reason == reason


@pytest.mark.parametrize(
    "error",
    [
        {"code": -32003, "resetsAt": "2027-01-15T08:30:00.000Z"},
        {"errorKind": "rate_limit", "rateLimit": {"resetsAt": NOW + 1800}},
        {"message": "Usage limit reached. Try again in 30 minutes."},
    ],
)
def test_a_limit_with_a_reset_time_is_retried_at_that_time(error):
    found = block(**error)
    assert found.retry_at == NOW + 1800
    assert "usage limit" in found.message
    assert "2027-01-15 08:30:00 UTC" in found.message


def test_without_a_reset_the_waits_grow_to_a_ceiling():
    assert [block("429", refusals=count).retry_at - NOW for count in (0, 1, 2, 5000)] == [10, 20, 40, 600]


def test_an_outage_is_reported_after_exactly_five_minutes():
    error, found, now, quiet = RpcError({"message": "529 Overloaded"}), None, NOW, []
    while (found := block_for(error, "", found, now, Delays())).quiet_until:
        quiet.append(now - NOW)
        now = found.retry_at
    assert (quiet, now - NOW) == ([0, 10, 30, 70, 150], 300)
    assert not block_for(error, "", found, found.retry_at, Delays()).quiet_until
