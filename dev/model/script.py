"""Chooses the model's next reply from the conversation alone.

Agents retry, resume and make side requests, so nothing here counts requests. The latest user message
is the script. Its lines, which may be quoted with `> `, are:

    $ COMMAND           run it with the agent's shell tool, in order and once
    tool: NAME {json}   the same, with the agent's tool whose name ends in NAME
    say: TEXT           the final reply, in place of `done`
    refuse: N           answer 429 to the first N requests for this message
    error: STATUS TEXT  fail one request with this error, once the calls above this line have run
    hang                never answer, once the calls above this line have run

When the runner resumes a turn that was cut off, the script stays the same, and any new message is
appended to it. The script continues after the last call that was started. If that call was only waiting
for a permission that is now granted, it is made again.

A subagent's script is the prompt that it was given. Its reply is appended to the agent's script.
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
    """The parts of a request that the script needs, in the same form for every API."""

    messages: tuple[str, ...]  # the user's, oldest first
    results: tuple[str, ...]  # of the script's calls
    has_shell: bool  # a side request, such as for a title, offers none
    tools: tuple[str, ...] = ()

    def with_result(self, result: str) -> "Conversation":
        return replace(self, results=(*self.results, result))

    def with_report(self, text: str) -> "Conversation":
        return self.with_message(f"{_REPORT}\n{text}")

    def with_message(self, text: str) -> "Conversation":
        updated = replace(self, messages=(*self.messages, text))
        if not text.startswith(_ADDITIONS) or updated.script[: len(self.script)] != self.script:
            updated = replace(updated, results=())
        calls, done = (
            [line["run"] or line["tool"] for line in _script(updated) if _is_call(line)],
            updated.results,
        )
        if calls[: len(done)] and calls[: len(done)][-1] in _value_after(_ALLOWED, text):
            return replace(updated, results=done[:-1])
        # A crash can lose the last call from the conversation.
        was_lost = calls[len(done) :] and calls[len(done)] == _value_after(_WAS_RUNNING, text)
        return updated.with_result("") if was_lost else updated

    @property
    def script(self) -> tuple[str, ...]:
        """The lines of the script. Resuming a turn doesn't change them."""
        return tuple(line["line"] for line in _script(self))


@dataclass(frozen=True)
class Run:
    command: str


@dataclass(frozen=True)
class Call:
    tool: str
    """The tool's full name."""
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
    """If empty, the provider's usual message for the status."""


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
    """Yields the errors that the script has reached, each with an id.

    The id stays the same when the message is sent again, so the server can return each error only once.
    """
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


def _value_after(opening: str, text: str) -> str:
    return "".join(line.partition(": ")[2] for line in text.splitlines() if line.startswith(opening))


def _script(conversation: Conversation) -> list[Line]:
    return [line for paragraph in _paragraphs(conversation) for line in paragraph]


def _paragraphs(conversation: Conversation) -> list[list[Line]]:
    """Returns the script's lines by paragraph.

    The runner joins messages with an empty line, so each paragraph belongs to one message.
    """
    found: list[list[Line]] = []
    for message in conversation.messages:
        added = [
            [match for line in paragraph.splitlines() if (match := _LINE.fullmatch(line.rstrip()))]
            for paragraph in re.split(r"\n[> ]*\n", message)
        ]
        if not message.startswith(_ADDITIONS) or _REMINDER in message:
            found = added
        elif any(added):  # A new message ends a `hang`.
            found = [[line for line in paragraph if not line["hang"]] for paragraph in found] + added
    return found
