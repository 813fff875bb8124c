"""Google's Gemini API, as Gemini CLI speaks it."""

from aiohttp import web

from dev.model.dialect import INPUT_TOKENS, OUTPUT_TOKENS, RATE_LIMIT, Body, Dialect, event_stream
from dev.model.script import Call, Conversation, Refusal, Reply, Run

_ERROR_NAMES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}
_DEFAULT_MESSAGES = {401: "API key not valid. Please pass a valid API key.", 429: RATE_LIMIT}
_SHELL = "run_shell_command"
# Gemini CLI sends its own context as a user message that starts with this.
_CONTEXT = "<session_context>"


def read(request: Body) -> Conversation:
    tools = [
        each["name"] for tool in request.get("tools", []) for each in tool.get("functionDeclarations", [])
    ]
    conversation = Conversation((), (), has_shell=_SHELL in tools, tools=tuple(tools))
    for content in request["contents"]:
        for part in content["parts"] if content["role"] == "user" else []:
            if "functionResponse" in part:
                result = part["functionResponse"]["response"]
                conversation = conversation.with_result("".join(map(str, result.values())))
            elif not part.get("text", _CONTEXT).startswith(_CONTEXT):
                conversation = conversation.with_message(part["text"])
    return conversation


def answer(request: Body, reply: Reply) -> web.Response:
    part: Body
    if isinstance(reply, Run):
        part = {"functionCall": {"name": _SHELL, "args": {"command": reply.command}}}
    elif isinstance(reply, Call):
        part = {"functionCall": {"name": reply.tool, "args": reply.arguments}}
    elif request.get("generationConfig", {}).get("responseMimeType") == "application/json":
        # Gemini CLI is asking which model to use, and would retry on anything but JSON.
        part = {"text": "{}"}
    else:
        part = {"text": reply.text}
    response = {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS},
    }
    return web.json_response(response) if request["method"] == "generateContent" else event_stream([response])


def error(refusal: Refusal) -> Body:
    name = _ERROR_NAMES.get(refusal.status, "INVALID_ARGUMENT" if refusal.status < 500 else "INTERNAL")
    message = refusal.text or _DEFAULT_MESSAGES.get(refusal.status, name)
    return {"error": {"code": refusal.status, "status": name, "message": message}}


DIALECT = Dialect(
    path="/v1beta/models/{model}:{method:generateContent|streamGenerateContent}",
    key_headers=("x-goog-api-key",),
    read=read,
    answer=answer,
    error=error,
)
