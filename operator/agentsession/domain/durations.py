"""Durations as a manifest writes them, such as `1h30m`. It imports no model, so the CLI can use it."""

import re
from datetime import timedelta

DURATION = "^([0-9]{1,6}[dhms]){1,4}$"
_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1}
# A longer duration could neither be written in hours nor added to a date.
_LONGEST = timedelta(days=36_500)


def parse_duration(text: str) -> timedelta | None:
    """Returns None if the text is not a duration."""
    if not re.match(DURATION, text):
        return None
    seconds = sum(int(count) * _SECONDS_IN[unit] for count, unit in re.findall(r"(\d+)(\D)", text))
    return min(timedelta(seconds=seconds), _LONGEST)


def format_duration(duration: timedelta) -> str:
    left, text = int(duration.total_seconds()), ""
    for unit in "hms":
        count, left = divmod(left, _SECONDS_IN[unit])
        text += f"{count}{unit}" if count else ""
    return text or "0s"
