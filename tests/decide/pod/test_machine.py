"""The pod's state machine."""

from agentsession.decide.pod.machine import PHASE_OF
from agentsession.domain.states import RuntimeReason
from tests.decide.given import Story, proposed, spawning, table, working


def test_every_runtime_reason_belongs_to_a_phase():
    assert PHASE_OF.keys() == set(RuntimeReason)


@table(
    "story, event, move",
    {
        "a new session": (Story, lambda s: s.decides(), "NO_POD STARTING"),
        "the agent starts": (lambda: spawning().gets_pod(), lambda s: s.reports(), "STARTING RUNNING"),
        "a crash in a wake": (
            lambda: proposed().hibernates().gets_message().gets_pod(),
            lambda s: s.pod_dies(),
            "STARTING DEAD",
        ),
        "a long rest": (proposed, lambda s: s.waits("10m"), "RUNNING NO_POD"),
        "new settings": (
            lambda: proposed().under(revision="2"),
            lambda s: s.gets_message(),
            "RUNNING STARTING",
        ),
        "a failed probe": (working, lambda s: s.link_drops(), "RUNNING IN_DOUBT"),
        "an answer": (lambda: working().link_drops(), lambda s: s.link_returns(), "IN_DOUBT RUNNING"),
        "a death": (working, lambda s: s.pod_dies(), "RUNNING DEAD"),
        "a death in doubt": (lambda: working().link_drops(), lambda s: s.pod_dies(), "IN_DOUBT DEAD"),
        "the backoff ends": (lambda: working().pod_dies(), lambda s: s.waits("2s"), "DEAD STARTING"),
        "an idle pod's death": (proposed, lambda s: s.pod_dies(), "RUNNING NO_POD"),
        "a relaunch that is no longer needed": (
            lambda: proposed().gets_message().pod_dies(),
            lambda s: s.asks(messages=[]),
            "DEAD NO_POD",
        ),
        "a suspension": (working, lambda s: s.asks(state="Suspended"), "RUNNING NO_POD"),
    },
)
def test_the_pod_moves_between_phases_on(story, event, move):
    story = story()
    reasons = story.status.runtime.reason, event(story).status.runtime.reason
    assert [PHASE_OF[reason].name for reason in reasons] == move.split()
