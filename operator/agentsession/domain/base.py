"""What every stored or transmitted value shares: immutability, camel-case JSON, and durations."""

import re
from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, WithJsonSchema
from pydantic.alias_generators import to_camel

Json = dict[str, Any]


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,
    )

    def model_post_init(self, context: object, /) -> None:
        # Nothing asks which fields were given, and that record would be half of a session's memory.
        self.model_fields_set.clear()

    def but(self, **changes: object) -> Self:
        """A copy with some fields replaced."""
        assert changes.keys() <= self.__dict__.keys(), f"no such field among {list(changes)}"
        return self.model_copy(update=changes)

    def to_json(self) -> Json:
        return self.model_dump(mode="json", exclude_none=True)


_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1}
DURATION = "^([0-9]{1,6}[dhms]){1,4}$"
# Anything longer could be neither spelled in hours nor added to a date.
_FOREVER = timedelta(days=36_500)


def _parse_duration(value: object) -> object:
    if isinstance(value, str) and re.match(DURATION, value):
        parts = re.findall(r"(\d+)(\D)", value)
        return min(timedelta(seconds=sum(int(count) * _SECONDS_IN[unit] for count, unit in parts)), _FOREVER)
    return value


def spell(duration: timedelta) -> str:
    """A duration as a manifest writes it: `1h30m`."""
    left, words = int(duration.total_seconds()), ""
    for unit in "hms":
        count, left = divmod(left, _SECONDS_IN[unit])
        words += f"{count}{unit}" if count else ""
    return words or "0s"


Duration = Annotated[
    timedelta,
    BeforeValidator(_parse_duration),
    PlainSerializer(spell),
    WithJsonSchema({"type": "string", "pattern": DURATION}),
]
