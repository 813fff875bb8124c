"""Chooses the model's next reply from the conversation alone.

Agents retry, resume and make side requests, so nothing here counts requests. The latest user message
is the script. Its lines, which may be quoted with `> `, are:

    $ COMMAND           run it with the agent's shell tool, in order and once
    tool: NAME {json}   the same, with the agent's tool whose name ends in NAME
    say: TEXT           the last words, in place of `done`
    refuse: N           answer 429 to the first N requests for this message
    error: STATUS TEXT  answer so to one request, once the calls above this line have run
    hang                never answer, once the calls above this line have run

When the runner asks to go on with a turn that was cut off, the script stays, and a message that comes
along is added to it. It goes on after the last call that was begun, or with that call if it was only
waiting for the permission now given.

A subagent's script is the prompt that it was given. What it says is added to the agent's script.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

_LINE = re.compile(
    r"(?:> )*(?P<line>\$ (?P<run>.+)|tool: (?P<tool>\S+)(?: (?P<input>\{.*\}))?|say: (?P<say>.+)"
    r"|refuse: (?P<refuse>\d+)|error: (?P<status>[45]\d\d)(?: (?P<error>.*))?|(?P<hang>hang))"
)
# How the runner's messages begin. The model's image has no copy of the product to import them from.
_CONTINUE = "Your turn was cut off."
_ALLOWED = "A person has allowed what you asked permission for."
_REMINDER = "In case it did not reach you"
_WAS_RUNNING = "This tool call may not have finished"
_REPORT = "A subagent reports:"
_ADDITIONS = (_CONTINUE, _REPORT)

Line = re.Match[str]


@dataclass(frozen=True)
class Conversation:
    """What matters of a request, whatever its API."""

    messages: tuple[str, ...]  # the user's, oldest first
    results: tuple[str, ...]  # of the script's calls
    has_shell: bool  # a side request, such as for a title, offers none
    tools: tuple[str, ...] = ()

    def with_result(self, result: str) -> "Conversation":
        return replace(self, results=(*self.results, result))

    def with_report(self, text: str) -> "Conversation":
        return self.with_message(f"{_REPORT}\n{text}")

    def with_message(self, text: str) -> "Conversation":
        told = replace(self, messages=(*self.messages, text))
        if not text.startswith(_ADDITIONS) or told.script[: len(self.script)] != self.script:
            told = replace(told, results=())
        calls, done = [line["run"] or line["tool"] for line in _script(told) if _is_call(line)], told.results
        if calls[: len(done)] and calls[: len(done)][-1] in _named_after(_ALLOWED, text):
            return replace(told, results=done[:-1])
        # A crash can lose the last call from the conversation.
        was_lost = calls[len(done) :] and calls[len(done)] == _named_after(_WAS_RUNNING, text)
        return told.with_result("") if was_lost else told

    @property
    def script(self) -> tuple[str, ...]:
        """The same for a message and its continuations."""
        return tuple(line["line"] for line in _script(self))


@dataclass(frozen=True)
class Run:
    command: str


@dataclass(frozen=True)
class Call:
    tool: str
    """Its whole name."""
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Hang:
    pass


@dataclass(frozen=True)
class Refusal:
    status: int
    text: str = ""
    """By default, the provider's usual words for the status."""


Reply = Run | Call | Say


def reply(conversation: Conversation) -> Reply | Hang:
    if not conversation.has_shell:
        return Say("Scripted session")
    lines = _script(conversation)
    steps = [line for line in lines if _is_call(line) or line["hang"]]
    if remaining := steps[len(conversation.results) :]:
        return _step(remaining[0], conversation.tools)
    return Say("\n".join(line["say"] for line in lines if line["say"]) or "done")


def refusals(conversation: Conversation) -> Iterator[tuple[str, Refusal]]:
    """The errors that the script has reached, each with a name that stays when its message is sent again."""
    calls = 0
    for paragraph in _paragraphs(conversation) if conversation.has_shell else []:
        name = "\n".join(line["line"] for line in paragraph)
        for index, line in enumerate(paragraph):
            for count in range(int(line["refuse"] or 0)):
                yield f"{name} {index} {count}", Refusal(429)
            if line["status"] and calls <= len(conversation.results):
                yield f"{name} {index}", Refusal(int(line["status"]), line["error"] or "")
            calls += _is_call(line)


def _step(line: Line, tools: tuple[str, ...]) -> Reply | Hang:
    if line["hang"]:
        return Hang()
    if line["run"]:
        return Run(line["run"])
    offered = [name for name in tools if name.endswith(line["tool"])]
    if not offered:
        return Say(f"The agent offers no tool named {line['tool']}.")
    try:
        return Call(min(offered, key=len), json.loads(line["input"] or "{}"))
    except ValueError as error:
        return Say(f"The input for {line['tool']} is not JSON: {error}.")


def _is_call(line: Line) -> bool:
    return bool(line["run"] or line["tool"])


def _named_after(opening: str, text: str) -> str:
    return "".join(line.partition(": ")[2] for line in text.splitlines() if line.startswith(opening))


def _script(conversation: Conversation) -> list[Line]:
    return [line for paragraph in _paragraphs(conversation) for line in paragraph]


def _paragraphs(conversation: Conversation) -> list[list[Line]]:
    """The script's lines. The runner joins messages with an empty line, so no paragraph spans two."""
    found: list[list[Line]] = []
    for message in conversation.messages:
        added = [
            [match for line in paragraph.splitlines() if (match := _LINE.fullmatch(line.rstrip()))]
            for paragraph in re.split(r"\n[> ]*\n", message)
        ]
        if not message.startswith(_ADDITIONS) or _REMINDER in message:
            found = added
        elif any(added):  # A person who interrupts a `hang` wants an answer.
            found = [[line for line in paragraph if not line["hang"]] for paragraph in found] + added
    return found
