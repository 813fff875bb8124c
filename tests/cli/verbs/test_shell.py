"""Tests of `shell`."""

import os
import signal

import pytest

from tests.cli.samples import message_texts, session


@pytest.fixture
def pausing_operator(api):
    """Makes the fake operator report the agent as paused. `false` stands in for `kubectl exec`."""

    def operator(_, item):
        status = {"observedGeneration": item["metadata"]["generation"], "runtime": {"state": "alive"}}
        api.change("task", {"status": status})

    api.operator = operator


@pytest.mark.parametrize("before", ["Running", "Suspended", "Held"])
def test_shell_restores_the_earlier_state_and_tells_the_agent(api, agent, pausing_operator, before):
    api.add(session(spec={"state": before}))
    assert agent("shell", "task", "-m", "I fixed it.", "--", "make").code == 1
    assert "Held" in [item["spec"]["state"] for *_, item in api.changes]
    assert api.get("task")["spec"]["state"] == before
    assert message_texts(api)[0].endswith("keep what they changed.\n\nI fixed it.")


def test_shell_enters_a_pod_whose_start_fails_once_its_container_runs(api, launch):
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


def test_a_shell_that_never_opened_releases_the_hold_and_sends_no_message(api, agent):
    api.add(session())
    assert "not ready in time" in agent("shell", "task", "--timeout", "0").err
    assert (api.get("task")["spec"]["state"], message_texts(api)) == ("Running", [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_ctrl_c_or_a_closed_terminal_releases_the_hold(api, launch, number):
    api.add(session())
    process = launch("shell", "task", start_new_session=True)
    api.until(lambda: api.watches)
    os.killpg(process.pid, number)
    process.wait()
    assert [item["spec"]["state"] for *_, item in api.changes] == ["Running", "Held", "Running"]


def test_a_user_who_may_not_exec_does_not_hold_the_session(api, agent):
    api.add(session())
    api.forbidden.add(("create", "pods/exec"))
    assert "project-admin" in agent("shell", "task").err
    assert len(api.changes) == 1
