"""The building blocks of all our pods. They meet the `restricted` Pod Security Standard."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from agentsession.domain.base import Json
from agentsession.domain.facts import Role
from agentsession.domain.names import (
    GROUP,
    MANAGED_BY,
    MANAGER,
    ROLE_LABEL,
    SESSION_LABEL,
    TOOLS,
    VOLUME,
    Key,
)
from agentsession.domain.text import digest

# Annotations of pods.
SERVES = f"{GROUP}/serves"
REVISION = f"{GROUP}/revision"
INSTALL = f"{GROUP}/install"
NONCE = f"{GROUP}/nonce"
OCCASION = f"{GROUP}/occasion"

_USER = 1000
_SMALL_RESOURCES = {"requests": {"cpu": "10m", "memory": "64Mi"}, "limits": {"memory": "1Gi"}}


@dataclass(frozen=True)
class Install:
    """The operator's own settings that go into pods."""

    image: str
    pull_policy: str = "IfNotPresent"
    pull_secrets: tuple[str, ...] = ()
    network: Mapping[str, str] = field(default_factory=dict)
    """The proxy and the CA bundle, as environment variables."""

    @cached_property
    def digest(self) -> str:
        return digest(self.image, self.pull_policy, self.pull_secrets, self.network)


def labels(key: Key, role: Role | None = None) -> dict[str, str]:
    return {MANAGED_BY: MANAGER, SESSION_LABEL: key.name} | ({ROLE_LABEL: role} if role else {})


def environment(variables: Mapping[str, str]) -> list[Json]:
    """Returns a container's `env`. It escapes `$`, because the kubelet would expand `$(NAME)`."""
    return [{"name": name, "value": value.replace("$", "$$")} for name, value in variables.items()]


def program(module: str, *arguments: str) -> list[str]:
    return [
        f"{TOOLS}/bin/dumb-init",
        "--single-child",
        "--",
        f"{TOOLS}/bin/python",
        "-I",
        "-m",
        f"agentsession.{module}",
        *arguments,
    ]


def mount(name: str, path: str, *, read_only: bool = False) -> Json:
    return {"name": name, "mountPath": path, "readOnly": read_only}


def container(install: Install, name: str, command: list[str], *mounts: Json, **fields: object) -> Json:
    return {
        "name": name,
        "image": install.image,
        "imagePullPolicy": install.pull_policy,
        "command": command,
        "resources": _SMALL_RESOURCES,
        "volumeMounts": list(mounts),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        **fields,
    }


def workspace_mounts(*, read_only: bool = False) -> tuple[Json, Json]:
    return mount("workspace", VOLUME, read_only=read_only), mount("tmp", "/tmp")


def pod_spec(install: Install, claim_name: str) -> Json:
    return {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "imagePullSecrets": [{"name": name} for name in install.pull_secrets],
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _USER,
            "runAsGroup": _USER,
            "fsGroup": _USER,
            # Otherwise each mount changes the files' modes, and git sees the files as modified.
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "volumes": [
            {"name": "workspace", "persistentVolumeClaim": {"claimName": claim_name}},
            {"name": "tmp", "emptyDir": {}},
        ],
    }


def overlay(base: Any, over: Any) -> Any:
    """Merges `over` into a copy of `base`.

    Maps merge by key, and lists of objects by name. `null` removes a key, and any other value replaces.
    """
    if isinstance(base, dict) and isinstance(over, dict):
        merged = base | {key: overlay(base.get(key), value) for key, value in over.items()}
        return {key: value for key, value in merged.items() if value is not None}
    if (
        isinstance(base, list)
        and isinstance(over, list)
        and all(isinstance(item, dict) for item in base + over)
    ):
        named = {_merge_key(item): item for item in over if _merge_key(item)}
        known = set(filter(None, map(_merge_key, base)))
        merged_items = [overlay(item, named.get(_merge_key(item), {})) for item in base]
        return merged_items + [item for item in over if _merge_key(item) not in known]
    return over


def _merge_key(item: Json) -> str:
    """Identifies a list item. Mounts go by path, because one volume may be mounted in several places."""
    return str(item.get("mountPath") or item.get("name") or "")
