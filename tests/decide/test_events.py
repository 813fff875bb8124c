"""Every change of state is an Event."""

from tests.decide.given import FAILED, proposed, pull, table, working


def test_each_change_of_state_is_one_event():
    story = (
        proposed().reads(pull(checks=(FAILED,))).takes_delivery().ends_turn("c2").reads(pull("merged", "c2"))
    )
    assert story.waits("24h").reasons == [
        *("Working", "Idle", "PullRequestOpened", "PullRequestChanged"),
        *("CIFailed", "Working", "Idle"),
        *("AllComplete", "Idle", "PullRequestMerged", "Hibernated", "Terminated"),
    ]


@table(
    "event, reason, warning",
    {
        "doubt": (lambda s: s.link_drops(), "Detecting", True),
        "a stall": (lambda s: s.waits("30m"), "AgentStuck", True),
        "a failure": (lambda s: s.pod_dies().waits("1m"), "Terminated", True),
        "a kill": (lambda s: s.asks(state="Killed"), "Terminated", False),
        "a restore": (lambda s: s.asks(state="Killed").asks(state="Running"), "Starting", False),
    },
)
def test_only_trouble_is_a_warning(event, reason, warning):
    events = event(working({"limits": {"relaunches": 0}})).events
    assert [each.warning for each in events if each.reason == reason] == [warning]
