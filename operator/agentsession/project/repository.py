"""Connects a project to its forge, and keeps its default branch and a GitHub App's token up to date."""

from collections.abc import Callable
from datetime import timedelta

from agentsession.background import CoalescingTask, log_failure
from agentsession.domain.facts import GitSecret
from agentsession.domain.resources.project import AgentProject, ForgeType
from agentsession.ports import PortError, Ports, explain
from agentsession.project.connection import ForgeConnection, Topic
from agentsession.project.credentials import Credentials

_REFRESH_EVERY = timedelta(minutes=5)


class RepositoryAccess:
    def __init__(
        self, project: AgentProject, ports: Ports, connection: ForgeConnection, on_change: Callable[[], None]
    ) -> None:
        self._project, self._ports, self._connection, self._on_change = project, ports, connection, on_change
        self.default_branch = project.status.default_branch
        self.app_secret: GitSecret | None = None
        """The Secret in which gates find a GitHub App's token."""
        self._app_token: str | None = None
        self._connected_with: object = None
        self._setup_problem: str | None = None
        self._refreshed_at = ports.now()
        self._task = CoalescingTask(f"Reading the repository of {project.metadata.key}", self._refresh)

    @property
    def problem(self) -> str | None:
        return self._setup_problem or self._connection.problem

    def connect(self, project: AgentProject, credentials: Credentials) -> None:
        """Makes a new Forge if its settings have changed. Otherwise it keeps the old one, and its caches."""
        spec = project.spec
        settings = (spec.repository, spec.forge, spec.pull_request, credentials.git or credentials.problem)
        if settings == self._connected_with:
            return
        self._connected_with, forge = settings, None
        self._setup_problem = self._app_token = self.app_secret = None
        if spec.forge_type != ForgeType.NONE:
            try:
                forge = self._ports.connect(spec, credentials.git)
            except Exception as error:
                log_failure(f"Connecting AgentProject {project.metadata.key} to its forge", error)
                self._setup_problem = credentials.problem or explain(error)
        self._connection.use(forge)
        self._refresh_now()

    def tick(self, probe_every: timedelta) -> None:
        interval = probe_every if self.problem else _REFRESH_EVERY
        if self._ports.now() >= self._refreshed_at + interval and self._connection.is_usable:
            self._refresh_now()

    def cancel(self) -> None:
        self._task.cancel()

    def _refresh_now(self) -> None:
        self._refreshed_at = self._ports.now()
        self._task.request()

    async def _refresh(self) -> None:
        found = await self._connection.read(Topic.REPOSITORY, lambda forge: forge.default_branch())
        self.default_branch = found or self.default_branch
        token = await self._connection.read(Topic.TOKEN, lambda forge: forge.git_token())
        if token and token != self._app_token:
            await self._share(token)
        self._on_change()

    async def _share(self, token: str) -> None:
        try:
            name = await self._ports.store.share_token(self._project, token)
        except PortError as error:
            self._setup_problem = (
                f"The GitHub App's token can't be stored (chart value githubApps.enabled): {error}"
            )
        else:
            self._app_token, self.app_secret = token, GitSecret(name, {"token": "token"})
            self._setup_problem = None
