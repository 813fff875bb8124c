"""How long a turn waits for each kind of background work."""

import os
import subprocess
from types import SimpleNamespace

import pytest

from agentsession.runner.agent.background import BackgroundWork
from agentsession.runner.agent.catalog import CATALOG
from agentsession.runner.agent.transcriber import ToolCall
from agentsession.runner.delays import Delays

GRACE = 600
PROCESS = {"type": "terminal", "terminalId": "a"}
SUBAGENT = {"type": "subagent", "sessionId": "b"}


class StoppedAgent:
    """An agent that has stopped, on a virtual clock."""

    def __init__(self, *jobs, agent="claude-code", tool="Bash"):
        self.clock, self.tool = SimpleNamespace(now=1), tool
        self.background = BackgroundWork(CATALOG[agent], Delays(), lambda: self.clock.now)
        self.lists(*jobs).background.agent_stopped()
        self.background.expire()

    def lists(self, *jobs):
        self.background.update_jobs("", jobs, lambda name: ToolCall(name, self.tool))
        return self

    def called(self, **call):
        self.background.call_ended(ToolCall(**call))
        return self

    def awaits(self, after=0):
        self.clock.now += after
        self.background.expire()
        return self.background.awaited(GRACE)


@pytest.mark.parametrize(
    ("job", "tool"), [(SUBAGENT, "Agent"), ({"type": "tool_call", "toolCallId": "c"}, "Workflow")]
)
def test_a_subagent_or_a_workflow_has_no_deadline(job, tool):
    assert StoppedAgent(job, tool=tool).awaits(after=100 * GRACE) == "subagent"


def test_each_process_is_waited_for_once():
    agent = StoppedAgent(PROCESS)
    assert [agent.awaits(after=GRACE - 1), agent.awaits(after=1)] == ["process", None]
    agent.background.agent_stopped()
    assert agent.lists(PROCESS).awaits() is None
    assert agent.lists(PROCESS, PROCESS | {"terminalId": "new"}).awaits() == "process"
    assert agent.background.titles == ("a", "new")


def test_a_subagent_that_only_waits_for_its_dev_server_has_the_deadline_of_a_process():
    agent = StoppedAgent(SUBAGENT)
    agent.awaits(after=GRACE)
    agent.background.set_subagent_state("b", idle=True)
    assert [agent.awaits(), agent.awaits(after=GRACE)] == ["process", None]
    agent.background.set_subagent_state("b", idle=False)
    assert agent.awaits() == "subagent"


def test_a_job_that_ended_is_waited_for_until_the_agent_wakes_for_it():
    agent = StoppedAgent(SUBAGENT).lists()
    assert (agent.awaits(after=Delays.cycle_after_job - 1), agent.background.needs_push) == ("process", True)
    agent.background.agent_woke()
    assert agent.awaits() is None


def test_an_agent_that_fails_to_wake_does_not_keep_its_turn_open():
    assert StoppedAgent(SUBAGENT).lists().awaits(after=Delays.cycle_after_job) is None


def test_an_agent_that_never_wakes_is_not_waited_for_but_its_jobs_commits_are_pushed():
    agent = StoppedAgent(PROCESS, agent="codex").lists()
    assert (agent.awaits(), agent.background.needs_push) == (None, True)


def test_a_wake_up_is_waited_for_unless_it_is_cancelled():
    scheduled = {"tool": "ScheduleWakeup", "output": "Next wakeup scheduled for 12:00:00 (in 1200s)."}
    agent = StoppedAgent().called(**scheduled)
    assert agent.awaits(after=1200) == "process"
    agent.background.agent_woke()
    assert agent.awaits() is None
    assert agent.called(**scheduled).called(tool="ScheduleWakeup", input={"stop": True}).awaits() is None


@pytest.mark.parametrize(
    "message",
    [
        "Background process started with PID {}.",
        "Command moved to background (PID: {}). Output hidden. Press Ctrl+B to view.",
    ],
)
def test_a_process_whose_pid_gemini_prints_is_waited_for_while_it_runs(message):
    with subprocess.Popen("cat", stdin=subprocess.PIPE) as child:
        agent = StoppedAgent(agent="gemini").called(output=message.format(child.pid))
        assert agent.awaits() == "process"
    assert (agent.awaits(), agent.background.needs_push) == (None, True)


def test_a_pid_in_another_agents_output_is_ignored():
    assert (
        StoppedAgent().called(output=f"Background process started with PID {os.getpid()}.").awaits() is None
    )
