"""The failure that only the agent can fix."""

from agentsession.runner.failure import FailureError


class NeedsAgentError(FailureError):
    """The branch can't be pushed, and a retry won't help. The message tells the agent what to do."""

    def __init__(self, text: str, *, on_branch: str | None = None, on_base: str | None = None) -> None:
        """`on_branch` or `on_base` is the head on which the message asks the agent to redo its changes."""
        super().__init__(text)
        self.on_branch = on_branch
        self.on_base = on_base

    def with_prefix(self, prefix: str) -> "NeedsAgentError":
        return NeedsAgentError(f"{prefix} {self}", on_branch=self.on_branch, on_base=self.on_base)
