"""A project at work: the policy that follows from its spec, Secrets and forge, and its own status."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from cachetools import TTLCache

from agentsession.decide.project.intake import Source
from agentsession.decide.project.status import Health, project_status
from agentsession.domain.facts import Policy
from agentsession.domain.forge import Hint
from agentsession.domain.resources.project import AgentProject, ForgeType, ProjectSpec
from agentsession.domain.text import digest
from agentsession.lifecycle.access import Access
from agentsession.lifecycle.cache import Cache
from agentsession.lifecycle.chore import Chore
from agentsession.lifecycle.credentials import Credentials, read_credentials
from agentsession.lifecycle.intake import Intake
from agentsession.lifecycle.secrets import Secrets, round_began_at
from agentsession.lifecycle.spending import Tally
from agentsession.lifecycle.sweep import Sweep
from agentsession.ports import PortError, Ports

_CHECK_EVERY = timedelta(minutes=1)
# Longer than an errand's backoff, so a failure lapses only once nobody is trying any more.
_ERRAND_PROBLEM_SECONDS = 300


class Project:
    def __init__(
        self,
        resource: AgentProject,
        ports: Ports,
        cache: Cache,
        secrets: Secrets,
        on_policy: Callable[[], None],
    ) -> None:
        self.resource, self._ports, self._on_policy = resource, ports, on_policy
        self._cache, self._secrets = cache, secrets
        self.policy: Policy | None = None
        """None until its Secrets have been read. Its sessions wait that long."""
        self.credentials = Credentials()
        self._access = Access(resource, ports, self._publish)
        self.connection = self._access.connection
        self.sweep = Sweep(self.connection, cache, ports.now)
        self._intake: Intake | None = None
        self.tally = Tally(resource.status.spending)
        self.probed_at: datetime | None = None
        self.errand_problems: TTLCache[str, str] = TTLCache(
            10, _ERRAND_PROBLEM_SECONDS, timer=lambda: ports.now().timestamp()
        )
        """The latest failure of what sessions asked of the `forge`, and of `notify`."""
        self._checked = resource
        """As it was when its Secrets were last read."""
        self._revision = ""
        self._stale_at, self._check_is_owed = ports.now(), True
        self._written: object = None
        self._check = Chore(f"Reading the Secrets of {resource.metadata.key}", self._read_secrets)
        self._write = Chore(f"Writing the status of {resource.metadata.key}", self._write_status)

    def update(self, resource: AgentProject) -> None:
        if resource.metadata.version < self.resource.metadata.version:
            return
        changed, self.resource = resource.metadata.generation != self.resource.metadata.generation, resource
        if changed:
            self._check_again(self._ports.now())

    def tick(self, now: datetime) -> None:
        """Starts only what is due, and costs next to nothing otherwise."""
        timing, credentials = self.resource.spec.timing, self.credentials
        ailing = credentials.problem or credentials.notify_problem or self._access.problem
        every = timing.probe_every if ailing else _CHECK_EVERY
        began_at = round_began_at(self.resource.metadata.namespace, every, now)
        if self._check_is_owed or began_at > self._stale_at:
            self._check_again(max(began_at, self._stale_at))
        self._access.tick(timing.probe_every)
        self.sweep.tick(timing.poll_every)
        if self._intake:
            self._intake.tick(timing.poll_every)
        self._publish()

    def take_hint(self, hint: Hint) -> None:
        self.sweep.take_hint(hint)
        if hint.issues and self._intake:
            self._intake.hurry()

    def cancel(self) -> None:
        for work in (self._check, self._write, self._access, self.sweep, self._intake):
            if work:
                work.cancel()

    def _check_again(self, stale_at: datetime) -> None:
        self._stale_at, self._check_is_owed = stale_at, False
        self._check.kick()

    async def _read_secrets(self) -> None:
        resource = self.resource
        try:
            credentials = await read_credentials(partial(self._secrets.read, after=self._stale_at), resource)
        except Exception as error:
            # Credentials that work are kept through a failed read.
            usable = self.policy is not None and not self.credentials.problem
            if usable or not (isinstance(error, PortError) and self._ports.store.reachable):
                self._check_is_owed = True
                raise
            name = resource.metadata.name
            credentials = Credentials(problem=f"A Secret of AgentProject {name} can't be read: {error}")
        if self._revision and resource is self._checked and credentials == self.credentials:
            return
        self._checked, self.credentials = resource, credentials
        self._revision = _revision_of_pods(resource.spec, credentials)
        self._access.use(resource, credentials)
        self._set_up_intake()
        self._publish()

    def _set_up_intake(self) -> None:
        key, spec = self._checked.metadata.key, self._checked.spec
        source = (
            Source(key, spec.repository.address.identity, spec.intake.label.strip()) if spec.intake else None
        )
        if self._intake and self._intake.source != source:
            self._intake.cancel()
            self._intake = None
        if source and not self._intake:
            self._intake = Intake(source, self._ports, self._cache, self.connection)

    def _publish(self) -> None:
        """Passes on whatever has changed: to the project's sessions, and to its status."""
        if not self._revision:
            return
        spec, access, health = self._checked.spec, self._access, self._health()
        git_secret = self.credentials.git_secret or access.app_secret
        no_token = None if git_secret else access.problem or "Waiting for the GitHub App's first token"
        policy = Policy(
            spec=spec,
            revision=self._revision,
            install=self._ports.runtime.install,
            git_secret=git_secret,
            problem=self.credentials.problem or no_token,
            forge_problem=access.problem,
            default_branch=access.default_branch if spec.forge_type != ForgeType.NONE else None,
            budget_spent=health.spent >= spec.limits.daily_cost_usd,
        )
        if policy != self.policy:
            self.policy = policy
            self._on_policy()
        if (self.resource, self._checked, self.policy, health) != self._written:
            self._write.kick()

    def _health(self) -> Health:
        return Health(
            secrets=self.credentials.problem,
            forge=self.errand_problems.get("forge")
            or self.sweep.problem
            or (self._intake.problem if self._intake else None),
            notify=self.credentials.notify_problem or self.errand_problems.get("notify"),
            spent=self.tally.on(self._ports.now().date()),
        )

    async def _write_status(self) -> None:
        resource, checked, policy, health = inputs = self.resource, self._checked, self.policy, self._health()
        assert policy is not None
        status = project_status(
            resource.status, checked.metadata.generation, policy, health, self._ports.now()
        )
        if status != resource.status:
            self.update(await self._ports.store.write_project_status(resource, status))
        self._written = inputs


def _revision_of_pods(spec: ProjectSpec, credentials: Credentials) -> str:
    """Changes with anything that a pod is made from."""
    in_pod = spec.model_dump(
        mode="json", include={"repository", "agent", "setup", "resources", "pod_template"}
    )
    limits = (spec.limits.working_time, spec.limits.cost_usd, spec.workspace.size)
    return digest(in_pod, limits, credentials.environment, credentials.git_secret)
