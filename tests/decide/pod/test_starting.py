"""From a new session to its agent's first turn."""

from dataclasses import replace

from agentsession.domain.effects import Deliver, GrowClaim
from agentsession.domain.facts import Cause, Claim, Death, Link, Refusal
from agentsession.domain.protocol.link import Guidance
from agentsession.domain.resources.claim import Placement
from agentsession.domain.states import Reason, RuntimeReason
from tests.decide.given import NO_FORGE, Story, new, proposed, span, spawning, table, working

QUOTA = Refusal(Cause(Reason.QUOTA_EXCEEDED, "exceeded quota: pods"))
INVALID = Refusal(Cause(Reason.POD_REFUSED, "Pod is invalid: spec.nodeSelector"), permanent=True)
NO_IMAGE = Cause(Reason.IMAGE_UNAVAILABLE, "Image tools:9 can't be pulled")
UNANSWERED = Link("pod-1", error="connection refused")

OBSTACLES = {
    "a quota": (lambda s: s.sees(refusal=QUOTA), "quota_exceeded", "exceeded quota"),
    "a missing Secret": (lambda s: s.under(problem="No Secret shop-git"), "project_not_ready", "shop-git"),
    "a silent forge": (lambda s: s.sees(forge=None), "forge_unavailable", "Asking the forge"),
    "a failing forge": (lambda s: s.sees(forge=None).under(forge_problem="401"), "forge_unavailable", "401"),
    "an earlier session's pod": (lambda s: s.gets_pod(serves="session-0"), "earlier_pod", "earlier pod"),
    "an earlier pod on a lost node": (
        lambda s: s.gets_pod(serves="session-0", stopping=True, node_lost=True),
        "earlier_pod",
        "node-a",
    ),
    "a claim that is being deleted": (
        lambda s: s.sees(claim=Claim("old", "claim-0", terminating=True)),
        "earlier_pod",
        "earlier claim",
    ),
    "no node": (
        lambda s: s.gets_pod(obstacle=Cause(Reason.UNSCHEDULABLE, "0/3 nodes")),
        "unschedulable",
        "0/3 nodes",
    ),
    "no image": (lambda s: s.gets_pod(obstacle=NO_IMAGE), "image_unavailable", "tools:9"),
    "a lost node": (lambda s: s.gets_pod(node_lost=True), "node_unreachable", "node-a"),
    "a silent runner": (lambda s: s.gets_pod().sees(link=UNANSWERED), "pod_starting", "connection refused"),
    "a failing clone": (
        lambda s: s.gets_pod().reports(starting=Reason.CLONE_FAILED, message="Not found"),
        "clone_failed",
        "Not found",
    ),
    "a pod that dies": (lambda s: s.gets_pod().pod_dies(), "start_failed", "Exit code 1"),
    "a task that can't be delivered": (
        lambda s: s.gets_pod().reports().sees(failures={Deliver: "No issue 412"}),
        "start_failed",
        "No issue 412",
    ),
}


def test_a_new_session_asks_the_forge_about_its_branch_before_it_spawns():
    story = new()
    assert (story.state, story.effects) == ("not_started/spawn_requested", [])
    assert story.decision.watch == (story.session.branch, None)
    assert story.reads(None).effects == ["StartAgentPod"]


def test_without_a_forge_it_spawns_at_once():
    story = new(NO_FORGE)
    assert (story.effects, story.decision.watch) == (["StartAgentPod"], None)


def test_a_pod_that_the_watch_has_yet_to_show_is_asked_for_again_with_no_write():
    story = spawning()
    before = story.status
    assert (story.decides().effects, story.status) == (["StartAgentPod"], before)


def test_a_quick_start_shows_none_of_its_stages():
    story = spawning()
    before = story.status
    story.gets_pod().pod_is(address="10.0.0.7").reports(starting=Reason.CLONING).reports(
        starting=Reason.SETUP
    )
    assert story.status == before


def test_it_is_not_started_until_the_agent_has_taken_the_task():
    story = spawning().gets_pod().reports()
    assert (story.state, story.delivery.with_brief) == ("not_started/spawn_requested", True)
    assert (story.takes_delivery().state, story.effects) == ("working/task_in_progress", [])


@table("obstacle, reason, text", OBSTACLES)
def test_a_slow_start_shows_its_cause_and_is_stuck_after_the_timeout(obstacle, reason, text):
    story = obstacle(spawning())
    assert story.waits("4s").state == "not_started/spawn_requested"
    assert story.waits("1s").state == f"not_started/{reason}"
    assert text in story.message
    assert story.waits("9m54s").state == f"not_started/{reason}"
    assert story.waits("1s").state == f"stuck/{reason}"
    assert story.waits("5h").told == [f"The agent is stuck ({reason})"]


def test_a_stuck_start_is_still_tried_and_recovers():
    story = spawning().sees(refusal=QUOTA).waits("1h")
    assert story.effects == ["StartAgentPod"]
    assert story.sees(refusal=None).gets_pod().reports().takes_delivery().state == "working/task_in_progress"


def test_a_long_setup_that_makes_progress_is_neither_doubted_nor_stuck():
    story = spawning().gets_pod()
    for _ in range(3):
        story.reports(starting=Reason.SETUP).ticks(4).waits("9m")
    assert (story.state, story.status.detecting, story.told) == ("not_started/setup", None, [])


def test_an_invalid_pod_ends_a_new_session_with_the_api_servers_message():
    story = spawning().sees(refusal=INVALID)
    assert (story.state, story.message) == ("terminated/error_in_process", INVALID.cause.message)
    assert story.told == ["The session has failed (error_in_process)"]


def test_an_invalid_pod_does_not_end_a_session_that_has_worked():
    story = proposed().hibernates().gets_message().sees(refusal=INVALID)
    assert (story.waits("5s").state, story.effects) == ("not_started/pod_refused", ["StartAgentPod"])


@table(
    "pod, effects",
    {
        "an earlier session's is stopped": ({"serves": "session-0"}, ["StopPod"]),
        "one that is stopping is waited out": ({"serves": "session-0", "stopping": True}, []),
        "its own, if someone deleted it, is waited out": ({"stopping": True}, []),
    },
)
def test_no_pod_is_made_while_another_has_the_name(pod, effects):
    assert spawning().gets_pod(**pod).effects == effects


def test_a_pod_that_dies_before_any_work_is_tried_again_after_a_pause_and_is_no_crash():
    story = spawning().gets_pod().pod_dies()
    assert story.effects == []
    assert story.waits("5s").effects == ["StopPod"]
    story.pod_is(stopping=True).sees(pod=None).gets_pod()
    assert (story.state, story.status.runtime.crashes) == ("not_started/start_failed", 0)


def test_a_setup_that_always_dies_notifies_once():
    story, death = spawning(), Death(RuntimeReason.OUT_OF_MEMORY, "Out of memory")
    for _ in range(8):
        story.gets_pod().reports(starting=Reason.SETUP).waits("30s").pod_dies(death).waits("2m").sees(
            pod=None
        )
    assert story.told == ["The agent is stuck (start_failed)"]


@table(
    "start, change, effects",
    {
        "fixed settings replace a pod that can't start": (
            lambda s: s.gets_pod(obstacle=NO_IMAGE),
            {"revision": "2"},
            ["StopPod"],
        ),
        "so does a fixed install": (lambda s: s.gets_pod(obstacle=NO_IMAGE), {"install": "2"}, ["StopPod"]),
        "and a dead one, with no pause": (lambda s: s.gets_pod().pod_dies(), {"revision": "2"}, ["StopPod"]),
        "settings that can't make a pod do not": (
            lambda s: s.gets_pod(obstacle=NO_IMAGE),
            {"revision": "2", "problem": "No Secret"},
            [],
        ),
        "a silent runner may be mid-turn": (
            lambda s: s.gets_pod().sees(link=UNANSWERED),
            {"revision": "2"},
            [],
        ),
    },
)
def test_new_settings_during_a_start(start, change, effects):
    assert start(spawning()).under(**change).effects == effects


def test_new_settings_never_cost_a_turn_and_take_effect_before_the_next():
    story = working().under(revision="2")
    assert story.gets_message().effects == []
    assert story.ends_turn("c1").effects == ["StopPod", "OpenPullRequest"]
    assert story.decides().delivery is None
    assert story.restarts().sending == ["m1"]


def test_a_claim_is_marked_as_used_before_any_agent_writes_to_it():
    story = spawning().gets_pod()
    story.sees(claim=replace(story.facts.claim, pristine=True)).reports()
    assert (story.effects, story.delivery) == (["MarkUsed"], None)


@table("size, effects", {"a larger size grows it": ("20Gi", ["GrowClaim"]), "it never shrinks": ("5Gi", [])})
def test_the_size_of_a_claim_in_use(size, effects):
    assert working().under({"workspace": {"size": size}}).effects == effects


def test_a_session_waits_for_its_project_with_no_clock():
    story = Story().loses_project().waits("48h")
    assert (story.state, story.effects) == ("not_started/project_missing", [])
    assert "AgentProject shop" in story.message
    story.policy = Story().policy
    assert (story.reads(None).state, story.effects) == ("not_started/spawn_requested", ["StartAgentPod"])


def test_the_time_that_a_new_session_was_held_is_not_a_slow_start():
    story = spawning(state="Held").gets_pod().reports(guidance=Guidance(paused=True)).waits("1h")
    assert (story.state, story.delivery) == ("idle/held", None)
    story.asks(state="Running").reports(guidance=Guidance())
    assert (story.state, story.delivery.with_brief, story.told) == ("not_started/spawn_requested", True, [])


def test_a_node_that_turns_every_pod_away_gets_ever_fewer_and_a_person_is_told():
    turned_away = Death(RuntimeReason.DISRUPTED, "Node didn't have enough resource: cpu")
    story = working().pod_dies(turned_away).waits("1s").sees(pod=None)
    for _ in range(20 * 60):
        if story.facts.pod is None:
            story.gets_pod().pod_dies(turned_away)
        if "StopPod" in story.waits("1s").effects:
            story.sees(pod=None)

    assert story.pods < 20
    assert (story.state, story.told) == ("stuck/start_failed", ["The agent is stuck (start_failed)"])


def test_a_start_deadline_that_passes_in_an_outage_is_checked_again():
    story = spawning().gets_pod(obstacle=NO_IMAGE).sees(outage=True).waits("10m")
    assert story.state == "not_started/image_unavailable"
    assert story.decision.requeue_at == story.now + span("5s")


def test_a_claim_that_got_no_volume_of_a_wrong_class_is_made_anew():
    typo = Claim("fix", "claim-1", size=2**40, blank=True, placement=Placement(retain_for="24h"))
    story = spawning().sees(claim=typo).gets_pod(node=None)
    assert story.effects == []

    assert story.under({"workspace": {"storageClassName": "fast"}}).effects == ["StopPod"]
    assert story.sees(pod=None).effects == ["DeleteClaim"]
    assert story.sees(claim=None).effects == ["StartAgentPod"]


def test_a_claim_that_has_a_volume_is_never_made_anew():
    story = spawning().gets_pod(node=None).under({"workspace": {"storageClassName": "fast"}})
    assert story.sees(pod=None).effects == ["StartAgentPod"]


def test_an_unplaced_pod_whose_claim_was_deleted_is_replaced():
    assert spawning().gets_pod(node=None).sees(claim=None).effects == ["StopPod"]


def test_a_volume_that_is_full_at_the_start_is_stuck_at_once_with_the_storages_refusal():
    story = spawning().gets_pod().reports(starting=Reason.DISK_FULL, message="Raise the size.")
    story.sees(failures={GrowClaim: "It can't be resized"})
    assert (story.state, story.message) == ("stuck/disk_full", "Raise the size. It can't be resized")


def test_a_changed_repository_is_stuck_at_once():
    story = spawning().gets_pod().reports(starting=Reason.REPOSITORY_CHANGED, message="Set it back.")
    assert (story.state, story.message) == ("stuck/repository_changed", "Set it back.")
