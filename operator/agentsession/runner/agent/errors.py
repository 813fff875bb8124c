"""What an agent's error means for the session. Agents word the same few causes in many ways."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from agentsession.domain.states import Reason
from agentsession.runner import volume
from agentsession.runner.agent.acp import AUTH_REQUIRED
from agentsession.runner.agent.rpc import RpcError
from agentsession.runner.layout import Backoff
from agentsession.runner.state.journal import Block

_QUOTA_EXCEEDED = -32003
_AUTH = re.compile(
    r"\b40[13]\b|authenticat|unauthori[sz]ed|(invalid|incorrect|missing).{0,12}api.?key|api.?key.{0,12}"
    r"(invalid|not valid|missing)|oauth_org|account_on_hold|verification_required|cloud_credential",
    re.IGNORECASE,
)
_LIMIT = re.compile(
    r"\b429\b|rate.?limit|usage.?limit|hit your .{0,20}limit|quota|too many requests|resource.exhausted"
    r"|billing_error|credit balance",
    re.IGNORECASE,
)
_OUTAGE = re.compile(
    r"\b5(00|02|03|04|29)\b|overloaded|server_error|unavailable|connection (error|failed|refused|lost|reset)"
    r"|unable to connect|timed out|fetch failed|stream disconnected|ECONN|ENOTFOUND|ETIMEDOUT",
    re.IGNORECASE,
)
_WAIT = re.compile(r"(?:again|retry|resets?) (?:in|after) (\d+(?:\.\d+)?) ?(ms|[smh])", re.IGNORECASE)
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_LONGEST_WAIT = 8 * 86400


def block_for(error: RpcError, said: str, refusals: int, now: float, backoff: Backoff) -> Block:
    """`said` is the error's text, made safe to show. `refusals` counts this turn's earlier ones."""
    signs = f"{error.code} {error} {error.data.get('errorKind', '')}"
    if volume.says_full(signs):
        return Block(reason=Reason.DISK_FULL, message=volume.FULL)
    is_limit = error.code == _QUOTA_EXCEEDED or _LIMIT.search(signs)
    if error.code == AUTH_REQUIRED or (_AUTH.search(signs) and not is_limit):
        remedy = "Put a valid one in the Secret that the project names in spec.agent.secretName."
        return Block(
            reason=Reason.AUTH_REJECTED, message=f"The model's provider rejected the key. {remedy} {said}"
        )
    if not (is_limit or _OUTAGE.search(signs)):
        return Block(reason=Reason.AGENT_ERROR, message=f"The agent failed. Send a message to go on. {said}")
    retry_at = now + backoff.after(refusals + 1)
    when = "The turn is tried again by itself."
    if (reset := _reset(error, now)) and now < reset < now + _LONGEST_WAIT:
        retry_at = max(reset, now + backoff.first)
        when = f"The turn goes on when it resets, at {datetime.fromtimestamp(reset, UTC):%F %T} UTC."
    cause = (
        "A rate or usage limit of the model's provider was reached."
        if is_limit
        else "The model's provider is unavailable."
    )
    return Block(
        reason=Reason.PROVIDER_LIMIT,
        message=f"{cause} {when} {said}",
        retry_at=retry_at,
        refusals=refusals + 1,
    )


def _reset(error: RpcError, now: float) -> float | None:
    with suppress(LookupError, TypeError, ValueError):
        return datetime.fromisoformat(error.data["resetsAt"]).timestamp()
    with suppress(LookupError, TypeError, ValueError):
        return float(error.data["rateLimit"]["resetsAt"])
    wait = _WAIT.search(str(error))
    return now + float(wait[1]) * _SECONDS_IN[wait[2].lower()] if wait else None
