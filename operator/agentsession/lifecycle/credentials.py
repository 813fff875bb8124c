"""A project's Secrets, as people really fill them: stray newlines and any letter case of the keys."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from agentsession.domain.facts import GitSecret
from agentsession.domain.names import Key
from agentsession.domain.resources.project import AgentProject, ForgeType
from agentsession.domain.text import Redactor

_APP_KEYS = ("appID", "installationID", "privateKey")
_GATE_KEYS = ("token", "username")
_GIT_KEYS = {key.lower(): key for key in (*_GATE_KEYS, *_APP_KEYS, "webhookSecret")}
_PUBLIC_KEYS = ("username", "appID", "installationID")


@dataclass(frozen=True)
class Credentials:
    git: Mapping[str, str] = field(default_factory=dict, repr=False)
    environment: tuple[Mapping[str, str], ...] = field(default=(), repr=False)
    """What the agent and the setup script are given."""
    receivers: tuple[str, ...] = field(default=(), repr=False)
    git_secret: GitSecret | None = None
    """None for an App, whose key stays with the operator."""
    problem: str | None = None
    notify_problem: str | None = None

    @cached_property
    def redact(self) -> Redactor:
        git = (value for key, value in self.git.items() if key not in _PUBLIC_KEYS)
        return Redactor(
            (*git, *(value for each in self.environment for value in each.values()), *self.receivers)
        )


async def read_credentials(
    read: Callable[[Key], Awaitable[Mapping[str, str] | None]], project: AgentProject
) -> Credentials:
    spec, namespace = project.spec, project.metadata.namespace
    names = {
        "repository": spec.repository.secret_name,
        "agent": spec.agent.secret_name,
        "setup": spec.setup.secret_name,
        "notify": spec.notify.secret_name if spec.notify else None,
    }
    secrets = {name: await read(Key(namespace, name)) for name in set(filter(None, names.values()))}
    found = {part: secrets[name] or {} for part, name in names.items() if name}
    problems = {
        part: f"Secret {name} (spec.{part}.secretName of AgentProject {project.metadata.name}) does not exist"
        for part, name in names.items()
        if name and secrets[name] is None
    }

    keys = {_GIT_KEYS[key.lower()]: key for key in found["repository"] if key.lower() in _GIT_KEYS}
    git = {key: value for key, actual in keys.items() if (value := found["repository"][actual].strip())}
    is_app = spec.forge_type == ForgeType.GITHUB and "token" not in git and "privateKey" in git
    if not is_app and "token" not in git:
        problems.setdefault("repository", f"Secret {names['repository']} has no key `token`")

    lines = (
        line.strip()
        for key, text in found.get("notify", {}).items()
        if key.lower() == "urls"
        for line in text.splitlines()
    )
    receivers = tuple(line for line in lines if line and not line.startswith("#"))
    if spec.notify and not receivers:
        problems.setdefault("notify", f"Secret {names['notify']} has no key `urls` with a URL in it")

    mounted = {key: keys[key] for key in _GATE_KEYS if key in git}
    return Credentials(
        git=git,
        environment=(found.get("agent", {}), found.get("setup", {})),
        receivers=receivers,
        git_secret=None if is_app else GitSecret(spec.repository.secret_name, mounted),
        notify_problem=problems.pop("notify", None),
        problem="; ".join(problems.values()) or None,
    )
