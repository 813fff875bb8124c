"""The parts of a Kubernetes object that both resources share."""

from datetime import datetime
from typing import Literal

from agentsession.domain.base import Model
from agentsession.domain.names import Key


class Metadata(Model):
    namespace: str
    name: str
    uid: str = ""
    resource_version: str = ""
    generation: int = 1
    creation_timestamp: datetime
    deletion_timestamp: datetime | None = None
    annotations: dict[str, str] = {}

    @property
    def version(self) -> int:
        return int(self.resource_version or 0)

    @property
    def key(self) -> Key:
        return Key(self.namespace, self.name)


class Condition(Model):
    type: str
    status: Literal["True", "False"]
    reason: str
    message: str = ""
    last_transition_time: datetime
    observed_generation: int | None = None
