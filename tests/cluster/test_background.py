"""What Claude Code starts in the background belongs to its turn."""

from tests.cluster.harness.sessions import PAUSE, commit, tool

WAITS = "waiting for its background work"
UNTIL_TOLD = "until [ -e ~/proceed ]; do sleep 0.2; done"


def test_a_command_that_outlives_its_time_out_is_pushed_before_the_session_is_done(project):
    slow = f"{UNTIL_TOLD}; {commit().removeprefix('$ ')}"
    session = project.start(tool("Bash", command=slow, timeout=1000), doneWhen="TurnEnds", allowEmpty=True)
    session.wait_for(session="working", message=WAITS)

    session.proceed()

    session.wait_for(session="done/turn_complete", pr="open")
    assert session.read("change.txt") == "changed\n"


def test_a_turn_waits_for_its_subagent_takes_messages_meanwhile_and_resumes_on_its_report(project):
    # The subagent's report is a script, which the agent runs when it resumes by itself.
    report = [commit("log", "reported"), "say: All is in."]
    subagent_task = "\n".join([PAUSE, "$ echo subagent >> log", *(f"say: {line}" for line in report)])
    session = project.start(
        "\n".join([commit("log", "first"), tool("Agent", description="Draft it", prompt=subagent_task)])
    )
    session.wait_for(session="working", message=WAITS, pr="open")
    session.send(commit("log", "message"))
    session.wait_for_push("log", "message")
    before = session.wait_for(session="working", message=WAITS)["usage"]

    session.proceed()

    status = session.wait_for(session="idle/turn_ended")
    assert session.read("log").split() == ["first", "message", "subagent", "reported"]
    assert (status["result"]["summary"], status["usage"]["turns"]) == ("All is in.", 2)
    assert float(status["usage"]["costUSD"]) > float(before["costUSD"])

    assert "subagent's tool\n  echo subagent >> log" in session.pod.logs()


def test_a_dev_server_delays_one_turn_and_the_next_pod_is_told_that_it_is_gone(project):
    server = tool("Bash", command="while sleep 0.2; do date; done", run_in_background=True)
    session = project.start(f"{server}\n{commit()}\n{tool('EnterWorktree')}")
    status = session.wait_for(session="working", message=WAITS, pr="open")
    assert status["result"]["summary"] == "The agent offers no tool named EnterWorktree."

    project.patch(timing={"backgroundGrace": "1s", "hibernateAfter": "1s"})
    session.wait_for(session="idle/turn_ended", runtime="exited/hibernated")

    session.send("Is it still up?")
    session.wait_for(turn=2)
    assert "will not report back" in project.conversation("Is it still up?")
