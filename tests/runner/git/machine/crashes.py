"""Kills the runner just before or after its n-th git command."""

from contextlib import asynccontextmanager, contextmanager
from unittest.mock import patch

from agentsession.runner.git.plumbing.command import Git


class KilledError(Exception):
    """Nothing in the runner catches this."""


class CrashTimer:
    def __init__(self):
        self.left = None
        self.has_crashed = False

    def reset(self, left=None):
        self.left, self.has_crashed = left, False

    def tick(self):
        if self.left is not None:
            self.left -= 1
            self.has_crashed = self.left < 0
        if self.has_crashed:  # A dead runner starts no further command, not even to clean up.
            raise KilledError

    @contextmanager
    def installed(self):
        started = Git.started

        @asynccontextmanager
        async def counted(git, *arguments):
            self.tick()
            async with started(git, *arguments) as child:
                yield child
            self.tick()

        with patch.object(Git, "started", counted):
            yield self
