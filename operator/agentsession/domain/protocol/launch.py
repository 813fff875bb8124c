"""The configuration that a pod's programs get in CONFIG_VARIABLE, and the result of an inspection pod."""

from typing import Annotated

from pydantic import Field

from agentsession.domain.base import Model
from agentsession.domain.protocol.conversation import LastDeath
from agentsession.domain.protocol.link import Guidance, Totals
from agentsession.domain.resources.agent import Agent


class Remote(Model):
    """The gate's whole configuration: which repositories it serves, and which branch may be pushed."""

    url: str
    branch: str
    also_reads: tuple[str, ...] = ()


class RunnerConfig(Model):
    """The runner's configuration. It is part of the pod's spec, so it is fixed for the life of the pod."""

    session: str
    """The session's `namespace/name`."""
    token_hash: str
    """The hash of the token that the operator must present to open the link."""
    remote: Remote
    base_branch: str | None = None
    """None means the remote's default branch."""
    submodules: bool = False
    lfs: bool = False
    filter: str | None = None
    setup_once: str = ""
    setup_every_start: str = ""
    agent: Agent
    working_seconds_limit: float
    cost_usd_limit: float
    epoch: int = 0
    """How often the session was restored. When it changes, the runner resets the time and cost limits."""
    earlier_totals: Totals = Totals()
    """The usage in the session's status. On a new volume, the runner counts on from here."""
    guidance: Guidance = Guidance()
    """The guidance that applies until the operator sends another over the link."""
    last_death: LastDeath | None = None
    """How the previous pod died. None if there was none, or if the operator stopped it."""


class Inspection(Model):
    """The termination message of an inspection pod. It can be trusted only if the pod exited with code 0."""

    unsaved: Annotated[tuple[Annotated[str, Field(max_length=200)], ...], Field(max_length=15)]
    """A description of each piece of unsaved work. Empty if all work on the volume is saved."""
