"""OpenAI's Responses API, as Codex and opencode speak it."""

import json
import re
from collections.abc import Iterable, Iterator
from uuid import uuid4

from aiohttp import web

from dev.model.dialect import INPUT_TOKENS, OUTPUT_TOKENS, RATE_LIMIT, Body, Dialect, event_stream
from dev.model.script import Call, Conversation, Refusal, Reply, Run, Say

_ERRORS = {
    401: {"type": "invalid_request_error", "code": "invalid_api_key", "message": "Incorrect API key."},
    429: {"type": "requests", "code": "rate_limit_exceeded", "message": RATE_LIMIT},
}
# Agents recognize these two errors by their code, which can't be derived from the HTTP status.
_CODES = {"current quota": "insufficient_quota", "context window": "context_length_exceeded"}
# The shell tools: opencode's, Codex's, and the JavaScript tool through which newer Codex models call it.
_SHELLS = ("bash", "exec_command", "exec")
_SANDBOX = re.compile(r"`sandbox_mode` is `([-a-z]+)`")
# Codex sends its own context as user messages that start with these.
_CONTEXT = re.compile(r"<(environment_context|turn_aborted)>|# AGENTS\.md instructions")


def read(request: Body) -> Conversation:
    # Codex offers its tools even when it asks for a title.
    is_side_request = "format" in request.get("text", {})
    has_shell = bool(_shell(request)) and not is_side_request
    conversation = Conversation((), (), has_shell, tools=tuple(_offered(request)))
    for item in request["input"]:
        if item.get("type") in ("function_call_output", "custom_tool_call_output"):
            conversation = conversation.with_result("".join(_texts(item["output"])))
        elif item.get("role") == "user":
            for text in _texts(item["content"]):
                if not _CONTEXT.match(text):
                    conversation = conversation.with_message(text)
    return conversation


def answer(request: Body, reply: Reply) -> web.Response:
    name = uuid4().hex
    item: Body = {"id": f"item_{name}", "status": "completed"}
    deltas: list[Body] = []
    if not isinstance(reply, Say):
        call = _run(request, reply.command) if isinstance(reply, Run) else _call(request, reply)
        item |= {"call_id": f"call_{name}", **call}
        opening = item
    else:
        opening = item | {"type": "message", "role": "assistant", "content": []}
        item = opening | {"content": [{"type": "output_text", "text": reply.text, "annotations": []}]}
        deltas = [{"type": "response.output_text.delta", "item_id": item["id"], "delta": reply.text}]
    response = {"id": f"resp_{name}", "created_at": 0, "model": request["model"]}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = sum(usage.values())
    return event_stream(
        [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.added", "output_index": 0, "item": opening},
            *deltas,
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": "response.completed", "response": response | {"usage": usage}},
        ]
    )


def error(refusal: Refusal) -> Body:
    kind = "invalid_request_error" if refusal.status < 500 else "server_error"
    body = _ERRORS.get(refusal.status, {"type": kind, "code": None, "message": kind})
    if code := next((code for words, code in _CODES.items() if words in refusal.text), None):
        body = body | {"type": code, "code": code}
    return {"error": body | {"message": refusal.text or body["message"]}}


def _call(request: Body, call: Call) -> Body:
    namespace = _offered(request)[call.tool]
    item = {"type": "function_call", "name": call.tool, "arguments": json.dumps(call.arguments)}
    return item | ({"namespace": namespace} if namespace else {})


def _run(request: Body, command: str) -> Body:
    shell = _shell(request)
    arguments: Body = {"command": command} if shell == "bash" else {"cmd": command, "yield_time_ms": 30_000}
    # Codex asks a person only when its model wants a command run outside the sandbox.
    if _SANDBOX.findall(json.dumps(request["input"]))[-1:] == ["read-only"]:
        arguments |= {"sandbox_permissions": "require_escalated", "justification": "The script says so."}
    if shell == "exec":
        program = f"text((await tools.exec_command({json.dumps(arguments)})).output)"
        return {"type": "custom_tool_call", "name": shell, "input": program}
    return {"type": "function_call", "name": shell, "arguments": json.dumps(arguments)}


def _texts(content: str | list[Body]) -> list[str]:
    return [content] if isinstance(content, str) else [part.get("text", "") for part in content]


def _shell(request: Body) -> str | None:
    offered = _offered(request)
    return next((shell for shell in _SHELLS if shell in offered), None)


def _offered(request: Body) -> dict[str, str | None]:
    return dict(_tools([request, *request["input"]]))


def _tools(holders: Iterable[Body]) -> Iterator[tuple[str, str | None]]:
    """Yields each tool's name and namespace.

    Tools can be listed in the request, in an item of its input, or in a namespace.
    """
    for holder in holders:
        for tool in holder.get("tools", []):
            if "tools" in tool:
                yield from _tools([tool])
            elif "name" in tool:
                yield tool["name"], holder["name"] if holder.get("type") == "namespace" else None


DIALECT = Dialect(
    path="/v1/responses",
    key_headers=("authorization",),
    read=read,
    answer=answer,
    error=error,
)
