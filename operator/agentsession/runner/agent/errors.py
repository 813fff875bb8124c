"""Classifies an agent's error as a block. Agents describe the same few causes in many different ways."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from agentsession.domain.protocol.link import Blocker
from agentsession.domain.states import Reason
from agentsession.runner import volume
from agentsession.runner.agent.acp import AUTH_REQUIRED
from agentsession.runner.agent.rpc import RpcError
from agentsession.runner.delays import Delays
from agentsession.runner.state.journal import DISK_FULL_BLOCK, Block


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


def _status(codes: str) -> str:
    """Returns a pattern for an HTTP status that is not part of a larger number, an address or an id."""
    return rf"(?<![\w.,-])(?<!\w:)(?:{codes})(?![\w-]|[.,]\d)"


_QUOTA_EXCEEDED = -32003
_NO_CREDIT = _any_of(
    r"billing_error|credit balance|insufficient.(quota|credit|funds|balance)|payment required",
    r"out of credits|credits are depleted|specified api usage limits|budget has been exceeded",
)
# From OpenAI this means that credit is used up. Google uses the same text for a rate limit, but adds a status
# or a retry time.
_SEE_BILLING = _any_of("check your plan and billing")
_TOO_LARGE = _any_of(
    r"(prompt|input) is too long|(request|payload|entity).too.large|too large to compact",
    r"context.(window|length)|exceeds the maximum number of tokens",
)
_LIMIT = _any_of(
    _status("429"),
    r"rate.?limit|usage.?limit|hit your .{0,20}limit|quota|too many requests|resource.exhausted",
)
_BAD_KEY = _any_of(r"(invalid|incorrect|missing).{0,12}api.?key|api.?key.{0,12}(invalid|not valid|missing)")
_AUTH = _any_of(
    _status("401"),
    r"authenticat|unauthori[sz]ed|oauth_org|account_on_hold|verification_required|cloud_credential",
)
_OUTAGE = _any_of(
    _status("408|50[0234]|52[0-9]"),
    r"overloaded|at capacity|high demand|server.error|bad gateway|unavailable|(unable to|cannot) connect",
    r"connection (error|failed|refused|lost|reset|closed)|timed out|fetch failed|stream disconnected",
    r"ECONN|ENOTFOUND|ETIMEDOUT",
)
_CAUSES: tuple[tuple[re.Pattern[str], Blocker], ...] = (
    (_NO_CREDIT, Reason.CREDIT_EXHAUSTED),
    (_TOO_LARGE, Reason.REQUEST_TOO_LARGE),
    (_LIMIT, Reason.PROVIDER_LIMIT),
    (_any_of(_status("402")), Reason.CREDIT_EXHAUSTED),
    (_any_of(_status("413")), Reason.REQUEST_TOO_LARGE),
    (_BAD_KEY, Reason.AUTH_REJECTED),
    # Before _AUTH, since Claude Code calls every 403 a failure to authenticate.
    (_any_of(_status("40[37]"), "forbidden|permission_(denied|error)"), Reason.ACCESS_DENIED),
    (_AUTH, Reason.AUTH_REJECTED),
)
_NEXT_STEPS: dict[Blocker, str] = {
    Reason.CREDIT_EXHAUSTED: "The credit at the model's provider is used up. Add credit and send a message, "
    "or put another key in the Secret that the project names in spec.agent.secretName.",
    Reason.REQUEST_TOO_LARGE: "The request is too large for the model, or for a proxy in front of it. Send a "
    "message: the agent then goes on in a new conversation, with the task and the same files.",
    Reason.AUTH_REJECTED: "The model's provider rejected the key. Put a valid one in the Secret that the "
    "project names in spec.agent.secretName.",
    Reason.ACCESS_DENIED: "A proxy or the model's provider forbids the request. Check that the proxy allows "
    "the provider's host, and that the account may use this model. Then send a message.",
    Reason.AGENT_ERROR: "The agent failed. Send a message to go on.",
}
_WAIT = re.compile(r"(?:again|retry|resets?) (?:in|after) (\d+(?:\.\d+)?) ?(ms|[smh])", re.IGNORECASE)
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_LONGEST_WAIT = 8 * 86400


def block_for(error: RpcError, detail: str, earlier: Block | None, now: float, delays: Delays) -> Block:
    """Returns the block for an error, with the time of the next retry if there will be one.

    `detail` is the error's sanitized text. `earlier` is the block that this attempt was a retry of.
    """
    error_text = f"{error.code} {error} {error.data.get('errorKind', '')}"
    if volume.mentions_full_disk(error_text):
        return DISK_FULL_BLOCK
    reset = _reset_time(error, now)
    reason = _cause(error, error_text, has_reset=reset is not None)
    if reason != Reason.PROVIDER_LIMIT and (reason or not _OUTAGE.search(error_text)):
        reason = reason or Reason.AGENT_ERROR
        return Block(reason=reason, message=f"{_NEXT_STEPS[reason]} {detail}")
    refusals = earlier.refusals + 1 if earlier else 1
    retry_at = now + delays.provider.after(refusals)
    when = "The turn is tried again by itself."
    if reset and now < reset < now + _LONGEST_WAIT:
        retry_at = max(reset, now + delays.provider.first)
        when = f"The turn goes on when it resets, at {datetime.fromtimestamp(reset, UTC):%F %T} UTC."
    if reason:
        message = f"A rate or usage limit of the model's provider was reached. {when} {detail}"
        return Block(reason=reason, message=message, retry_at=retry_at, refusals=refusals)
    quiet_until = earlier.quiet_until if earlier else now + delays.silent_outage
    return Block(
        reason=Reason.PROVIDER_LIMIT,
        message=f"The model's provider is unavailable. {when} {detail}",
        retry_at=min(retry_at, quiet_until) if now < quiet_until else retry_at,
        refusals=refusals,
        quiet_until=quiet_until if now < quiet_until else 0,
    )


def _cause(error: RpcError, error_text: str, *, has_reset: bool) -> Blocker | None:
    if _SEE_BILLING.search(error_text) and not (has_reset or error.code == 429):
        return Reason.CREDIT_EXHAUSTED
    by_code: dict[object, Blocker] = {
        _QUOTA_EXCEEDED: Reason.PROVIDER_LIMIT,
        AUTH_REQUIRED: Reason.AUTH_REJECTED,
    }
    return next(
        (reason for pattern, reason in _CAUSES if pattern.search(error_text)), by_code.get(error.code)
    )


def _reset_time(error: RpcError, now: float) -> float | None:
    """Returns the Unix time at which the provider's limit resets, if the error gives one."""
    with suppress(LookupError, TypeError, ValueError):
        return datetime.fromisoformat(error.data["resetsAt"]).timestamp()
    with suppress(LookupError, TypeError, ValueError):
        return float(error.data["rateLimit"]["resetsAt"])
    wait = _WAIT.search(str(error))
    return now + float(wait[1]) * _SECONDS_IN[wait[2].lower()] if wait else None
