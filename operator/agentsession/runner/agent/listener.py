"""Writes what the agent or one subagent says and does to the transcript, and tracks its tool calls."""

import base64
from dataclasses import dataclass, field
from typing import Literal

from agentsession.domain.base import Json
from agentsession.runner.state.transcript import Transcript

_LONGEST_OUTPUT = 2000
_KEPT = 256 * 1024
_RECALLED_CALLS = 1000

Output = Literal["words", "thought", "call"]


@dataclass
class Call:
    title: str = "a tool"
    tool: str = ""
    input: Json = field(default_factory=dict)
    output: str = ""
    is_shown: bool = False


class Listener:
    def __init__(self, transcript: Transcript, speaker: Literal["agent", "subagent"] = "agent") -> None:
        self._transcript = transcript
        self._speaker = speaker
        self._tool_speaker = "tool" if speaker == "agent" else "subagent's tool"
        self._calls: dict[str, Call] = {}
        self._ended: dict[str, Call] = {}
        self._earlier: set[str] = set()
        self._message: object = None
        self.last_words = ""
        self.produced: set[Output] = set()

    @property
    def open_calls(self) -> dict[str, Call]:
        """Of this cycle."""
        return {name: call for name, call in self._calls.items() if name not in self._earlier}

    @property
    def is_speaking(self) -> bool:
        """Words came after the latest tool call."""
        return self._message is not None

    def recall(self, name: str) -> Call | None:
        return self._calls.get(name) or self._ended.get(name)

    def begin_cycle(self) -> None:
        self._earlier, self._message, self.last_words, self.produced = set(self._calls), None, "", set()

    def hear(self, update: Json) -> Call | None:
        """Returns the call of this cycle that the update ends, if any."""
        match update.get("sessionUpdate"):
            case "agent_message_chunk":
                self._words(update, _text(update["content"]))
            case "agent_message" if update.get("messageId") != self._message:
                self._words(update, _text(update.get("content")))
            case "tool_call" | "tool_call_update" if update["toolCallId"] not in self._ended:
                return self._tool(update)
            case "terminal_update" | "terminal_output_chunk" if update["terminalId"] in self._calls:
                self._terminal(self._calls[update["terminalId"]], update)
            case "agent_thought_chunk":
                self.produced.add("thought")
                self._show_calls()
            case "notice":
                self._transcript.aside("notice", f"{update['title']}\n{update.get('description') or ''}")
        return None

    def flush(self) -> None:
        """A subagent's message is written whole, since several may speak at once."""
        if self._speaker == "subagent" and self.last_words:
            self._transcript.aside(self._speaker, self.last_words)
            self.last_words = ""

    def _words(self, update: Json, text: str) -> None:
        self.produced.add("words")
        self._show_calls()
        if update.get("messageId", "") != self._message:
            self.flush()
            self._message, self.last_words = update.get("messageId", ""), ""
            if self._speaker == "agent":
                self._transcript.flush()
        self.last_words += text[: _KEPT - len(self.last_words)]
        if self._speaker == "agent":
            self._transcript.stream("agent", text)

    def _tool(self, update: Json) -> Call | None:
        name = update["toolCallId"]
        if name not in self._calls:
            self.flush()
            self.produced.add("call")
            self._calls[name], self._message = Call(), None
            if self._speaker == "agent":
                self._transcript.flush()
        call, status, given = self._calls[name], update.get("status"), update.get("rawInput")
        call.title = str(update.get("title") or call.title)
        call.tool = str(update.get("name") or call.tool)
        call.input = given if isinstance(given, dict) else call.input
        raw = update.get("rawOutput")
        call.output = (raw if isinstance(raw, str) else _text(update.get("content")))[:_KEPT] or call.output
        # The first update may come before the model has written the call's input.
        if set(given or ()) - {"cwd"} or status not in (None, "pending"):
            self._show(call)
        if status not in ("completed", "failed", "cancelled"):
            return None
        del self._calls[name]
        self._ended[name] = Call(call.title[:_LONGEST_OUTPUT], call.tool)
        if len(self._ended) > _RECALLED_CALLS:
            del self._ended[next(iter(self._ended))]
        if call.output.strip() or status != "completed":
            output = self._transcript.safe(call.output, _LONGEST_OUTPUT)
            self._transcript.aside(f"{self._tool_speaker} {status}", output)
        return None if name in self._earlier else call

    def _terminal(self, call: Call, update: Json) -> None:
        if whole := update.get("output"):
            call.output = ""
        if (data := (whole or update).get("data")) and len(call.output) < _KEPT:
            call.output += base64.b64decode(data)[:_KEPT].decode(errors="replace")

    def _show_calls(self) -> None:
        for call in self._calls.values():
            self._show(call)

    def _show(self, call: Call) -> None:
        if not call.is_shown:
            call.is_shown = True
            self._transcript.aside(self._tool_speaker, self._transcript.safe(call.title, _LONGEST_OUTPUT))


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
