"""The operator's settings, which the chart passes as environment variables."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, Json

from agentsession.adapters.kubernetes.pod_parts import Install
from agentsession.domain.names import CA_VARIABLE

_PREFIX = "AGENTSESSION_"
_PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY")


class Settings(BaseModel, frozen=True):
    namespace: str
    name: str = "agentsession"
    pod_name: str
    pod_ip: str
    listen_port: int = 8080
    agent_image: str
    image_pull_policy: str = "IfNotPresent"
    image_pull_secrets: Json[tuple[str, ...]] = ()
    watch_namespaces: Json[tuple[str, ...]] = ()
    network_policy: Json[dict[str, Any]] | None = None
    """The spec of the NetworkPolicy for each namespace that has a project."""
    ca_bundle: str = ""
    log_level: str = "INFO"
    proxy: dict[str, str] = {}

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        own = {
            name.removeprefix(_PREFIX).lower(): value
            for name, value in environment.items()
            if name.startswith(_PREFIX)
        }
        proxy = {name: environment[name] for name in _PROXY_VARIABLES if environment.get(name)}
        return cls.model_validate({**own, "proxy": proxy})

    @property
    def install(self) -> Install:
        # Some programs read only the one spelling, some only the other.
        network = self.proxy | {name.lower(): value for name, value in self.proxy.items()}
        if self.ca_bundle:
            network[CA_VARIABLE] = self.ca_bundle
        return Install(self.agent_image, self.image_pull_policy, self.image_pull_secrets, network)
