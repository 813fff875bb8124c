"""Makes a project's credentials from its Secrets. It accepts keys in any case, and stray newlines."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from agentsession.domain.facts import GitSecret
from agentsession.domain.resources.project import AgentProject, ForgeType, ProjectSpec
from agentsession.domain.text import Redactor, digest

Values = Mapping[str, str] | None
"""A Secret's keys and values, or None if it does not exist."""

_APP_KEYS = ("appID", "installationID", "privateKey")
_GATE_KEYS = ("token", "username")
_GIT_KEYS = {key.lower(): key for key in (*_GATE_KEYS, *_APP_KEYS, "webhookSecret")}
_PUBLIC_KEYS = ("username", "appID", "installationID")


@dataclass(frozen=True)
class Credentials:
    git: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The repository's Secret, with its keys in their documented spelling."""
    environment: tuple[Mapping[str, str], ...] = field(default=(), repr=False)
    """The Secrets of the agent and of the setup script."""
    receivers: tuple[str, ...] = field(default=(), repr=False)
    """The URLs that notifications go to."""
    git_secret: GitSecret | None = None
    """What the gate mounts. None for a GitHub App, whose key stays with the operator."""
    revision: str = ""
    """A digest of all that a pod is made from, in the project's spec and in its Secrets."""
    problem: str | None = None
    """Why no pod can start."""
    notify_problem: str | None = None
    can_redact: bool = False
    """False until the Secrets that go into pods have been read once since the operator started."""

    @cached_property
    def redact(self) -> Redactor:
        git = (value for key, value in self.git.items() if key not in _PUBLIC_KEYS)
        return Redactor(
            (*git, *(value for each in self.environment for value in each.values()), *self.receivers)
        )


def secret_names(spec: ProjectSpec) -> dict[str, str]:
    """The Secrets that a project names, by the part of its spec that names each."""
    names = {
        "repository": spec.repository.secret_name,
        "agent": spec.agent.secret_name,
        "setup": spec.setup.secret_name,
        "notify": spec.notify.secret_name if spec.notify else None,
    }
    return {part: name for part, name in names.items() if name}


def credentials_from(
    project: AgentProject, secrets: Mapping[str, Values], errors: Mapping[str, str]
) -> Credentials:
    """`secrets` and `errors` are by the Secrets' names. `errors` says why some could not be read."""
    spec, names = project.spec, secret_names(project.spec)
    found = {part: secrets[name] or {} for part, name in names.items()}
    problems = {
        part: f"Secret {name} (spec.{part}.secretName of AgentProject {project.metadata.name}) "
        + (f"can't be read: {errors[name]}" if name in errors else "does not exist")
        for part, name in names.items()
        if name in errors or secrets[name] is None
    }

    keys = {_GIT_KEYS[key.lower()]: key for key in found["repository"] if key.lower() in _GIT_KEYS}
    git = {key: value for key, actual in keys.items() if (value := found["repository"][actual].strip())}
    is_app = spec.forge_type == ForgeType.GITHUB and "token" not in git and "privateKey" in git
    if not is_app and "token" not in git:
        problems.setdefault("repository", f"Secret {names['repository']} has no key `token`")
    mounted = {key: keys[key] for key in _GATE_KEYS if key in git}
    git_secret = None if is_app else GitSecret(spec.repository.secret_name, mounted)

    receivers = _receivers(found.get("notify", {}))
    if spec.notify and not receivers:
        problems.setdefault("notify", f"Secret {names['notify']} has no key `urls` with a URL in it")

    environment = (found.get("agent", {}), found.get("setup", {}))
    return Credentials(
        git=git,
        environment=environment,
        receivers=receivers,
        git_secret=git_secret,
        revision=_revision(spec, environment, git_secret),
        notify_problem=problems.pop("notify", None),
        problem="; ".join(problems.values()) or None,
    )


def _receivers(secret: Mapping[str, str]) -> tuple[str, ...]:
    lines = (
        line.strip() for key, text in secret.items() if key.lower() == "urls" for line in text.splitlines()
    )
    return tuple(line for line in lines if line and not line.startswith("#"))


def _revision(
    spec: ProjectSpec, environment: tuple[Mapping[str, str], ...], git_secret: GitSecret | None
) -> str:
    """Pods and statuses store this digest, so a change to how it is computed replaces every pod."""
    in_pod = spec.model_dump(
        mode="json", include={"repository", "agent", "setup", "resources", "pod_template"}
    )
    limits = (spec.limits.working_time, spec.limits.cost_usd, spec.workspace.size)
    return digest(in_pod, limits, environment, git_secret)
