"""Doubt makes a session stuck only after three ticks with the same evidence, or five minutes."""

from dataclasses import replace

from agentsession.domain.facts import PodRead
from tests.decide.given import table, working


@table(
    "then, state",
    {
        "two ticks": (lambda s: s.ticks(2), "detecting"),
        "three ticks": (lambda s: s.ticks(3), "stuck"),
        "a tick that is retried counts once": (lambda s: s.ticks(2).decides().decides(), "detecting"),
        "new evidence resets the count": (lambda s: s.ticks(2).reports("exited").ticks(2), "detecting"),
        "three ticks of the new evidence": (lambda s: s.ticks(2).reports("exited").ticks(3), "stuck"),
        "another message for the same failure are not new evidence": (
            lambda s: s.ticks(2).sees(link=replace(s.facts.link, error="timed out at 09:00:10")).ticks(),
            "stuck",
        ),
        "just under five minutes": (lambda s: s.waits("4m59s"), "detecting"),
        "five minutes": (lambda s: s.waits("5m"), "stuck"),
        "new evidence never resets the clock": (
            lambda s: s.waits("4m").reports("exited").waits("1m"),
            "stuck",
        ),
        "new evidence does not lift stuck": (lambda s: s.ticks(3).reports("exited"), "stuck"),
        "recovery clears the count": (lambda s: s.ticks(2).link_returns().link_drops().ticks(2), "detecting"),
        "recovery lifts stuck": (lambda s: s.ticks(3).link_returns(), "working"),
        "a death lifts stuck": (lambda s: s.ticks(3).pod_dies(), "detecting"),
        "a pod that is shutting down counts nothing": (
            lambda s: s.pod_is(stopping=True).ticks(10).waits("10m"),
            "detecting",
        ),
        "reads that keep failing count": (
            lambda s: s.sees(pod=None, pod_read=PodRead.FAILED).ticks(3),
            "stuck",
        ),
    },
)
def test_after_a_failed_probe(then, state):
    assert then(working().link_drops()).status.session.state == state


def test_a_tick_from_before_the_doubt_is_not_counted():
    assert working().ticks().link_drops().decides().status.detecting.attempts == 0


def test_failed_probes_never_add_up_to_a_death_and_notify_once():
    story = working().link_drops().ticks(20).waits("72h")
    assert (story.state, story.told) == ("stuck/probe_failure", ["The agent is stuck (probe_failure)"])


def test_ticks_after_stuck_write_nothing():
    story = working().link_drops().ticks(3)
    before = story.status
    assert story.ticks(3).status == before
