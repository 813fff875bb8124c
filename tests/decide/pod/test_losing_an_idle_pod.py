"""A session that needs no pod hibernates when it loses the one that it has."""

from agentsession.domain.effects import StartAgentPod
from agentsession.domain.facts import Death, PodRead
from agentsession.domain.states import Reason, RuntimeReason
from tests.decide.given import FAILED, merged, proposed, pull, table, working

EVICTED = Death(RuntimeReason.DISRUPTED, "The node was low on memory")
NO_RELAUNCHES = {"limits": {"relaunches": 0}}

AT_REST = {
    "idle": lambda: proposed(NO_RELAUNCHES),
    "merged": lambda: merged(NO_RELAUNCHES),
    "waiting for a permission": lambda: working(NO_RELAUNCHES).asks_permission(),
    "blocked": lambda: working(NO_RELAUNCHES).is_blocked(Reason.AUTH_REJECTED),
}
LOSSES = {
    "drained": (lambda s: s.pod_is(stopping=True), "disrupted"),
    "evicted": (lambda s: s.pod_dies(EVICTED), "disrupted"),
    "deleted by force": (lambda s: s.sees(pod=None, pod_read=PodRead.GONE), "pod_gone"),
    "crashed": (lambda s: s.pod_dies(), "crashed"),
}


@table("loss, death", LOSSES)
@table("story", AT_REST)
def test_it_hibernates_with_no_alarm_and_keeps_the_cause_for_the_next_start(story, loss, death):
    story = story()
    before, told, seen = story.status.session, story.told, len(story.events)
    loss(story)
    assert (story.runtime, story.status.session) == ("exited/hibernated", before)
    assert [(event.reason, event.warning) for event in story.events[seen:]] == [("Hibernated", False)]
    assert death in story.events[-1].note
    story.sees(pod=None).ticks(5).waits("1h")
    assert (story.effects, story.told, story.status.runtime.crashes) == ([], told, 0)

    assert story.gets_message(interrupt=True).effect(StartAgentPod).may_start
    assert (story.state, story.status.runtime.last_death.reason) == ("not_started/waking", death)
    assert story.restarts().status.runtime.last_death is None


def test_its_dead_pod_is_removed():
    assert proposed().pod_dies().effects == ["StopPod"]


@table(
    "failure",
    {
        "the runner does not answer": lambda s: s.link_drops(),
        "the agent's process has exited": lambda s: s.reports("exited"),
        "the pod can't be read": lambda s: s.sees(pod=None, pod_read=PodRead.FAILED),
        "the pod is evicted from a lost node": lambda s: s.link_drops().pod_is(node_lost=True, stopping=True),
    },
)
def test_a_failed_probe_is_still_no_death(failure):
    story = failure(proposed()).ticks(5).waits("1h")
    assert (story.status.session.state, story.status.runtime.last_death) == ("stuck", None)
    assert "StopPod" not in story.effects


def test_a_death_that_follows_a_failed_probe_ends_the_doubt():
    story = proposed().link_drops().ticks(3).pod_dies()
    assert (story.state, story.runtime, story.status.detecting) == (
        "idle/turn_ended",
        "exited/hibernated",
        None,
    )


@table(
    "story",
    {
        "held": lambda: proposed().asks(state="Held"),
        "with a message waiting": lambda: proposed().gets_message(),
        "retrying a push": lambda: working().ends_turn("c1", push="retrying"),
        "waiting out the provider's limit": lambda: working().is_blocked(Reason.PROVIDER_LIMIT),
    },
)
def test_a_session_between_turns_is_still_relaunched_when(story):
    assert story().pod_dies().waits("2s").sees(pod=None).effects == ["StartAgentPod"]


@table(
    "stage",
    {
        "during the backoff": lambda s: s,
        "while the dead pod is removed": lambda s: s.waits("2s"),
        "before the new pod exists": lambda s: s.waits("2s").sees(pod=None),
        "after the new pod was turned away": lambda s: (
            s.waits("2s").sees(pod=None).gets_pod().pod_dies(EVICTED)
        ),
    },
)
def test_a_relaunch_is_given_up_if_its_reason_goes_away(stage):
    story = stage(proposed().reads(pull(checks=(FAILED,))).pod_dies()).reads(pull())
    assert (story.state, story.runtime) == ("idle/turn_ended", "exited/hibernated")
    assert (story.sees(pod=None).effects, story.status.runtime.last_death.reason) == ([], "crashed")


def test_a_new_pod_that_is_already_starting_is_kept():
    story = proposed().gets_message().pod_dies().waits("2s").sees(pod=None).gets_pod().asks(messages=[])
    assert (story.effects, story.reports().state) == ([], "idle/turn_ended")
