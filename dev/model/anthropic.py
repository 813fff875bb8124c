"""Anthropic's Messages API, as Claude Code and opencode speak it."""

import html
import json
import re
from uuid import uuid4

from aiohttp import web

from dev.model.dialect import INPUT_TOKENS, OUTPUT_TOKENS, RATE_LIMIT, Body, Dialect, event_stream
from dev.model.script import Call, Conversation, Refusal, Reply, Run, Say

_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_DEFAULT_MESSAGES = {401: "invalid x-api-key", 429: RATE_LIMIT, 529: "Overloaded"}
# Claude Code adds these to user messages, so they are not part of the script.
_REMINDER = re.compile(
    r"<system-reminder>.*?</system-reminder>|^\[Request interrupted by user[^]]*\]", re.DOTALL
)
_REPORT = re.compile(r"<task-notification>.*?<result>(.*?)</result>", re.DOTALL)


def read(request: Body) -> Conversation:
    tools = tuple(tool["name"] for tool in request.get("tools", []))
    conversation = Conversation((), (), has_shell=_shell(request) is not None, tools=tools)
    for message in request["messages"]:
        # Consecutive user messages arrive as the blocks of one message, oldest first.
        for block in _blocks(message["content"]) if message["role"] == "user" else []:
            if block["type"] == "tool_result":
                result = "".join(part.get("text", "") for part in _blocks(block.get("content", "")))
                conversation = conversation.with_result(result)
                continue
            for report in _REPORT.findall(block.get("text", "")):
                conversation = conversation.with_report(html.unescape(report))
            if text := _REMINDER.sub("", block.get("text", "")).strip():
                conversation = conversation.with_message(text)
    return conversation


def answer(request: Body, reply: Reply) -> web.Response:
    block: Body
    opening: Body
    if isinstance(reply, Say):
        block = {"type": "text", "text": reply.text}
        opening, delta = block | {"text": ""}, {"type": "text_delta", "text": reply.text}
    else:
        call = Call(_shell(request) or "", {"command": reply.command}) if isinstance(reply, Run) else reply
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": call.tool, "input": call.arguments}
        opening = block | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    ending = {"stop_reason": "end_turn" if isinstance(reply, Say) else "tool_use", "stop_sequence": None}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": request["model"]}
    if not request.get("stream"):
        return web.json_response(message | ending | {"content": [block], "usage": usage})
    events: list[Body] = [
        {
            "type": "message_start",
            "message": message | {"content": [], "usage": usage | {"output_tokens": 0}},
        },
        {"type": "content_block_start", "index": 0, "content_block": opening},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": usage},
        {"type": "message_stop"},
    ]
    return event_stream(events)


def error(refusal: Refusal) -> Body:
    kind = _ERROR_TYPES.get(refusal.status, "invalid_request_error" if refusal.status < 500 else "api_error")
    message = refusal.text or _DEFAULT_MESSAGES.get(refusal.status, kind)
    return {"type": "error", "error": {"type": kind, "message": message}}


def _blocks(content: str | list[Body]) -> list[Body]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _shell(request: Body) -> str | None:
    return next((tool["name"] for tool in request.get("tools", []) if tool["name"].lower() == "bash"), None)


DIALECT = Dialect(
    path="/v1/messages",
    key_headers=("x-api-key", "authorization"),
    read=read,
    answer=answer,
    error=error,
)
