"""Serves the scripted model in every dialect, and records requests for tests at /requests?marker=TEXT."""

import asyncio
from collections import deque
from functools import partial

from aiohttp import web

from dev.model import anthropic, gemini, openai, script
from dev.model.dialect import Body, Dialect

DIALECTS = [anthropic.DIALECT, gemini.DIALECT, openai.DIALECT]
RECORD_LENGTH = 20_000


class Model:
    def __init__(self) -> None:
        self.record: deque[Body] = deque(maxlen=RECORD_LENGTH)
        self.refused: set[tuple[str, str]] = set()

    async def complete(self, dialect: Dialect, request: web.Request) -> web.Response:
        body = await request.json() | request.match_info
        conversation = dialect.read(body)
        key = "".join(request.headers.get(name, "") for name in dialect.key_headers)
        refusal = self._refusal(key, conversation)
        status = refusal.status if refusal else 200
        if conversation.has_shell:
            seen = {"messages": conversation.messages, "results": conversation.results}
            self.record.append(seen | {"key": key, "model": body.get("model"), "status": status})
        if refusal:
            headers = {"retry-after": "1"} if status == 429 else {}
            return web.json_response(dialect.error(refusal), status=status, headers=headers)
        reply = script.reply(conversation)
        if isinstance(reply, script.Hang):
            return await asyncio.Future[web.Response]()  # Cancelled when the agent disconnects.
        return dialect.answer(body, reply)

    async def requests(self, request: web.Request) -> web.Response:
        marker = request.query.get("marker", "")
        found = [
            seen for seen in self.record if any(marker in text for text in (seen["key"], *seen["messages"]))
        ]
        return web.json_response(found)

    def _refusal(self, key: str, conversation: script.Conversation) -> script.Refusal | None:
        if "rejected" in key:
            return script.Refusal(401)
        for name, refusal in script.refusals(conversation):
            if (key, name) not in self.refused:
                self.refused.add((key, name))
                return refusal
        return None


def application() -> web.Application:
    model = Model()
    app = web.Application(client_max_size=64 * 2**20)
    app.add_routes([web.post(dialect.path, partial(model.complete, dialect)) for dialect in DIALECTS])
    app.add_routes([web.get("/requests", model.requests)])
    return app


if __name__ == "__main__":
    web.run_app(application(), port=8080, handler_cancellation=True, shutdown_timeout=0.1)
