"""Follows the agent's updates during one prompt: for the transcript, and to know how the turn ended."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass

from agentsession.domain.base import Json
from agentsession.runner.state.transcript import Transcript

_LONGEST_OUTPUT = 2000
_KEPT = 256 * 1024


@dataclass
class _Call:
    title: str = "a tool"
    output: str = ""
    is_shown: bool = False


class Listener:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._calls: dict[str, _Call] = {}
        self._ended: set[str] = set()
        self._message: object = None
        self.last_words = ""
        self.model_answered = False
        """Words alone don't show that: an agent also words its provider's errors."""

    def outstanding(self, background: Iterable[Json]) -> bool:
        """Whether a tool call has not ended, other than those that the agent left running on purpose."""
        on_purpose = {work.get(key) for work in background for key in ("toolCallId", "terminalId")}
        return bool(self._calls.keys() - on_purpose)

    def hear(self, update: Json) -> None:
        match update.get("sessionUpdate"):
            case "agent_message_chunk":
                self._words(update, _text(update["content"]))
            case "agent_message" if update.get("messageId") != self._message:
                self._words(update, _text(update.get("content")))
            case "tool_call" | "tool_call_update" if update["toolCallId"] not in self._ended:
                self._tool(update)
            case "terminal_update" | "terminal_output_chunk" if update["terminalId"] in self._calls:
                self._terminal(self._calls[update["terminalId"]], update)
            case "agent_thought_chunk":
                self.model_answered = True
                self._show_calls()
            case "notice":
                self._transcript.say("notice", f"{update['title']}\n{update.get('description') or ''}")

    def _words(self, update: Json, text: str) -> None:
        self._show_calls()
        if update.get("messageId", "") != self._message:
            self._message, self.last_words = update.get("messageId", ""), ""
            self._transcript.flush()
        self.last_words += text[: _KEPT - len(self.last_words)]
        self._transcript.stream("agent", text)

    def _tool(self, update: Json) -> None:
        self.model_answered = True
        name = update["toolCallId"]
        if name not in self._calls:
            self._calls[name], self._message = _Call(), None
        call, status = self._calls[name], update.get("status")
        call.title = str(update.get("title") or call.title)
        raw = update.get("rawOutput")
        call.output = (raw if isinstance(raw, str) else _text(update.get("content")))[:_KEPT] or call.output
        # The first update may come before the model has written the call's input.
        if set(update.get("rawInput") or ()) - {"cwd"} or status not in (None, "pending"):
            self._show(call)
        if status in ("completed", "failed", "cancelled"):
            self._ended.add(name)
            del self._calls[name]
            if call.output.strip() or status != "completed":
                self._transcript.say(f"tool {status}", self._transcript.safe(call.output, _LONGEST_OUTPUT))

    def _terminal(self, call: _Call, update: Json) -> None:
        if whole := update.get("output"):
            call.output = ""
        if (data := (whole or update).get("data")) and len(call.output) < _KEPT:
            call.output += base64.b64decode(data)[:_KEPT].decode(errors="replace")

    def _show_calls(self) -> None:
        for call in self._calls.values():
            self._show(call)

    def _show(self, call: _Call) -> None:
        if not call.is_shown:
            call.is_shown = True
            self._transcript.say("tool", self._transcript.safe(call.title, _LONGEST_OUTPUT))


def _text(content: object) -> str:
    match content:
        case list():
            return "\n".join(filter(None, map(_text, content)))
        case {"type": "text", "text": str(text)}:
            return text
        case {"type": "content", "content": inner}:
            return _text(inner)
        case _:
            return ""
