"""The runner's backoffs, timeouts and polling intervals."""

from dataclasses import dataclass

from agentsession.domain.backoff import Backoff


@dataclass(frozen=True)
class Delays:
    """All values are in seconds. Each backoff spaces the retries of the step that it is named after."""

    clone: Backoff = Backoff(1, 10)
    setup: Backoff = Backoff(5, 120)
    start: Backoff = Backoff(1, 30)
    push: Backoff = Backoff(2, 60)
    provider: Backoff = Backoff(10, 600)
    silent_outage: float = 300
    """How long the runner retries an unavailable model provider before it reports the outage."""
    cycle_after_job: float = 120
    """How long to wait for the agent to start a cycle after one of its background jobs has ended."""
    possible_cycle_after_job: float = 20
    """The same wait, when the model may already know that the job has ended."""
    probe: float = 2
    """The interval at which an adapter is asked whether the agent behind it is alive."""
    poll: float = 1
    """The interval at which limits, free space, background jobs and downloads are checked."""
    checkpoint: float = 10
    """The interval at which working time is saved. A crash loses at most this much of it."""
    progress: float = 3
    """The shortest interval between reports that show nothing new but progress."""
    cancel: float = 10
    """How long an agent has to end a cancelled turn before it is restarted."""
    handshake: float = 180
    """How long an agent has to start and open its conversation."""
    disk_retry: float = 60
    """The wait before retrying a turn that ran out of disk space while the volume still had room."""
