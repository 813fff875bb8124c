"""Decides when silent runners are more likely the operator's own fault than every agent's at once."""

from datetime import datetime, timedelta

LONGEST = timedelta(minutes=5)
"""After this long, an outage no longer excuses a runner's silence."""
WARM_UP = timedelta(seconds=10)
"""The time that a new leader gets to dial the runners."""
_FEWEST_LINKS = 5


def cause_of_outage(*, links: int, links_down: int, api_reachable: bool) -> str | None:
    if not api_reachable:
        return "the Kubernetes API does not answer"
    if links_down >= _FEWEST_LINKS and links_down * 2 > links:
        return f"{links_down} of {links} runners are out of reach at once"
    return None


def is_outage(started_at: datetime, cut_off_since: datetime | None, now: datetime) -> bool:
    return now < started_at + WARM_UP or (cut_off_since is not None and now < cut_off_since + LONGEST)
