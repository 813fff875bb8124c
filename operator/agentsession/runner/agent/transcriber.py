"""Writes what the agent or one subagent says and does to the transcript, and tracks its tool calls."""

import base64
from dataclasses import dataclass, field
from typing import Literal

from agentsession.domain.base import Json
from agentsession.runner.state.transcript import Transcript

_LONGEST_OUTPUT = 2000
_MAX_KEPT_CHARS = 256 * 1024
_MAX_ENDED_CALLS = 1000

OutputKind = Literal["text", "thought", "call"]


@dataclass
class ToolCall:
    title: str = "a tool"
    tool: str = ""
    input: Json = field(default_factory=dict)
    output: str = ""
    is_shown: bool = False


class Transcriber:
    def __init__(self, transcript: Transcript, speaker: Literal["agent", "subagent"] = "agent") -> None:
        self._transcript = transcript
        self._speaker = speaker
        self._tool_speaker = "tool" if speaker == "agent" else "subagent's tool"
        self._calls: dict[str, ToolCall] = {}
        self._ended: dict[str, ToolCall] = {}
        self._earlier_calls: set[str] = set()
        self._message_id: object = None
        self.last_message = ""
        self.produced: set[OutputKind] = set()

    @property
    def open_calls(self) -> dict[str, ToolCall]:
        """The tool calls that started in this cycle and have not ended."""
        return {name: call for name, call in self._calls.items() if name not in self._earlier_calls}

    @property
    def is_in_message(self) -> bool:
        """The agent has written text since its latest tool call."""
        return self._message_id is not None

    def find_call(self, name: str) -> ToolCall | None:
        return self._calls.get(name) or self._ended.get(name)

    def begin_cycle(self) -> None:
        self._earlier_calls, self._message_id, self.last_message, self.produced = (
            set(self._calls),
            None,
            "",
            set(),
        )

    def handle_update(self, update: Json) -> ToolCall | None:
        """Processes one update. If it ends a tool call of this cycle, returns that call."""
        match update.get("sessionUpdate"):
            case "agent_message_chunk":
                self._handle_text(update, _text(update["content"]))
            case "agent_message" if update.get("messageId") != self._message_id:
                self._handle_text(update, _text(update.get("content")))
            case "tool_call" | "tool_call_update" if update["toolCallId"] not in self._ended:
                return self._handle_tool_call(update)
            case "terminal_update" | "terminal_output_chunk" if update["terminalId"] in self._calls:
                self._handle_terminal(self._calls[update["terminalId"]], update)
            case "agent_thought_chunk":
                self.produced.add("thought")
                self._show_calls()
            case "notice":
                self._transcript.interject("notice", f"{update['title']}\n{update.get('description') or ''}")
        return None

    def flush(self) -> None:
        """Writes a subagent's buffered message. It is not streamed, since several may speak at once."""
        if self._speaker == "subagent" and self.last_message:
            self._transcript.interject(self._speaker, self.last_message)
            self.last_message = ""

    def _handle_text(self, update: Json, text: str) -> None:
        self.produced.add("text")
        self._show_calls()
        if update.get("messageId", "") != self._message_id:
            self.flush()
            self._message_id, self.last_message = update.get("messageId", ""), ""
            if self._speaker == "agent":
                self._transcript.flush()
        self.last_message += text[: _MAX_KEPT_CHARS - len(self.last_message)]
        if self._speaker == "agent":
            self._transcript.stream("agent", text)

    def _handle_tool_call(self, update: Json) -> ToolCall | None:
        name = update["toolCallId"]
        if name not in self._calls:
            self.flush()
            self.produced.add("call")
            self._calls[name], self._message_id = ToolCall(), None
            if self._speaker == "agent":
                self._transcript.flush()
        call, status, given = self._calls[name], update.get("status"), update.get("rawInput")
        call.title = str(update.get("title") or call.title)
        call.tool = str(update.get("name") or call.tool)
        call.input = given if isinstance(given, dict) else call.input
        raw = update.get("rawOutput")
        call.output = (raw if isinstance(raw, str) else _text(update.get("content")))[
            :_MAX_KEPT_CHARS
        ] or call.output
        # The first update may come before the model has written the call's input.
        if set(given or ()) - {"cwd"} or status not in (None, "pending"):
            self._show(call)
        if status not in ("completed", "failed", "cancelled"):
            return None
        del self._calls[name]
        self._ended[name] = ToolCall(call.title[:_LONGEST_OUTPUT], call.tool)
        if len(self._ended) > _MAX_ENDED_CALLS:
            del self._ended[next(iter(self._ended))]
        if call.output.strip() or status != "completed":
            output = self._transcript.sanitize(call.output, _LONGEST_OUTPUT)
            self._transcript.interject(f"{self._tool_speaker} {status}", output)
        return None if name in self._earlier_calls else call

    def _handle_terminal(self, call: ToolCall, update: Json) -> None:
        if whole := update.get("output"):
            call.output = ""
        if (data := (whole or update).get("data")) and len(call.output) < _MAX_KEPT_CHARS:
            call.output += base64.b64decode(data)[:_MAX_KEPT_CHARS].decode(errors="replace")

    def _show_calls(self) -> None:
        for call in self._calls.values():
            self._show(call)

    def _show(self, call: ToolCall) -> None:
        if not call.is_shown:
            call.is_shown = True
            self._transcript.interject(
                self._tool_speaker, self._transcript.sanitize(call.title, _LONGEST_OUTPUT)
            )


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
