"""When the branch is brought in step with the remote, and what the agent and the operator hear of that."""

import time

from agentsession.domain.launch import RunnerConfig
from agentsession.domain.text import quote
from agentsession.runner.failure import FailureError
from agentsession.runner.git.branch import Branch, News
from agentsession.runner.git.command import Git
from agentsession.runner.layout import Layout
from agentsession.runner.state.status import Status


class BranchSync:
    def __init__(self, config: RunnerConfig, layout: Layout, status: Status, git: Git) -> None:
        self._name = config.remote.branch
        self._backoff = layout.pace.push
        self._status = status
        self._branch = Branch(git, self._name, status.transcript.safe, status.state.merged_head)
        self._failures = 0
        self._retry_at = 0.0
        self._news = News()

    @property
    def is_owed(self) -> bool:
        """A push has to be tried again, or the operator has told of a merge or a new base."""
        return self._status.work.push == "retrying" or self._merge_is_news()

    @property
    def is_due(self) -> bool:
        return self.is_owed and time.monotonic() >= self._retry_at

    async def measure(self) -> None:
        """Reports the clone as it is. Needs no network."""
        self._status.work = await self._branch.measure()
        self._retry_at = 0

    async def push(self) -> None:
        """Reconciles the branch with the remote, and reports the result. For when the agent has stopped."""
        status, earlier = self._status, self._status.work
        status.work = work = await self._branch.settle(status.guidance.merged_head[:64])
        if work.merged_head != status.state.merged_head:
            status.journal.note(status.state.but(merged_head=work.merged_head))
        self._failures = self._failures + 1 if work.push == "retrying" else 0
        self._retry_at = time.monotonic() + (self._backoff.after(self._failures) if self._failures else 0)
        if work.push_error and work.push_error != earlier.push_error:
            status.transcript.note(f"The push failed. {work.push_error}")
        elif work.push == "ok" and work.commits and (work.head, work.push) != (earlier.head, earlier.push):
            status.transcript.note(f"{self._name} is pushed, at {work.head[:10]}.")

    async def news(self) -> str:
        """Takes in what others did, and returns the words for the agent. The same again until `told`."""
        if self._merge_is_news() and self._status.state.turn and self._status.state.turn.stage == "taken":
            await self.push()
        try:
            self._news = news = await self._branch.catch_up(self._status.state.told_tip)
        except (FailureError, OSError) as error:
            self._status.transcript.note(f"The turn starts without a fetch: {error}")
            return ""
        if not news.commits:
            return ""
        commits, name = quote("\n".join(news.commits)), self._name
        if news.taken_in:
            return f"Others pushed these commits to {name}. Your checkout has them:\n{commits}"
        return f"Others pushed these commits to {name}. Keep them: run `git merge origin/{name}`.\n{commits}"

    def told(self) -> None:
        """The agent has had the words that `news` last returned."""
        if self._news.tip:
            self._status.journal.hold(self._status.state.but(told_tip=self._news.tip))

    def _merge_is_news(self) -> bool:
        return self._status.guidance.merged_head[:64] not in ("", self._branch.merged_head)
