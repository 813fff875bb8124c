"""The quarantine: failed probes are counted in an episode, and alarm a person only if they persist."""

from datetime import datetime, timedelta

from agentsession.domain.resources.status import Episode

STUCK_AFTER_TICKS = 3
STUCK_AFTER = timedelta(minutes=5)


def update_episode(episode: Episode | None, evidence: str, tick: datetime | None, now: datetime) -> Episode:
    """Opens an episode, or counts the reaper's latest `tick` in it, once. Pass None to count nothing.

    Different evidence resets the count, but not the episode's start.
    """
    if episode is None:
        return Episode(started_at=now, evidence_hash=evidence)
    if episode.evidence_hash != evidence:
        episode = episode.replace(attempts=0, evidence_hash=evidence)
    is_new = tick is not None and tick > (episode.last_tick_at or episode.started_at)
    if is_new and episode.attempts < STUCK_AFTER_TICKS:
        return episode.replace(attempts=episode.attempts + 1, last_tick_at=tick)
    return episode


def has_lasted_too_long(episode: Episode, now: datetime) -> bool:
    return episode.attempts >= STUCK_AFTER_TICKS or now >= episode.started_at + STUCK_AFTER
