"""Hibernation, suspension and holding."""

from agentsession.domain.effects import SendGuidance, StartAgentPod
from agentsession.domain.protocol.link import Guidance
from agentsession.domain.states import Reason
from tests.decide.given import FAILED, Story, new, proposed, pull, table, working


@table(
    "story",
    {
        "idle": proposed,
        "waiting for an answer": lambda: working().asks_permission(),
        "blocked": lambda: working().is_blocked(Reason.LIMIT_REACHED),
    },
)
def test_a_resting_session_loses_its_pod_and_keeps_its_state(story):
    story = story()
    before = story.status.session
    assert story.waits("9m59s").effects == []
    assert (story.waits("1s").effects, story.status.session) == (["StopPod"], before)
    assert story.sees(pod=None).reasons.count("Hibernated") == 1


@table(
    "story",
    {
        "working": working,
        "held": lambda: proposed().asks(state="Held"),
        "in doubt": lambda: proposed().link_drops(),
    },
)
def test_a_session_keeps_its_pod_while(story):
    story = story().waits("1h")
    assert not story.status.runtime.stopped
    assert "StopPod" not in story.effects


def test_a_rest_that_ran_out_during_an_episode_ends_in_hibernation():
    story = working().asks_permission().link_drops().waits("1h").link_returns().waits("10m")
    assert (story.state, story.runtime) == ("needs_input/permission_requested", "exited/hibernated")


def test_a_wake_waits_for_the_pod_that_is_still_stopping():
    story = proposed().waits("10m").pod_is(stopping=True).gets_message()
    assert (story.state, story.effects) == ("not_started/waking", [])
    assert story.sees(pod=None).effects == ["StartAgentPod"]


def test_a_rotated_key_wakes_a_blocked_agent():
    story = working().is_blocked(Reason.AUTH_REJECTED).hibernates()
    assert story.under(revision="2").effects == ["StartAgentPod"]
    assert story.restarts("blocked").hibernates().state == "stuck/auth_rejected"


@table("state", {"suspended": "Suspended", "held": "Held"})
def test_no_clock_runs_and_nothing_is_sent_while(state):
    story = proposed().asks(state=state).reports(guidance=Guidance(paused=True))
    story.gets_message().reads(pull(checks=(FAILED,))).waits("100h")
    assert (story.state, story.told) == (f"idle/{state.lower()}", [])
    assert story.effects == (["StopPod"] if state == "Suspended" else [])
    assert story.decision.requeue_at is None


def test_a_suspended_turn_is_continued_and_not_asked_for_again():
    story = working().asks(state="Suspended")
    assert story.effects == ["StopPod"]
    assert story.sees(pod=None).asks(state="Running").effects == ["StartAgentPod"]
    assert (story.restarts("active").state, story.effects) == ("working/task_in_progress", [])


def test_a_session_created_suspended_gets_no_pod():
    story = new(state="Suspended").reads(None)
    assert (story.state, story.runtime, story.effects) == ("idle/suspended", "unknown/no_pod", [])


def test_holding_tells_the_agent_to_rest_and_releasing_lifts_that():
    story = working().asks(state="Held")
    rest = Guidance(paused=True, background_grace=600)
    assert (story.state, story.effect(SendGuidance).guidance) == ("idle/held", rest)
    story.reports(guidance=rest).asks(state="Running")
    assert story.effect(SendGuidance).guidance == rest.replace(paused=False)


def test_holding_wakes_a_hibernated_session_with_its_agent_at_rest():
    assert proposed().hibernates().asks(state="Held").effect(StartAgentPod).guidance.paused


def test_new_settings_never_take_a_held_pod_from_the_person_in_it():
    assert proposed().asks(state="Held").gets_message().under(revision="2").effects == ["SendGuidance"]


def test_a_session_is_suspended_while_its_project_is_gone():
    story = working().loses_project()
    assert (story.state, story.effects) == ("idle/suspended", ["StopPod"])
    assert "AgentProject shop" in story.message
    story.sees(pod=None).waits("100h").policy = Story().policy
    assert story.decides().effects == ["StartAgentPod"]
