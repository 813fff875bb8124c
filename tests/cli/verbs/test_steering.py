"""`send`, `answer`, `suspend`, `resume`, `kill`, `restore` and `shell`."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from agentsession.cli.kube import steering
from agentsession.cli.kube.cluster import Cluster
from agentsession.domain.limits import MAX_MESSAGE, MAX_MESSAGES
from tests.cli.samples import asking, session


def texts(api, name="task"):
    return [message.get("text") for message in api.get(name)["spec"]["messages"]]


def test_people_who_send_at_once_lose_no_message(api, connection):
    api.add(session())
    as_all_saw_it, sent = api.get("task"), [f"message {n}" for n in range(12)]
    with ThreadPoolExecutor(12) as pool:
        list(
            pool.map(
                lambda text: steering.steer(
                    Cluster(connection), as_all_saw_it, partial(steering.send, text=text)
                ),
                sent,
            )
        )
    assert sorted(texts(api)) == sorted(sent)


def test_delivered_messages_make_room_but_a_manifests_stay_while_there_is_some(api, agent):
    messages = [{"id": each, "text": each} for each in ("from-git", "cli-read", "cli-unread")]
    api.add(session(spec={"messages": messages}, delivered={"messages": ["from-git", "cli-read"]}))
    agent("send", "task", "new")
    assert texts(api) == ["from-git", "cli-unread", "new"]


@pytest.mark.parametrize(("read", "code", "left"), [(MAX_MESSAGES - 1, 0, 2), (0, 1, MAX_MESSAGES)])
def test_a_full_list_gives_up_only_what_was_delivered(api, agent, read, code, left):
    ids = [f"m{n}" for n in range(MAX_MESSAGES)]
    api.add(
        session(
            spec={"messages": [{"id": each, "text": each} for each in ids]},
            delivered={"messages": ids[:read]},
        )
    )
    assert agent("send", "task", "new").code == code
    assert len(texts(api)) == left


def test_a_message_comes_as_words_a_file_or_input_however_it_was_saved(api, agent, tmp_path):
    api.add(session())
    (tmp_path / "note").write_bytes("\ufeffone\r\ntwö\r\n".encode())
    agent("send", "task", "--interrupt", "two", "words")
    agent("send", "task", "-f", "note")
    agent("send", "task", "-", stdin=b"piped\n")
    agent("send", "task", "--", "--not", "-n", "options")
    assert texts(api) == ["two words", "one\ntwö", "piped", "--not -n options"]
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
    assert [texts(api, name) for name in ("a", "b", "over", "c")] == [["Also this."], ["Also this."], [], []]
    agent("kill", "-l", "batch=1")
    assert [api.get(name)["spec"]["state"] for name in "abc"] == ["Killed", "Killed", "Running"]


def test_one_refusal_does_not_stop_the_others(api, agent):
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


def test_a_message_that_must_wait_says_so(api, agent):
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


@pytest.mark.parametrize(
    ("manager", "operation", "owns", "applied", "warning"),
    [
        ("kustomize-controller", "Apply", "state", None, "Flux manages spec.state"),
        ("argocd-controller", "Update", "state", {"state": "Running"}, "Argo CD manages spec.state"),
        ("argocd-controller", "Update", "state", {"project": "shop"}, None),
        ("kustomize-controller", "Apply", "prompt", None, None),
        ("kubectl-client-side-apply", "Update", "state", None, None),
    ],
)
def test_a_field_that_gitops_would_put_back_gets_a_warning(
    api, agent, manager, operation, owns, applied, warning
):
    owned = session()
    entry = {"manager": manager, "operation": operation, "fieldsV1": {"f:spec": {f"f:{owns}": {}}}}
    owned["metadata"]["managedFields"] = [entry]
    if applied:
        owned["metadata"]["annotations"] = {
            "kubectl.kubernetes.io/last-applied-configuration": json.dumps({"spec": applied})
        }
    api.add(owned)
    ran = agent("suspend", "task")
    assert ran.code == 0
    assert warning in ran.err if warning else not ran.err


@pytest.fixture
def holding(api):
    """The operator lets the agent rest. `false` stands in for kubectl exec."""

    def operator(_, item):
        status = {"observedGeneration": item["metadata"]["generation"], "runtime": {"state": "alive"}}
        api.change("task", {"status": status})

    api.operator = operator


@pytest.mark.parametrize("before", ["Running", "Suspended", "Held"])
def test_shell_leaves_the_session_as_it_found_it_and_tells_the_agent(api, agent, holding, before):
    api.add(session(spec={"state": before}))
    assert agent("shell", "task", "-m", "I fixed it.", "--", "make").code == 1
    assert "Held" in [item["spec"]["state"] for *_, item in api.changes]
    assert api.get("task")["spec"]["state"] == before
    assert texts(api)[0].endswith("keep what they changed.\n\nI fixed it.")


def test_shell_enters_a_failing_start_once_the_kubelet_shows_its_container(api, launch):
    failing = {
        "session": {"reason": "clone_failed"},
        "runtime": {"state": "unknown"},
        "observedGeneration": 2,
    }
    api.add(session())
    api.change("task", {"status": failing})
    name = api.get("task")["status"]["workspace"]["claimName"]
    process = launch("shell", "task", "--silent", "--", "make")
    api.until(lambda: api.watches)
    running = {"containerStatuses": [{"name": "agent", "state": {"running": {}}}]}
    api.put("pods", {"metadata": {"name": name, "namespace": "demo"}, "status": running})
    assert "Released task." in process.communicate()[1]


def test_a_shell_that_never_opened_releases_the_hold_and_tells_nothing(api, agent):
    api.add(session())
    assert "not ready in time" in agent("shell", "task", "--timeout", "0").err
    assert (api.get("task")["spec"]["state"], texts(api)) == ("Running", [])


def test_a_closed_terminal_releases_the_hold(api, launch):
    api.add(session())
    process = launch("shell", "task", start_new_session=True)
    api.until(lambda: api.watches)
    os.killpg(process.pid, signal.SIGHUP)
    process.wait()
    assert [item["spec"]["state"] for *_, item in api.changes] == ["Running", "Held", "Running"]


def test_whoever_may_not_exec_holds_nothing(api, agent):
    api.add(session())
    api.forbidden.add(("create", "pods/exec"))
    assert "project-admin" in agent("shell", "task").err
    assert len(api.changes) == 1
