"""x"""

from dataclasses import dataclass

from agentsession.domain.backoff import Backoff


@dataclass(frozen=True)
class Delays:
    """In seconds."""

    clone: Backoff = Backoff(1, 10)
    setup: Backoff = Backoff(5, 120)
    start: Backoff = Backoff(1, 30)
    push: Backoff = Backoff(2, 60)
    provider: Backoff = Backoff(10, 600)
    silent_outage: float = 300
    """How long a provider that is down is tried again before anybody is told."""
    cycle_after_job: float = 120
    """How long an agent may take to begin the cycle that follows its background work."""
    possible_cycle_after_job: float = 20
    """The same, when it may have heard of that work's end already."""
    probe: float = 2
    """Between asking an adapter whether its agent lives."""
    poll: float = 1
    """Between looks at the limits and the disk."""
    checkpoint: float = 10
    """A crash forgets at most this much working time."""
    progress: float = 3
    cancel: float = 10
    """An agent that has not ended a cancelled turn by then is restarted."""
    handshake: float = 180
    disk_retry: float = 60
    """Before a turn that ran out of room goes on, if the volume does not look full."""
