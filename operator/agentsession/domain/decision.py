"""What `decide` returns: the session's next status, and what should be under way once that is stored."""

from dataclasses import dataclass
from datetime import datetime

from agentsession.domain.effects import Effect, Event
from agentsession.domain.facts import Pod
from agentsession.domain.forge import Lookup
from agentsession.domain.resources.status import SessionStatus


@dataclass(frozen=True, slots=True)
class Decision:
    status: SessionStatus
    effects: tuple[Effect, ...] = ()
    events: tuple[Event, ...] = ()
    """What changed in the status. They are recorded only if the status is written."""
    link_to: Pod | None = None
    """The pod that the operator should keep a link to."""
    watch: Lookup | None = None
    """The pull request that the forge poller should follow."""
    refresh: bool = False
    """Whether the poller should read that pull request now."""
    requeue_at: datetime | None = None
    """When to decide again, even if nothing new has been observed."""
