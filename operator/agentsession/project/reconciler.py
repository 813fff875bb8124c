"""The project's reconciler: turns what is known about a project into its policy and its status.

Its parts observe in the background, and call `_reconcile` when they learn something. That never waits and
never fails, so there is always a policy for the project's current generation.
"""

from collections.abc import Callable, Hashable

from agentsession.background import CoalescingTask
from agentsession.decide.project.intake import IssueSource
from agentsession.decide.project.policy import project_policy
from agentsession.decide.project.status import project_status
from agentsession.domain.facts import ProjectFacts, Service
from agentsession.domain.forge import Hint
from agentsession.domain.resources.project import AgentProject
from agentsession.ports import Ports
from agentsession.project.connection import ForgeConnection
from agentsession.project.credentials import Credentials
from agentsession.project.intake import Intake, SessionCache
from agentsession.project.poller import ForgePoller
from agentsession.project.repository import RepositoryAccess
from agentsession.project.secrets import SecretReader, SecretsPoller
from agentsession.project.spending import DailySpending
from agentsession.session.context import ProjectContext


class ProjectReconciler:
    def __init__(
        self,
        resource: AgentProject,
        ports: Ports,
        cache: SessionCache,
        secrets: SecretReader,
        on_policy: Callable[[], None],
    ) -> None:
        """`on_policy` is called whenever the project's sessions have a new policy to be decided under."""
        self.resource, self._ports, self._cache, self._on_policy = resource, ports, cache, on_policy
        self.connection = ForgeConnection(ports.now, self._reconcile)
        self.poller = ForgePoller(self.connection, cache, ports.now)
        self.spending = DailySpending(resource.status.spending)
        self._secrets = SecretsPoller(resource, secrets, ports.now, self._use_credentials)
        self._repository = RepositoryAccess(resource, ports, self.connection, self._reconcile)
        self._intake: Intake | None = None
        self._effect_errors: dict[Service, dict[Hashable, str]] = {service: {} for service in Service}
        self._facts = self._gather_facts()
        self.policy = project_policy(resource.spec, self._facts)
        self._status_is_current = False
        self._status_writer = CoalescingTask(
            f"Writing the status of {resource.metadata.key}", self._write_status
        )

    @property
    def credentials(self) -> Credentials:
        return self._secrets.credentials

    def context(self) -> ProjectContext:
        """What the effects of the project's sessions need from it."""
        credentials = self.credentials
        return ProjectContext(
            self.policy, self.connection.forge, credentials.receivers, credentials.redact, self._note_effect
        )

    def update(self, resource: AgentProject) -> None:
        """Takes a later version of the same AgentProject."""
        known = self.resource.metadata
        if resource.metadata.version <= known.version:
            return
        self.resource, self._status_is_current = resource, False
        if resource.metadata.generation != known.generation:
            self._secrets.read_for(resource)
            self._publish(self._gather_facts())

    def tick(self) -> None:
        """Starts the polls that are due. It costs next to nothing when none is."""
        timing = self.resource.spec.timing
        self._secrets.tick(suspect=self._repository.problem is not None)
        self._repository.tick(timing.probe_every)
        self.poller.tick(timing.poll_every)
        if self._intake:
            self._intake.tick(timing.poll_every)
        self._reconcile()

    def take_hint(self, hint: Hint) -> None:
        """Takes a webhook's hint at what has changed on the forge."""
        self.poller.take_hint(hint)
        if hint.issues and self._intake:
            self._intake.list_soon()

    def cancel(self) -> None:
        for part in (self._secrets, self._repository, self.poller, self._intake, self._status_writer):
            if part:
                part.cancel()

    def _reconcile(self) -> None:
        if (facts := self._gather_facts()) != self._facts:
            self._publish(facts)
        if not self._status_is_current:
            self._status_writer.request()

    def _publish(self, facts: ProjectFacts) -> None:
        self._facts, self._status_is_current = facts, False
        if (policy := project_policy(self.resource.spec, self._facts)) != self.policy:
            self.policy = policy
            self._on_policy()

    def _gather_facts(self) -> ProjectFacts:
        credentials, repository = self.credentials, self._repository
        return ProjectFacts(
            secrets_read=self._secrets.is_read,
            secrets_problem=credentials.problem,
            git_secret=credentials.git_secret or repository.app_secret,
            revision=credentials.revision,
            install=self._ports.runtime.install,
            default_branch=repository.default_branch,
            forge_problem=repository.problem,
            forge_request_problem=self._effect_error(Service.FORGE)
            or self.poller.problem
            or (self._intake.problem if self._intake else None),
            notify_problem=credentials.notify_problem or self._effect_error(Service.NOTIFY),
            spent_today=self.spending.on(self._ports.now().date()),
        )

    def _use_credentials(self) -> None:
        """Brings the forge connection and the intake up to date, once the Secrets have been read."""
        key, spec = self.resource.metadata.key, self.resource.spec
        self._repository.connect(self.resource, self.credentials)
        source = spec.intake and IssueSource(key, spec.repository.address.identity, spec.intake.label.strip())
        if self._intake and self._intake.source != source:
            self._intake.cancel()
            self._intake = None
        if source and not self._intake:
            self._intake = Intake(source, self._ports, self._cache, self.connection)
        self._reconcile()

    def _note_effect(self, service: Service, effect: Hashable, error: str | None) -> None:
        if error:
            self._effect_errors[service][effect] = error
        else:
            self._effect_errors[service].pop(effect, None)

    def _effect_error(self, service: Service) -> str | None:
        return next(iter(self._effect_errors[service].values()), None)

    async def _write_status(self) -> None:
        """If the write fails, the next tick tries again."""
        resource, facts = self.resource, self._facts
        status = project_status(resource, facts, self._ports.now())
        if status != resource.status:
            self.update(await self._ports.store.write_project_status(resource, status))
        else:
            self._status_is_current = True
