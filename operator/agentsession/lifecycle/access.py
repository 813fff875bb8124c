"""What a project's credential opens: its forge, the name of the default branch, and a token for pods."""

from collections.abc import Callable
from datetime import timedelta

from agentsession.domain.facts import GitSecret
from agentsession.domain.resources.project import AgentProject, ForgeType
from agentsession.lifecycle.chore import Chore
from agentsession.lifecycle.connection import REPOSITORY, Connection
from agentsession.lifecycle.credentials import Credentials
from agentsession.ports import ForgeError, PortError, Ports

_ASK_EVERY = timedelta(minutes=5)


class Access:
    def __init__(self, project: AgentProject, ports: Ports, on_change: Callable[[], None]) -> None:
        self._project, self._ports, self._on_change = project, ports, on_change
        self.connection = Connection(ports.now, on_change)
        self.default_branch = project.status.default_branch
        self.app_secret: GitSecret | None = None
        """Where pods find a GitHub App's token."""
        self._app_token: str | None = None
        self._connected_with: object = None
        self._unusable: str | None = None
        self._asked_at = ports.now()
        self._asking = Chore(f"Asking the forge of {project.metadata.key}", self._ask)

    @property
    def problem(self) -> str | None:
        return self._unusable or self.connection.problem

    def use(self, project: AgentProject, credentials: Credentials) -> None:
        spec = project.spec
        wanted = (spec.repository, spec.forge, spec.pull_request, credentials.git)
        if wanted == self._connected_with:
            return
        self._connected_with, forge = wanted, None
        self._unusable = self._app_token = self.app_secret = None
        if spec.forge_type != ForgeType.NONE:
            try:
                forge = self._ports.connect(spec, credentials.git)
            except ForgeError as error:
                self._unusable = credentials.problem or str(error)
        self.connection.use(forge)
        self._ask_now()

    def tick(self, probe_every: timedelta) -> None:
        pause = probe_every if self.problem else _ASK_EVERY
        if self._ports.now() >= self._asked_at + pause and self.connection.is_usable:
            self._ask_now()

    def cancel(self) -> None:
        self._asking.cancel()

    def _ask_now(self) -> None:
        self._asked_at = self._ports.now()
        self._asking.kick()

    async def _ask(self) -> None:
        found = await self.connection.ask(REPOSITORY, lambda forge: forge.default_branch())
        self.default_branch = found or self.default_branch
        token = await self.connection.ask("token", lambda forge: forge.git_token())
        if token and token != self._app_token:
            await self._share(token)
        self._on_change()

    async def _share(self, token: str) -> None:
        try:
            name = await self._ports.store.share_token(self._project, token)
        except PortError as error:
            self._unusable = (
                f"The GitHub App's token can't be stored (chart value githubApps.enabled): {error}"
            )
        else:
            self._app_token, self.app_secret = token, GitSecret(name, {"token": "token"})
            self._unusable = None
