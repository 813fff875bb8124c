"""What the deciders have found out about a session. `session_state.py` turns that into its state."""

from dataclasses import dataclass

from agentsession.domain.facts import Cause
from agentsession.domain.resources.status import SessionAxis


@dataclass(frozen=True, slots=True)
class AgentUnavailable:
    """The agent may be dead, or it has died and has no new pod yet."""

    cause: Cause
    needs_person: bool = False


@dataclass(frozen=True, slots=True)
class PendingStart:
    """A start is under way, and the agent is not at work yet."""

    obstacle: Cause | None
    """What holds the start up. None keeps the reason that the status shows already."""
    needs_person: bool = False


@dataclass(frozen=True, slots=True)
class Findings:
    """Several findings can be set at once. With none, the session keeps its state."""

    end: Cause | None = None
    """Why the session ends now."""
    unmet_precondition: Cause | None = None
    """Why the session may not run, or may not have a pod yet."""
    unavailable: AgentUnavailable | None = None
    pending_start: PendingStart | None = None
    state_follows_agent: bool = False
    """The pod is healthy, or was stopped on purpose, so the state follows from the agent and its work."""
    new_start: Cause | None = None
    """Why a start begins now."""
    from_backup: SessionAxis | None = None
    """The state that the session had before a backup dropped its status."""
