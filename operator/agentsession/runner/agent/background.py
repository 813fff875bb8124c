"""Tracks the agent's background jobs, and says whether its turn must still wait for them.

The turn waits for subagents, workflows and scheduled wake-ups until they report back. A process may never
exit, so the turn waits for it only once, for the grace period. A subagent that is only waiting for a process
is treated like that process.
"""

import os
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from agentsession.domain.base import Json
from agentsession.domain.protocol.link import Awaited
from agentsession.runner.agent.catalog import CatalogRow
from agentsession.runner.agent.transcriber import ToolCall
from agentsession.runner.delays import Delays

# Claude Code's tools, recognised by name. The protocol doesn't distinguish a workflow from a watcher, and
# doesn't report wake-ups.
_WORKFLOW = "Workflow"
_WAKE_UP = "ScheduleWakeup"
_WAKES_IN = re.compile(r"\(in (\d+)s\)")
_WAKES_EARLY_BY = 5


@dataclass
class _Job:
    title: str
    is_process: bool
    owner: str = ""
    """The subagent that started the job. Empty if the agent itself did."""
    pid: int | None = None
    """Set only for a process that the agent does not list, and that the runner must poll."""
    awaited_since: float | None = None


class BackgroundWork:
    def __init__(self, row: CatalogRow, delays: Delays, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._row = row
        self._delays = delays
        self._jobs: dict[str, _Job] = {}
        self._unreported: list[str] = []
        """The titles of the jobs that have ended without the model having been told yet."""
        self._report_by = 0.0
        self._wakes_at: float | None = None
        self.needs_push = False
        """A job has ended since the latest push, and may have left commits."""

    @property
    def titles(self) -> tuple[str, ...]:
        """The titles of everything that would be lost if the agent's process ended."""
        wake_up = ["the wake-up that you scheduled"] if self._wakes_at else []
        return (*(job.title for job in self._jobs.values()), *self._unreported, *wake_up)

    def has(self, name: object) -> bool:
        return name in self._jobs

    def is_process(self, name: object) -> bool:
        return isinstance(name, str) and name in self._jobs and self._jobs[name].is_process

    def awaited(self, grace: float) -> Awaited | None:
        """Returns the kind of work that the turn must still wait for, if any."""
        now = self._clock()
        if not all(job.is_process for job in self._jobs.values()):
            return "subagent"
        if self._unreported or self._wakes_at:
            return "process"
        starts = (job.awaited_since or now for job in self._jobs.values())
        return "process" if any(now < since + grace for since in starts) else None

    def update_jobs(self, owner: str, items: Iterable[Json], describe: Callable[[str], ToolCall]) -> None:
        """Replaces the jobs of the agent, or of the subagent `owner`, with the complete list that it sent."""
        kinds = {_name(item): item.get("type") for item in items}
        for name, job in list(self._jobs.items()):
            if job.owner == owner and job.pid is None and name not in kinds:
                self._end(name)
        for name in kinds.keys() - self._jobs.keys():
            call = describe(name)
            is_process = kinds[name] != "subagent" and call.tool != _WORKFLOW
            self._jobs[name] = _Job(call.title, is_process, owner)

    def set_subagent_state(self, name: str, *, idle: bool) -> None:
        """Treats an idle subagent as a process: it stays listed only while a process of its own runs."""
        if job := self._jobs.get(name):
            job.is_process = idle

    def call_ended(self, call: ToolCall) -> None:
        """Handles the end of a tool call of the main agent, which may have started a job or a wake-up.

        The model learns of all ended jobs together with the call's result.
        """
        self._unreported.clear()
        if call.tool == _WAKE_UP and call.input.get("stop"):
            self._wakes_at = None
        elif call.tool == _WAKE_UP and (delay := _WAKES_IN.search(call.output)):
            self._wakes_at = self._clock() + int(delay[1])
        elif self._row.background_pid and (pid := re.match(self._row.background_pid, call.output)):
            self._jobs[pid[1]] = _Job(call.title, is_process=True, pid=int(pid[1]))

    def agent_woke(self) -> None:
        """Handles a cycle that the agent started by itself. One ended job, or the wake-up, caused it."""
        if self._unreported:
            del self._unreported[0]
        elif self._wakes_at and self._clock() > self._wakes_at - _WAKES_EARLY_BY:
            self._wakes_at = None

    def agent_stopped(self) -> None:
        # If a job ended during the model's last reply, the model may know already, or a new cycle may follow.
        self._report_by = self._clock() + self._delays.possible_cycle_after_job

    def expire(self) -> None:
        """Starts grace periods, and drops exited processes and overdue waits.

        Call it while the agent is idle.
        """
        now = self._clock()
        for name, job in list(self._jobs.items()):
            if job.is_process:
                job.awaited_since = job.awaited_since or now
            if job.pid and not _is_running(job.pid):
                self._end(name)
        if now >= self._report_by:
            self._unreported.clear()
        if self._wakes_at and now >= self._wakes_at + self._delays.cycle_after_job:
            self._wakes_at = None

    def _end(self, name: str) -> None:
        job = self._jobs.pop(name)
        self.needs_push = True
        # The agent will start a cycle for this job, but looks idle until the model begins to answer.
        if self._row.wakes_for_jobs:
            self._unreported.append(job.title)
            self._report_by = self._clock() + (
                self._delays.possible_cycle_after_job if job.owner else self._delays.cycle_after_job
            )


def _name(item: Json) -> str:
    return str(item.get("terminalId") or item.get("toolCallId") or item.get("sessionId") or item)


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (OSError, OverflowError):
        return False
    return True
