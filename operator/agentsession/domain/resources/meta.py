"""The parts of a Kubernetes object that both resources share."""

from datetime import datetime
from typing import Literal

from agentsession.domain.base import Model
from agentsession.domain.names import Key


class Metadata(Model):
    """The fields of an object's `metadata` that the operator reads."""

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
        """The `resourceVersion` as a number, to tell which of two copies of an object is newer."""
        return int(self.resource_version or 0)

    @property
    def key(self) -> Key:
        return Key(self.namespace, self.name)


class Condition(Model):
    type: str
    """The name of the condition, such as `Ready`."""
    status: Literal["True", "False"]
    """Whether the condition holds."""
    reason: str
    """Why the condition has this status, as one word in CamelCase."""
    message: str = ""
    """Why the condition has this status, as text for people. It may be empty."""
    last_transition_time: datetime
    """When the condition's status last changed."""
    observed_generation: int | None = None
    """The `metadata.generation` that the condition was computed from."""
