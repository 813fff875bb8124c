"""The base class of every stored or transmitted value, and the field type for durations."""

from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, WithJsonSchema
from pydantic.alias_generators import to_camel

from agentsession.domain.durations import DURATION, format_duration, parse_duration

Json = dict[str, Any]


class Model(BaseModel):
    """An immutable value whose JSON has camelCase keys."""

    model_config = ConfigDict(
        frozen=True,
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,
    )

    def model_post_init(self, context: object, /) -> None:
        # Drop pydantic's record of which fields were set: nothing reads it, and it doubles a session's size.
        self.model_fields_set.clear()

    def replace(self, **changes: object) -> Self:
        """Returns a copy with some fields replaced. The new values are not validated."""
        assert changes.keys() <= self.__dict__.keys(), f"no such field among {list(changes)}"
        return self.model_copy(update=changes)

    def to_json(self) -> Json:
        return self.model_dump(mode="json", exclude_none=True)


def _parse_duration(value: object) -> object:
    """Parses a duration such as `1h30m`. Any other value is returned as it is, for pydantic to validate."""
    parsed = parse_duration(value) if isinstance(value, str) else None
    return value if parsed is None else parsed


Duration = Annotated[
    timedelta,
    BeforeValidator(_parse_duration),
    PlainSerializer(format_duration),
    WithJsonSchema({"type": "string", "pattern": DURATION}),
]
