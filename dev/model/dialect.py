"""Describes one provider's API to the server."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from dev.model.script import Conversation, Refusal, Reply

Body = dict[str, Any]

# The same for every reply, so that a test can work out the usage that it expects.
INPUT_TOKENS = 1000
OUTPUT_TOKENS = 100
RATE_LIMIT = "The scripted rate limit was exceeded."


@dataclass(frozen=True)
class Dialect:
    path: str
    """The route. Its parameters, such as {model}, are added to the request's body."""
    key_headers: tuple[str, ...]
    read: Callable[[Body], Conversation]
    answer: Callable[[Body, Reply], web.Response]
    error: Callable[[Refusal], Body]


def event_stream(events: Iterable[Body]) -> web.Response:
    """Returns a response of server-sent events, each named after its `type` if it has one."""
    text = "".join(
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    )
    return web.Response(text=text, content_type="text/event-stream")
