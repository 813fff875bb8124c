"""While the fault is more likely the operator's own, ticks don't count."""

from agentsession.decide.outage import cause_of_outage, is_outage
from tests.decide.given import START, span, spawning, table, working


@table(
    "links, down, api, cause",
    {
        "all is well": (20, 0, True, None),
        "the API is unreachable": (0, 0, False, "the Kubernetes API does not answer"),
        "too few links to tell": (4, 4, True, None),
        "five of five": (5, 5, True, "5 of 5 runners are out of reach at once"),
        "exactly half": (20, 10, True, None),
        "more than half": (20, 11, True, "11 of 20 runners are out of reach at once"),
    },
)
def test_what_counts_as_an_outage(links, down, api, cause):
    assert cause_of_outage(links=links, links_down=down, api_reachable=api) == cause


@table(
    "uptime, cut_off_for, outage",
    {
        "just started": ("1s", None, True),
        "warmed up": ("1m", None, False),
        "in trouble": ("1h", "4m59s", True),
        "in trouble for five minutes": ("1h", "5m", False),
    },
)
def test_how_long_an_outage_excuses_silence(uptime, cut_off_for, outage):
    now = START + span(uptime)
    assert is_outage(START, cut_off_for and now - span(cut_off_for), now) is outage


def test_blind_ticks_do_not_count_and_the_session_returns_to_work():
    story = working().sees(outage=True).link_drops().ticks(10)
    assert (story.state, story.status.detecting.attempts) == ("detecting/probe_failure", 0)
    assert (story.link_returns().state, story.told) == ("working/task_in_progress", [])


def test_ticks_count_again_once_the_operator_sees():
    story = working().sees(outage=True).link_drops().ticks(10).sees(outage=False).ticks(3)
    assert story.state == "stuck/probe_failure"


def test_blindness_neither_makes_a_start_stuck_nor_lifts_one_that_is():
    story = spawning().gets_pod().sees(outage=True).waits("11m")
    assert story.state == "not_started/pod_starting"
    assert story.sees(outage=False).sees(outage=True).state == "stuck/pod_starting"
