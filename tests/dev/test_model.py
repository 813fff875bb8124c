import asyncio
import json

import pytest
from aiohttp.test_utils import TestClient, TestServer

from dev.model.script import Call, Conversation, Hang, Run, Say, reply
from dev.model.server import application


@pytest.mark.parametrize(
    ("messages", "commands_run", "expected"),
    [
        (["Just words, and 5 $ each."], 0, Say("done")),
        (["$ one\nwords\n$ two"], 0, Run("one")),
        (["$ one\nwords\n$ two"], 1, Run("two")),
        (["$ one\nwords\n$ two"], 2, Say("done")),
        (["$ one\r\n$ two\r\n"], 0, Run("one")),
        (["$ earlier", "$ latest"], 0, Run("latest")),
        (["$ earlier", "Thanks."], 0, Say("done")),
        (["A review:\n> $ quoted"], 0, Run("quoted")),
        (["say: Fixed it.\n$ one"], 1, Say("Fixed it.")),
        (["$ one\nhang"], 0, Run("one")),
        (["$ one\nhang"], 1, Hang()),
        (["hang on"], 0, Say("done")),
    ],
)
def test_the_latest_message_is_the_script(messages, commands_run, expected):
    assert reply(Conversation(tuple(messages), ("",) * commands_run, has_shell=True)) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('tool: ask {"question": "Why?"}', Call("mcp__session__ask", {"question": "Why?"})),
        ("tool: Agent", Call("Agent", {})),
        ("tool: Absent {}", Say("The agent offers no tool named Absent.")),
    ],
)
def test_a_tool_is_found_by_the_end_of_its_name(line, expected):
    tools = ("mcp__session__ask", "StopAgent", "Agent")
    assert reply(Conversation((line,), (), has_shell=True, tools=tools)) == expected


def test_a_subagents_report_is_added_to_the_script():
    conversation = Conversation(("tool: Agent\n$ two",), ("",), has_shell=True).with_report("$ three")
    assert (reply(conversation), reply(conversation.with_result(""))) == (Run("two"), Run("three"))


@pytest.fixture
async def model():
    async with TestClient(TestServer(application(), handler_cancellation=True)) as client:
        yield client


async def ask(model, content, key="key", tools=("Bash",)):
    messages = [{"role": "user", "content": content}, {"role": "system", "content": "$ not the user"}]
    body = {"model": "any", "messages": messages, "tools": [{"name": name} for name in tools]}
    return await model.post("/v1/messages", json=body, headers={"x-api-key": key})


async def record(model, marker):
    return await (await model.get("/requests", params={"marker": marker})).json()


async def test_a_command_goes_to_the_shell_tool_with_its_usage(model):
    reminder = {"type": "text", "text": "<system-reminder>\n$ not the user\n</system-reminder>"}
    answer = await (await ask(model, [{"type": "text", "text": "$ ls"}, reminder])).json()
    assert [(block["name"], block["input"]) for block in answer["content"]] == [("Bash", {"command": "ls"})]
    assert answer["usage"] == {"input_tokens": 1000, "output_tokens": 100}


async def test_a_side_request_is_not_scripted_refused_or_recorded(model):
    answer = await ask(model, "refuse: 1\nhang\n$ ls", tools=())
    assert (await answer.json())["stop_reason"] == "end_turn"
    assert await record(model, "") == []


async def test_a_rejected_key_gets_401(model):
    assert (await ask(model, "Hello", key="a-rejected-key")).status == 401


async def test_each_key_is_refused_as_often_as_the_script_says(model):
    answers = [await ask(model, "refuse: 2", key) for key in "aaab"]
    assert [answer.status for answer in answers] == [429, 429, 200, 429]
    assert answers[0].headers["retry-after"] == "1"


async def test_each_error_is_answered_once_and_only_after_the_calls_above_it(model):
    script = {"type": "text", "text": "error: 529\n$ ls\nerror: 403 Not by this proxy"}
    after_the_call = [script, {"type": "tool_result", "content": ""}]
    answers = [await ask(model, each) for each in ([script], [script], after_the_call, after_the_call)]
    assert [answer.status for answer in answers] == [529, 200, 403, 200]
    assert [(await answers[index].json())["error"] for index in (0, 2)] == [
        {"type": "overloaded_error", "message": "Overloaded"},
        {"type": "permission_error", "message": "Not by this proxy"},
    ]


async def test_a_hanging_request_is_recorded_while_others_are_answered(model):
    hanging = asyncio.create_task(ask(model, "hang"))
    while not await record(model, "hang"):
        assert not hanging.done()
    assert (await ask(model, "Hello")).status == 200
    assert not hanging.done()
    hanging.cancel()


async def test_the_record_is_searched_by_message_or_key(model):
    await ask(model, "apples", key="first")
    await ask(model, "pears", key="second")
    assert [seen["key"] for seen in await record(model, "apples")] == ["first"]
    assert [seen["messages"] for seen in await record(model, "second")] == [["pears"]]


async def events(answer):
    return [json.loads(line[6:]) for line in (await answer.text()).splitlines() if line.startswith("data: ")]


async def ask_openai(model, *items, **fields):
    body = {"model": "any", "input": items, **fields}
    *_, done, _ = await events(await model.post("/v1/responses", json=body))
    return done["item"]


def message(role, text):
    return {"role": role, "content": [{"type": "input_text", "text": text}]}


async def test_openai_continues_after_a_result_and_ignores_the_agents_own_context(model):
    result = {"type": "function_call_output", "output": "1"}
    context = message("user", "<environment_context>\n$ not the user")
    item = await ask_openai(model, message("user", "$ one\n$ two"), result, context, tools=[{"name": "bash"}])
    assert (item["name"], json.loads(item["arguments"])) == ("bash", {"command": "two"})


@pytest.mark.parametrize(("mode", "asks"), [("read-only", True), ("danger-full-access", False)])
async def test_codex_is_asked_to_leave_its_sandbox_only_while_it_is_in_one(model, mode, asks):
    tools = {"type": "additional_tools", "tools": [{"name": "functions", "tools": [{"name": "exec"}]}]}
    modes = [message("developer", f"`sandbox_mode` is `{each}`") for each in ("read-only", mode)]
    item = await ask_openai(model, tools, *modes, message("user", "$ ls"))
    assert 'tools.exec_command({"cmd": "ls"' in item["input"]
    assert ("require_escalated" in item["input"]) == asks


async def test_gemini_is_answered_and_recorded_with_the_model_in_its_path(model):
    body = {
        "contents": [{"role": "user", "parts": [{"text": "$ ls"}, {"text": "<session_context>"}]}],
        "tools": [{"functionDeclarations": [{"name": "run_shell_command"}]}],
    }
    path = "/v1beta/models/gemini-2.5-pro:streamGenerateContent"
    [event] = await events(await model.post(path, json=body, headers={"x-goog-api-key": "mine"}))
    assert event["candidates"][0]["content"]["parts"][0]["functionCall"]["args"] == {"command": "ls"}
    assert [seen["model"] for seen in await record(model, "mine")] == ["gemini-2.5-pro"]
