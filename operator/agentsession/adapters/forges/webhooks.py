"""Verifies a webhook, and turns it into a hint of what to read from the forge.

GitHub and Gitea use the same signature and similar payloads.
"""

import hmac
from collections.abc import Iterator, Mapping
from typing import TypeVar
from urllib.parse import parse_qs

import orjson

from agentsession.domain.forge import Hint
from agentsession.ports import PortError

T = TypeVar("T")

_RUNS = ("check_run", "check_suite", "workflow_run", "workflow_job")
_NUMBERS = ("pull_request.number", *(f"{run}.pull_requests.number" for run in _RUNS))
_BRANCHES = (
    "pull_request.head.ref",
    "branches.name",
    "check_run.check_suite.head_branch",
    *(f"{run}.head_branch" for run in _RUNS),
)
_COMMITS = ("pull_request.head.sha", "after", "sha", *(f"{run}.head_sha" for run in _RUNS))


class WebhookError(PortError):
    """The webhook's request is invalid."""


class BadSignatureError(WebhookError):
    """The sender did not prove that it knows the secret."""


def hint(headers: Mapping[str, str], body: bytes, secret: str) -> Hint:
    headers = {name.lower(): value for name, value in headers.items()}
    _verify(headers.get("x-hub-signature-256", ""), body, secret)
    payload = _parse(headers.get("content-type", ""), body)

    numbers, branches = _find(payload, int, *_NUMBERS), _find(payload, str, *_BRANCHES)
    pushed = {ref for ref in _find(payload, str, "ref") if ref.startswith("refs/heads/")}
    issues = _find(payload, int, "issue.number")
    # Both forges report a comment on a pull request as a comment on an issue.
    is_pull_request = any(True for _ in _walk(payload, ["issue", "pull_request"]))
    return Hint(
        numbers=numbers | issues if is_pull_request else numbers,
        branches=branches | {ref.removeprefix("refs/heads/") for ref in pushed},
        commits=_find(payload, str, *_COMMITS),
        issues=bool(issues) and not is_pull_request,
        checks_only=any(name in payload for name in (*_RUNS, "context")),  # Commit statuses have a `context`.
    )


def _verify(signature: str, body: bytes, secret: str) -> None:
    if not secret:
        raise BadSignatureError("Webhooks are off: add the key `webhookSecret` to the repository's Secret.")
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    if not (signature.isascii() and hmac.compare_digest(signature, expected)):
        raise BadSignatureError(
            "The webhook's X-Hub-Signature-256 is missing or wrong: give the webhook the same secret as "
            "the key `webhookSecret` of the repository's Secret."
        )


def _parse(content_type: str, body: bytes) -> dict[str, object]:
    try:
        is_form = content_type.lower().startswith("application/x-www-form-urlencoded")
        payload = orjson.loads(parse_qs(body.decode())["payload"][0] if is_form else body)
    except (KeyError, ValueError):
        payload = None
    if not isinstance(payload, dict):
        raise WebhookError(
            "The webhook's body is not a JSON object: set its content type to application/json."
        )
    return payload


def _find(payload: object, kind: type[T], *paths: str) -> frozenset[T]:
    values = (value for path in paths for value in _walk(payload, path.split(".")))
    return frozenset(value for value in values if value and isinstance(value, kind))


def _walk(value: object, path: list[str]) -> Iterator[object]:
    """Yields the values at the path, descending into every item of each list on the way."""
    if not path:
        yield from () if value is None else (value,)
    elif isinstance(value, dict):
        found = value.get(path[0])
        for each in found if isinstance(found, list) else [found]:
            yield from _walk(each, path[1:])
