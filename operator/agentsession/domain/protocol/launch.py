"""What the programs in a session's pods are told, in CONFIG_VARIABLE, and what an inspection answers."""

from typing import Annotated

from pydantic import Field

from agentsession.domain.base import Model
from agentsession.domain.protocol.conversation import LastDeath
from agentsession.domain.protocol.link import Guidance, Totals
from agentsession.domain.resources.agent import Agent


class Remote(Model):
    """All that the gate needs."""

    url: str
    branch: str
    also_reads: tuple[str, ...] = ()


class RunnerConfig(Model):
    session: str
    token_hash: str
    remote: Remote
    base_branch: str | None = None
    """By default, the remote's HEAD."""
    submodules: bool = False
    lfs: bool = False
    filter: str | None = None
    setup_once: str = ""
    setup_every_start: str = ""
    agent: Agent
    working_seconds_limit: float
    cost_usd_limit: float
    epoch: int = 0
    """Differs after a restore, which arms the limits again."""
    earlier_totals: Totals = Totals()
    """Where a new journal starts counting, if an earlier volume was lost."""
    guidance: Guidance = Guidance()
    last_death: LastDeath | None = None
    """How the pod before this one ended, unless the operator stopped it."""


class Inspection(Model):
    """An inspection pod's termination message. It is proof only with exit code 0."""

    unsaved: Annotated[tuple[Annotated[str, Field(max_length=200)], ...], Field(max_length=15)]
