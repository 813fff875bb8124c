"""The paths, ports and delays that the runner uses. The defaults are the pod's, and tests pass their own."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from agentsession.domain import names
from agentsession.runner.delays import Delays


@dataclass(frozen=True)
class Layout:
    volume: Path = Path(names.VOLUME)
    tools: Path = Path(names.TOOLS)
    agent_secret: Path = Path(names.AGENT_SECRET)
    setup_secret: Path = Path(names.SETUP_SECRET)
    scratch: Path = Path("/tmp")
    termination_log: Path = Path("/dev/termination-log")
    link_host: str | None = None
    """The address that the link listens on. None means every address of the pod."""
    link_port: int = names.LINK_PORT
    gate_port: int = names.GATE_PORT
    guard_port: int = names.GUARD_PORT
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ)
    delays: Delays = field(default_factory=Delays)

    @property
    def clone(self) -> Path:
        return self.volume / Path(names.CLONE).name

    @property
    def home(self) -> Path:
        return self.volume / Path(names.HOME).name

    @property
    def state(self) -> Path:
        """The folder for the runner's own files."""
        return self.volume / ".agentsession"

    @property
    def transcript(self) -> Path:
        return self.state / "transcript.txt"

    @property
    def tools_first_path(self) -> str:
        """A PATH that finds the runner's own git before the image's."""
        return f"{self.tools}/bin:{self.environment.get('PATH', os.defpath)}"
