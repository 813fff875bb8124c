"""Decides when to reconcile the branch, and passes the result on to the agent and the operator."""

import time
from contextlib import suppress

from agentsession.domain.protocol.conversation import MAX_NOTE, Work
from agentsession.domain.states import Reaction
from agentsession.domain.text import paragraphs
from agentsession.runner.failure import FailureError
from agentsession.runner.git import messages
from agentsession.runner.git.branch import Branch
from agentsession.runner.git.errors import NeedsAgentError
from agentsession.runner.git.work import measure, push_and_measure
from agentsession.runner.layout import Layout
from agentsession.runner.state.status import RunnerStatus


class BranchSync:
    def __init__(self, layout: Layout, status: RunnerStatus, branch: Branch) -> None:
        self._layout = layout
        self._status = status
        self._branch = branch
        self._failures = 0
        self._retry_at = 0.0
        self._notices: tuple[str, ...] = ()
        self._problem: NeedsAgentError | None = None

    @property
    def is_pending(self) -> bool:
        """A push has to be retried, or a merge or a new base from the operator has yet to be handled."""
        work, branch = self._status.work, self._branch
        return (
            work.push == "retrying"
            or branch.has_new_guidance
            or work.merged_head != branch.file.record.merged_head
        )

    @property
    def is_due(self) -> bool:
        return self.is_pending and time.monotonic() >= self._retry_at

    async def measure(self) -> None:
        """Updates the reported work from the clone as it is. Needs no network."""
        async with self._branch.lock:
            self._report(await measure(self._branch, self._layout))
        self._retry_at = 0

    async def push(self) -> None:
        """Reconciles the branch, pushes it and reports the result. Call it while the agent is stopped."""
        status, earlier, turn = self._status, self._status.work, self._status.state.open_turn
        is_finished = not status.state.background and (not turn or turn.stage in ("answered", "waiting"))
        async with self._branch.lock:
            work = self._report(await push_and_measure(self._branch, self._layout, is_finished=is_finished))
        self._failures = self._failures + 1 if self.is_pending else 0
        # Still pending without an error means that the branch moved meanwhile. The first such retry is
        # immediate.
        waits = self._failures > (0 if work.push_error else 1)
        wait = self._layout.delays.push.after(self._failures) if waits else 0
        self._retry_at = time.monotonic() + wait
        if work.push_error and work.push_error != earlier.push_error:
            status.transcript.note(f"The push failed. {work.push_error}")
        elif work.push == "ok" and work.commits and (work.head, work.push) != (earlier.head, earlier.push):
            status.transcript.note(f"{self._branch.name} is pushed, at {work.head[:10]}.")

    async def pull_and_describe(self) -> str:
        """Pulls what others did, and returns the text that tells the agent. It repeats until `mark_told`."""
        branch, self._problem, advice = self._branch, None, ""
        async with branch.lock:
            try:
                await branch.pull()
                if await branch.checkout.is_not_checked_out():
                    advice = messages.not_checked_out(branch.name)
            except NeedsAgentError as problem:
                self._problem = problem
                advice = "" if self._is_turn_about(str(problem)) else str(problem)
            except (FailureError, OSError) as error:
                self._status.transcript.note(f"The turn starts without a fetch: {error}")
            self._notices = branch.file.record.notices
        return self._status.transcript.sanitize(paragraphs(*self._notices, advice))

    def mark_told(self) -> None:
        """Records that the agent has received the text that `pull_and_describe` last returned."""
        record, problem = self._branch.file.record, self._problem
        is_told_of_deletion = messages.deleted(self._branch.name) in self._notices
        with suppress(OSError):  # On a full volume, the agent is simply told again.
            self._branch.file.update(
                notices=tuple(each for each in record.notices if each not in self._notices),
                may_recreate=record.may_recreate or is_told_of_deletion,
                asked_on_branch=(problem and problem.on_branch) or record.asked_on_branch,
                asked_on_base=(problem and problem.on_base) or record.asked_on_base,
            )
        self._notices, self._problem = (), None

    def _is_turn_about(self, problem: str) -> bool:
        """Tells whether the operator started this turn to report this very problem to the agent."""
        status = self._status
        return Reaction.AGENT_IDLE in status.state.ledger.reactions and status.work.push_error == problem

    def _report(self, work: Work) -> Work:
        sanitize = self._status.transcript.sanitize
        texts = {
            name: sanitize(getattr(work, name), MAX_NOTE) for name in ("subject", "uncommitted", "push_error")
        }
        self._status.work = work = work.replace(**texts)
        return work
