"""When the fault is more likely the operator's own than every agent's at once."""

from datetime import datetime, timedelta

LONGEST = timedelta(minutes=5)
WARM_UP = timedelta(seconds=10)
_FEWEST_LINKS = 5


def cause_of_blindness(*, links: int, links_down: int, api_reachable: bool) -> str | None:
    if not api_reachable:
        return "the Kubernetes API does not answer"
    if links_down >= _FEWEST_LINKS and links_down * 2 > links:
        return f"{links_down} of {links} runners are out of reach at once"
    return None


def is_blind(started_at: datetime, troubled_since: datetime | None, now: datetime) -> bool:
    return now < started_at + WARM_UP or (troubled_since is not None and now < troubled_since + LONGEST)
