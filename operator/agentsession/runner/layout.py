"""Where things are in the pod, and how long the runner waits. Tests give other values."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from agentsession.domain import names
from agentsession.domain.backoff import Backoff


@dataclass(frozen=True)
class Pace:
    """In seconds."""

    clone: Backoff = Backoff(1, 10)
    setup: Backoff = Backoff(5, 120)
    start: Backoff = Backoff(1, 30)
    push: Backoff = Backoff(2, 60)
    provider: Backoff = Backoff(10, 600)
    outage: float = 300
    """How long a provider that is down is tried again before anybody is told."""
    report: float = 120
    """How long an agent may take to begin the cycle that follows its background work."""
    possible_report: float = 20
    """The same, when it may have heard of that work's end already."""
    probe: float = 2
    """Between asking an adapter whether its agent lives."""
    look: float = 1
    """Between looks at the limits and the disk."""
    checkpoint: float = 10
    """A crash forgets at most this much working time."""
    progress: float = 3
    cancel: float = 10
    """An agent that has not ended a cancelled turn by then is restarted."""
    handshake: float = 180
    room: float = 60
    """Before a turn that ran out of room goes on, if the volume does not look full."""


@dataclass(frozen=True)
class Layout:
    volume: Path = Path(names.VOLUME)
    tools: Path = Path(names.TOOLS)
    agent_secret: Path = Path(names.AGENT_SECRET)
    setup_secret: Path = Path(names.SETUP_SECRET)
    scratch: Path = Path("/tmp")
    termination_log: Path = Path("/dev/termination-log")
    link_host: str | None = None
    """By default, every address of the pod."""
    link_port: int = names.LINK_PORT
    gate_port: int = names.GATE_PORT
    guard_port: int = names.GUARD_PORT
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ)
    pace: Pace = Pace()

    @property
    def clone(self) -> Path:
        return self.volume / Path(names.CLONE).name

    @property
    def home(self) -> Path:
        return self.volume / Path(names.HOME).name

    @property
    def state(self) -> Path:
        """The runner's own files."""
        return self.volume / ".agentsession"

    @property
    def transcript(self) -> Path:
        return self.state / "transcript.txt"

    @property
    def own_path(self) -> str:
        """A PATH that finds the runner's own git before the image's."""
        return f"{self.tools}/bin:{self.environment.get('PATH', os.defpath)}"
