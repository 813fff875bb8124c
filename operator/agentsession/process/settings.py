"""The operator's settings, which the chart passes as environment variables."""

import logging
from typing import Any, Self

from pydantic import Field, Json, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from agentsession.adapters.kubernetes.pod_parts import Install
from agentsession.domain.names import CA_VARIABLE


class SettingsError(Exception):
    """An environment variable is missing, or has a bad value."""


class Settings(BaseSettings):
    """Each field is read from AGENTSESSION_<FIELD>, unless it names another variable."""

    model_config = SettingsConfigDict(
        alias_generator=lambda name: f"AGENTSESSION_{name.upper()}",
        case_sensitive=True,
        enable_decoding=False,  # The `Json` fields decode themselves, so that errors name the variable.
        frozen=True,
        hide_input_in_errors=True,  # A proxy's URL may contain a password.
        validate_default=False,
    )

    namespace: str
    name: str = "agentsession"
    """The name of the operator's Lease, and the prefix of the name of its Secret."""
    pod_name: str
    pod_ip: str
    listen_port: int = Field(default=8080, ge=1, le=65535)
    agent_image: str
    image_pull_policy: str = "IfNotPresent"
    image_pull_secrets: Json[tuple[str, ...]] = ()
    watch_namespaces: Json[tuple[str, ...]] = ()
    """The namespaces to watch. If there are none, the operator watches the whole cluster."""
    network_policy: Json[dict[str, Any]] | None = None
    """The spec of the NetworkPolicy for each namespace that has a project."""
    ca_bundle: str = ""
    log_level: str = "INFO"
    https_proxy: str = Field(default="", alias="HTTPS_PROXY", repr=False)
    http_proxy: str = Field(default="", alias="HTTP_PROXY", repr=False)
    no_proxy: str = Field(default="", alias="NO_PROXY")

    @classmethod
    def from_environment(cls) -> Self:
        """Reads the settings. Raises a `SettingsError` that names each bad variable but shows no value."""
        try:
            return cls()
        except ValidationError as error:
            problems = "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
            raise SettingsError(f"Fix these variables in the operator's Deployment. {problems}") from None

    @field_validator("log_level")
    @classmethod
    def _check_log_level(cls, level: str) -> str:
        if level.upper() not in logging.getLevelNamesMapping():
            raise ValueError("use DEBUG, INFO, WARNING or ERROR")
        return level.upper()

    @property
    def install(self) -> Install:
        """The settings that go into the sessions' pods."""
        proxy = {"HTTPS_PROXY": self.https_proxy, "HTTP_PROXY": self.http_proxy, "NO_PROXY": self.no_proxy}
        network = {name: value for name, value in proxy.items() if value}
        # Some programs read only the upper-case names, and some only the lower-case ones.
        network |= {name.lower(): value for name, value in network.items()}
        if self.ca_bundle:
            network[CA_VARIABLE] = self.ca_bundle
        return Install(self.agent_image, self.image_pull_policy, self.image_pull_secrets, network)
