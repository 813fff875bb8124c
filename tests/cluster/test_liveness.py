"""A dead agent is relaunched, an unresponsive one is `detecting`, and a live one is never declared dead."""

import pytest

from tests.cluster.harness.sessions import PAUSE, commit

TASK = f"$ echo before >> log\n{PAUSE}\n{commit('log', 'after')}"


def assert_task_ran_once(session):
    status = session.wait_for(session="idle/turn_ended", pr="open", runtime="alive")
    assert session.read("log").split() == ["before", "after"]
    assert "detecting" not in status
    return status


def kill_agent(session):
    pod = session.pod
    pod.exec(f"kill -KILL {pod.child_of(pod.child_of(1))}")


def test_a_pod_deleted_mid_turn_is_replaced_and_is_no_crash(new_project):
    session = new_project(limits={"relaunches": 0}).start(TASK)
    before = session.wait_until_paused()["runtime"]

    session.pod.delete()

    after = assert_task_ran_once(session)["runtime"]
    assert (after["podName"], after["podUid"] == before["podUid"]) == (before["podName"], False)
    session.wait_for_event("Detecting")
    assert "Stuck" not in session.event_reasons()


def test_a_resting_agent_becomes_idle_and_hibernates_when_its_pod_is_drained(new_project):
    session = new_project(timing={"idleAfter": "3s"}).start(commit())
    session.wait_for(session="idle/turn_ended", pr="open", activity="idle")

    session.pod.delete()

    session.wait_for(session="idle/turn_ended", runtime="exited/hibernated")
    session.pod.wait_until_gone()
    assert "Starting" not in session.event_reasons()
    session.send(commit(text="more"))
    session.wait_for_push("change.txt", "more")


def test_an_agent_that_runs_out_of_memory_is_reported_as_such_and_resumed(new_project):
    # In-memory files outlast each killed process, so the whole container is killed, even under cgroup v1.
    agent = {"name": "agent", "volumeMounts": [{"name": "memory", "mountPath": "/memory"}]}
    volume = {"name": "memory", "emptyDir": {"medium": "Memory"}}
    project = new_project(
        resources={"limits": {"memory": "768Mi"}},
        podTemplate={"spec": {"containers": [agent], "volumes": [volume]}},
    )
    session = project.start(TASK)
    session.wait_until_paused()

    session.exec("head --bytes=1G /dev/zero > /memory/filler 2> /dev/null &")

    assert_task_ran_once(session)
    session.wait_for_event("Starting", "ran out of memory")
    told = project.conversation("your container ran out of memory")
    assert told.count("echo before") == 1


def test_a_killed_agent_is_relaunched_until_limits_relaunches_is_spent(new_project):
    project = new_project(limits={"relaunches": 1})
    session = project.start("$ echo draft > draft.txt\n$ touch ~/paused\nhang")
    first = session.wait_until_paused()["runtime"]["podUid"]

    kill_agent(session)
    session.wait(lambda found: found["status"]["runtime"]["podUid"] != first, "a new pod")
    assert session.wait_for(session="working")["runtime"]["crashes"] == 1

    kill_agent(session)
    session.wait_for(session="terminated/agent_process_exited", message="2 times in a row", workspace="kept")
    assert session.conditions() == {"Stalled"}
    session.wait_for_event("AgentExited")


def test_a_frozen_runner_is_detecting_then_stuck_and_recovers_in_the_same_pod(project):
    session = project.start(TASK)
    pod = session.wait_until_paused()["runtime"]["podUid"]
    runner = session.pod.child_of(1)

    session.exec(f"kill -STOP {runner}")
    status = session.wait_for(session="stuck/probe_failure", runtime="probe_failed")
    assert status["detecting"]["attempts"] == 3
    session.wait_for_event("Detecting", "does not answer")

    session.exec(f"kill -CONT {runner}")
    session.wait_for(session="working", runtime="alive")
    session.proceed()
    assert assert_task_ran_once(session)["runtime"]["podUid"] == pod


def test_a_turn_without_progress_is_stuck_until_a_person_interrupts_it(project):
    session = project.start("$ touch ~/paused\nhang")
    session.wait_until_paused()

    project.patch(timing={"stallAfter": "3s"})
    session.wait_for(session="stuck/no_progress", runtime="alive", activity="active")
    session.wait_for_event("AgentStuck")

    session.send(commit(), interrupt=True)
    session.wait_for(session="idle/turn_ended", pr="open")


@pytest.mark.exclusive
def test_the_agent_keeps_working_while_the_operator_is_down(project, operator):
    session = project.start(TASK)
    pod = session.wait_until_paused()["runtime"]["podUid"]

    operator.scale(0)
    session.proceed()
    session.wait_for_push("log", "after")
    session.send(commit("log", "message"))
    operator.scale(1)

    status = session.wait_for(session="idle/turn_ended", pr="open", turn=2)
    assert session.read("log").split() == ["before", "after", "message"]
    assert status["runtime"]["podUid"] == pod
    session.wait_for_event("PullRequestOpened")
    assert "Detecting" not in session.event_reasons()
