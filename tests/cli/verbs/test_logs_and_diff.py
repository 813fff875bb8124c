"""Tests of `logs` and `diff`."""

import pytest

from tests.cli.samples import claim, pod, serve_readers, session

POD = "task-1a2b3c4d"


@pytest.fixture(autouse=True)
def idle_session(api):
    api.add(session("task", "idle/turn_ended"))
    api.put("persistentvolumeclaims", claim())


def test_a_running_pods_log_is_the_conversation_even_for_a_viewer(api, agent):
    api.put("pods", pod())
    api.log(POD, "agent", "one\n\x1b[31mtwo\x1b[0m \x1b]52;c;eA==\x07\n")
    api.forbidden.add(("patch", "agentsessions"))
    assert agent("logs", "task").out == "one\ntwo \\x1b]52;c;eA==\\x07\n"
    assert len(agent("logs", "task", "--tail", "1").rows) == 1
    assert "session-author" in agent("diff", "task").err


def test_a_session_without_an_agents_pod_is_read_without_a_change_to_its_spec(api, agent):
    api.put("pods", pod(role="inspection"))
    serve_readers(api, transcript="all of it\n", diff="+one\r\n-two\r\r\n")
    assert agent("logs", "task").out == "all of it\n"
    assert agent("diff", "task").out == "+one\r\n-two\r\n"
    assert api.get("task")["metadata"]["generation"] == 1


def test_a_stale_reader_pod_is_ignored_and_one_for_a_later_request_is_used(api, agent, meanwhile):
    def someone_else_asks():
        api.until(lambda: api.watches)
        api.logs[f"{POD}-read", "diff"] = "fresh\n"
        api.change("task", {"metadata": {"annotations": {"agentsession.dev/read": "later"}}})
        api.put("pods", pod(f"{POD}-read", "reader", "later", diff=ended))

    ended = {"terminated": {"exitCode": 0}}
    api.put("pods", pod(f"{POD}-read", "reader", "earlier", diff=ended))
    api.log(f"{POD}-read", "diff", "stale\n")
    meanwhile(someone_else_asks)
    assert agent("diff", "task").out == "fresh\n"


def test_a_failed_reader_pod_gives_an_error_and_no_diff(api, agent):
    serve_readers(api, diff="fatal: bad object\n", exit_code=1)
    ran = agent("diff", "task")
    assert (ran.code, ran.out) == (1, "")
    assert "fatal: bad object" in ran.err


def test_without_a_claim_the_error_names_the_pushed_branch(api, agent):
    api.remove(POD, "persistentvolumeclaims")
    assert "is on agent/task-1a2b3c4d" in agent("logs", "task").err


def test_a_log_that_starts_in_the_middle_neither_repeats_nor_hides_a_line(api, launch):
    whole = ["[10:00] agent\n", "  done\n", "  tail\n", "[10:01] agent\n", "  again\n"]
    serve_readers(api, transcript="".join(whole))
    process = launch("logs", "task", "-f")
    assert [process.stdout.readline() for _ in whole] == whole
    api.log(POD, "agent", "".join(["[Cut: only the end.]\n", *whole[2:], "[10:02] agent\n", "  done\n"]))
    api.put("pods", pod())
    api.add(session())
    assert [process.stdout.readline() for _ in range(2)] == ["[10:02] agent\n", "  done\n"]


def test_following_goes_through_every_pod_and_prints_each_line_once(api, launch):
    serve_readers(api, transcript="task\nok\n")
    process = launch("logs", "task", "-f")
    assert [process.stdout.readline() for _ in range(2)] == ["task\n", "ok\n"]
    for line in ("ok\n", "more\n"):
        with api.lock:
            api.logs[POD, "agent"] = api.logs.get((POD, "agent"), "task\nok\n") + line
            api.put("pods", pod())
            api.add(session())
        assert process.stdout.readline() == line
        api.failures.append((503, "restarting"))
        api.remove(POD, "pods")
        assert "Trying again" in process.stderr.readline()
    api.add(session("task", "done/turn_complete"))
    assert process.communicate() == ("", "")
    assert process.returncode == 0


def test_a_log_of_many_blocks_keeps_every_line_and_character(api, agent):
    text = "".join(f"{n} {'é' * (n % 50)}\n" for n in range(30_000)) + "é" * 400_000 + "\r\nunfinished"
    serve_readers(api, transcript=text, diff=text)
    assert agent("diff", "task").out == text
    assert agent("logs", "task").out == text.replace("\r", "")
    assert agent("logs", "task", "--tail", "1").out == "unfinished"
    assert agent("logs", "task", "--tail", "0") == (0, "", "")


@pytest.mark.parametrize(
    ("diff", "is_complete"),
    [
        ("diff --git a/x b/x\n+[Cut: is part of this file]\n", True),
        ("The repository has not been cloned yet.\n", True),
        ("diff --git a/x b/x\n+tw\n[Cut: only the start of the diff is shown.]\n", False),
        ("+the log was rotated\n+before these lines\n", False),
    ],
)
def test_an_incomplete_diff_gets_a_warning_on_standard_error(api, agent, diff, is_complete):
    serve_readers(api, diff=diff)
    assert ("incomplete" not in agent("diff", "task").err) == is_complete
