"""Tests of `send`, `answer`, `suspend`, `resume`, `kill` and `restore`."""

import pytest

from agentsession.domain.limits import MAX_MESSAGE
from tests.cli.samples import asking, message_texts, session


def test_a_message_is_read_from_words_a_file_or_standard_input(api, agent, tmp_path):
    api.add(session())
    (tmp_path / "note").write_bytes("\ufeffone\r\ntwö\r\n".encode())
    agent("send", "task", "--interrupt", "two", "words")
    agent("send", "task", "-f", "note")
    agent("send", "task", "-", stdin=b"piped\n")
    agent("send", "task", "--", "--not", "-n", "options")
    assert message_texts(api) == ["two words", "one\ntwö", "piped", "--not -n options"]
    assert [each["interrupt"] for each in api.get("task")["spec"]["messages"]] == [True, False, False, False]
    assert "longer than" in agent("send", "task", "-", stdin=b"x" * (MAX_MESSAGE + 1)).err
    assert "UTF-8" in agent("send", "task", "-", stdin=b"\xff\xfe").err


def test_a_selector_reaches_every_live_match_and_no_other(api, agent):
    batch = {"labels": {"batch": "1"}}
    api.add(
        session("a", **batch),
        session("b", **batch),
        session("over", "done/turn_complete", **batch),
        session("c"),
    )
    assert agent("send", "-l", "batch=1", "Also", "this.").code == 0
    assert [message_texts(api, name) for name in ("a", "b", "over", "c")] == [
        ["Also this."],
        ["Also this."],
        [],
        [],
    ]
    agent("kill", "-l", "batch=1")
    assert [api.get(name)["spec"]["state"] for name in "abc"] == ["Killed", "Killed", "Running"]


def test_a_failure_on_one_session_does_not_stop_the_others(api, agent):
    api.add(session("over", "done/turn_complete"), session("live"))
    ran = agent("suspend", "over", "live")
    assert (ran.code, ran.out) == (1, "agentsession.agentsession.dev/live suspended\n")


@pytest.mark.parametrize("arguments", ["send task hello", "suspend task", "resume task", "shell task"])
def test_only_restore_reopens_a_killed_session(api, agent, arguments):
    api.add(session())
    agent("kill", "task")
    assert "kubectl agent restore task" in agent(*arguments.split()).err
    assert api.get("task")["spec"]["state"] == "Killed"


def test_a_restored_session_takes_a_message_before_the_operator_has_noticed(api, agent):
    api.add(session("task", "terminated/manually_killed", spec={"state": "Killed"}, handled={"killed": True}))
    assert [agent(*line.split()).code for line in ("restore task", "restore task", "send task hello")] == [
        0,
        1,
        0,
    ]
    assert api.get("task")["spec"].items() >= {"state": "Running", "restores": 1}.items()


@pytest.mark.parametrize(("workspace", "is_new"), [("retained", False), ("reclaimed", True)])
def test_show_and_restore_say_when_the_conversation_is_gone(api, agent, workspace, is_new):
    api.add(session("task", "terminated/auto_cleanup", workspace={"state": workspace}))
    assert ("new conversation" in agent("show", "task").out) == is_new
    assert ("new conversation" in agent("restore", "task").err) == is_new


def test_send_warns_when_the_agent_cannot_read_the_message_yet(api, agent):
    api.add(session(), asking("asks"))
    agent("suspend", "task")
    assert "once resumed" in agent("send", "task", "hello").err
    assert "once that is answered" in agent("send", "asks", "hello").err
    assert agent("resume", "task").out.endswith("task resumed\n")


def test_an_answer_is_for_the_request_that_was_seen_and_is_given_once(api, agent):
    api.add(asking(request="r2"))
    assert "something else" in agent("answer", "task", "allow", "--request", "r1").err
    assert agent("answer", "task", "Deny").out.endswith("denied: Run `npm publish`\n")
    assert "already: deny" in agent("answer", "task", "allow").err
    [message] = api.get("task")["spec"]["messages"]
    assert (message["request"], message["answer"]) == ("r2", "deny")
