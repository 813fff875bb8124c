"""What an effect needs besides its own fields: whose it is, and the means to reach the outside."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from agentsession.domain.facts import Claim, Pod, Policy, Service
from agentsession.domain.names import Key
from agentsession.domain.resources.session import AgentSession
from agentsession.domain.text import Redactor
from agentsession.ports import Forge, ForgeError, Observer, Ports, Subject


@dataclass(frozen=True, slots=True)
class ProjectContext:
    """A session's project, as it was when the session was decided."""

    policy: Policy
    forge: Forge | None
    receivers: Sequence[str]
    redact: Redactor
    report_failure: Callable[[Service, Hashable, str | None], None]
    """Tells the project why one effect fails at its forge or its receivers, or that it no longer does."""


@dataclass(frozen=True, slots=True)
class Context:
    """The context of a claim whose session is gone. It is enough for any ClaimEffect."""

    ports: Ports
    observer: Observer
    """Is told the result of each effect, so the next decision need not wait for a watch."""
    key: Key
    subject: Subject
    """The session or the claim that the effects belong to."""


@dataclass(frozen=True, slots=True)
class SessionContext(Context):
    session: AgentSession
    pod: Pod | None
    claim: Claim | None
    known_project: ProjectContext | None
    """None if the session's project does not exist."""

    @property
    def project(self) -> ProjectContext:
        """For the effects that `decide` lists only while the project exists."""
        assert self.known_project is not None
        return self.known_project

    @property
    def forge(self) -> Forge:
        if self.project.forge is None:
            name = self.session.spec.project
            raise ForgeError(f"The forge can't be used: see `kubectl describe agp {name}`")
        return self.project.forge
