"""The workspace rule: no proof, no deletion."""

from dataclasses import replace

from agentsession.decide.workspace.retention import ReleasedClaim, decide_retention
from agentsession.domain.effects import SetRetention, StartInspection, StopPod
from agentsession.domain.facts import Cause, Claim, Pod, Refusal, Role
from agentsession.domain.resources.claim import Placement
from agentsession.domain.states import Reason
from tests.decide.given import CRASH, START, killed, proposed, span, spawning, table, working

SAVED, UNSAVED = (), ("2 changed files", "1 stash")


class Volume:
    """A released claim, whose retention is stored as the rule asks."""

    def __init__(self, ended_at=START):
        claim = Claim("fix", "claim-1", placement=Placement(retain_for="24h"))
        self.release, self.now, self.events = ReleasedClaim(claim, ended_at=ended_at), START, []
        self.sees()

    def sees(self, **facts):
        self.release = replace(self.release, **facts)
        self.decision = decide_retention(self.release, self.now)
        self.events += [each.event for each in self.decision.effects if each.event]
        for effect in self.decision.effects:
            if isinstance(effect, SetRetention):
                return self.claim_is(retention=effect.retention)
        return self

    def waits(self, duration):
        self.now += span(duration)
        return self.sees()

    def claim_is(self, **changes):
        return self.sees(claim=replace(self.release.claim, **changes))

    def inspection(self, **fields):
        pod = Pod("fix", "pod-9", Role.INSPECTION, self.now, serves="claim-1")
        return replace(pod, **{"request": self.decision.effects[-1].occasion} | fields)

    def shows(self, unsaved, **fields):
        return self.sees(pod=self.inspection(unsaved=unsaved, **fields))

    def found(self, unsaved):
        return self.shows(unsaved).sees(pod=None)

    @property
    def effects(self):
        return [type(effect).__name__ for effect in self.decision.effects]

    @property
    def state(self):
        return self.decision.retention.state


def due():
    return Volume().found(SAVED).waits("24h")


def test_unsaved_work_shows_as_soon_as_the_session_ends():
    volume = Volume().shows(UNSAVED)
    assert (volume.state, volume.decision.retention.unsaved, volume.effects) == ("kept", UNSAVED, ["StopPod"])
    assert [(event.reason, event.warning) for event in volume.events] == [("WorkspaceKept", True)]
    assert "2 changed files; 1 stash" in volume.events[0].note


def test_a_saved_claim_is_retained_and_its_stored_proof_is_not_trusted():
    volume = Volume().found(SAVED)
    assert (volume.state, volume.decision.effects) == ("retained", ())
    assert volume.decision.requeue_at == START + span("24h")
    assert volume.waits("24h").effects == ["StartInspection"]


def test_on_fresh_proof_the_claim_goes_before_the_pod_that_guards_it():
    volume = due().shows(SAVED)
    assert (volume.effects, volume.events[-1].reason) == (["DeleteClaim"], "WorkspaceReclaimed")
    assert (volume.claim_is(terminating=True).state, volume.effects) == ("reclaimed", ["StopPod"])


@table(
    "then, state, effects",
    {
        "finds unsaved work": (lambda v: v.shows(UNSAVED), "kept", ["StopPod"]),
        "crashes": (lambda v: v.shows(None, death=CRASH), "kept", ["StopPod"]),
        "never finishes": (lambda v: v.shows(None).waits("10m"), "kept", ["StopPod"]),
        "is refused": (lambda v: v.sees(refusal=Refusal(Cause(Reason.QUOTA_EXCEEDED))), "kept", []),
        "is still running": (lambda v: v.shows(None).waits("9m"), "retained", []),
        "was of another claim": (lambda v: v.shows(SAVED, serves="claim-0"), "retained", ["StopPod"]),
        "was for another occasion": (lambda v: v.shows(SAVED, request="earlier"), "retained", ["StopPod"]),
        "is really an agent": (lambda v: v.shows(SAVED, role=Role.AGENT), "retained", ["StopPod"]),
        "no longer guards the name": (lambda v: v.shows(SAVED, stopping=True), "retained", []),
        "answered long ago": (
            lambda v: v.shows(SAVED, created_at=v.now - span("1h")),
            "retained",
            ["StopPod"],
        ),
    },
)
def test_nothing_is_deleted_if_the_inspection(then, state, effects):
    volume = then(due())
    assert (volume.state, volume.effects) == (state, effects)


def test_an_inspection_from_before_the_due_time_is_no_proof_after_it():
    volume = Volume().waits("23h59m").shows(None).waits("1m")
    assert volume.sees(pod=replace(volume.release.pod, unsaved=SAVED)).effects == ["StopPod"]


def test_a_running_inspection_is_looked_at_again_at_its_deadline():
    assert Volume().shows(None).decision.requeue_at == START + span("10m")


def test_a_failed_inspection_says_why_and_is_tried_again():
    volume = due().shows(None, death=CRASH).sees(pod=None)
    assert volume.decision.retention.unsaved == ("it could not be inspected: Exit code 1",)
    assert (volume.effects, volume.decision.requeue_at) == ([], volume.now + span("30m"))
    assert volume.waits("30m").shows(SAVED).effects == ["DeleteClaim"]


def test_a_kept_claim_warns_once_and_then_costs_nothing():
    volume = Volume().found(UNSAVED).waits("24h").found(UNSAVED).waits("1000h")
    assert (volume.state, volume.decision.effects, volume.decision.requeue_at) == ("kept", (), None)
    assert len(volume.events) == 1


@table("answer, deleted", {"all is saved": (SAVED, True), "something is not": (UNSAVED, False)})
def test_a_request_for_cleanup_inspects_now_and_forces_nothing(answer, deleted):
    volume = Volume().found(UNSAVED).claim_is(cleanup_request="1").shows(answer)
    assert ("DeleteClaim" in volume.effects) == deleted


def test_a_request_for_cleanup_made_while_the_claim_was_in_use_is_void():
    volume = Volume().claim_is(retention=None, cleanup_request="1").shows(SAVED)
    assert (volume.state, volume.effects) == ("retained", ["StopPod"])


@table(
    "orphan",
    {
        "deleted while live": lambda: Volume(ended_at=None),
        "deleted after its end": lambda: Volume().found(SAVED).waits("1h").sees(ended_at=None),
    },
)
def test_an_orphan_has_five_minutes_from_when_it_is_first_seen(orphan):
    volume = orphan()
    seen = volume.now
    if volume.effects:
        volume.found(SAVED)
    assert (volume.waits("4m").effects, volume.decision.requeue_at) == ([], seen + span("5m"))
    assert volume.waits("1m").shows(SAVED).effects == ["DeleteClaim"]


def test_a_second_end_starts_the_retention_again():
    volume = due()
    assert volume.sees(ended_at=volume.now).found(SAVED).decision.requeue_at == START + span("48h")


def test_a_mangled_placement_does_not_cut_the_retention_short():
    assert Volume().claim_is(placement=None).found(SAVED).waits("1h").effects == []


def test_an_ended_sessions_agent_is_stopped_before_its_claim_is_inspected():
    story = working().asks(state="Killed")
    assert story.effects == ["SetRetention", "StopPod", "RecordOutcome"]
    assert story.sees(pod=None).effects == ["SetRetention", "RecordOutcome"]
    assert stores_retention(story).effects == ["StartInspection", "RecordOutcome"]


def test_a_refusal_of_the_agents_pod_is_not_taken_for_a_failed_inspection():
    story = (
        proposed()
        .hibernates()
        .gets_message()
        .sees(refusal=Refusal(Cause(Reason.POD_REFUSED, "Bad template")))
    )
    assert story.asks(state="Killed").status.workspace.state == "retained"


def stores_retention(story):
    return story.sees(claim=replace(story.facts.claim, retention=story.effect(SetRetention).retention))


def inspected(story, unsaved):
    occasion = stores_retention(story).effect(StartInspection).occasion
    story.gets_pod(serves="claim-1", request=occasion).pod_is(role=Role.INSPECTION, unsaved=unsaved)
    return stores_retention(story).sees(pod=None)


def test_the_session_shows_what_is_unsaved_until_a_restore_takes_the_claim_back():
    story = inspected(killed(), UNSAVED)
    assert (story.status.workspace.state, story.status.workspace.unsaved) == ("kept", UNSAVED)
    assert SetRetention(story.facts.claim, None) in story.asks(state="Running").decision.effects
    assert (story.status.workspace.state, story.status.workspace.unsaved) == ("in_use", None)


def test_the_projects_retention_sets_the_deadline():
    story = inspected(killed({"workspace": {"retainFor": "1h"}}), SAVED)
    assert story.decision.requeue_at == story.now + span("1h")
    assert story.sees(claim=None).status.workspace.state == "reclaimed"


def test_a_live_sessions_claim_is_never_inspected():
    story = proposed().hibernates()
    assert story.sees(claim=replace(story.facts.claim, cleanup_request="1")).waits("100h").effects == []


def test_a_claim_that_never_had_a_volume_needs_no_inspection():
    volume = Volume().claim_is(blank=True)
    assert volume.effects == []
    assert volume.waits("24h").effects == ["DeleteClaim"]


def test_the_rule_takes_one_step_at_a_time():
    def listed(claim, pod=None):
        return decide_retention(ReleasedClaim(claim, pod, ended_at=START), START).effects

    claim = Claim("fix", "claim-1")
    (record,) = listed(claim)
    claim = replace(claim, retention=record.retention)
    (start,) = listed(claim)
    pod = Pod(
        "fix", "pod-9", Role.INSPECTION, START, serves="claim-1", request=start.occasion, unsaved=UNSAVED
    )
    (record,) = listed(claim, pod)
    assert (record.retention.unsaved, record.event.reason) == (UNSAVED, "WorkspaceKept")
    assert listed(replace(claim, retention=record.retention), pod) == (StopPod(pod),)


def test_a_refused_inspection_stays_listed_until_the_refusal_is_recorded():
    story = stores_retention(killed()).sees(refusal=Refusal(Cause(Reason.QUOTA_EXCEEDED, "No room")))
    assert (story.deferred, story.effects) == (["StartInspection"], ["SetRetention", "RecordOutcome"])
    assert (stores_retention(story).deferred, story.effects) == ([], ["RecordOutcome"])
    assert story.sees(refusal=None).status.workspace.unsaved == ("it could not be inspected: No room",)


def test_a_deletion_that_keeps_failing_is_withdrawn_when_its_proof_expires():
    volume = due().shows(SAVED)
    assert volume.decision.requeue_at == volume.now + span("10m")
    assert volume.waits("10m").effects == ["StopPod"]


def test_no_pod_starts_while_the_claim_has_its_retention_annotation():
    story = inspected(killed(), SAVED).asks(state="Running")
    assert (story.effects, story.effect(SetRetention).retention) == (["SetRetention"], None)
    assert stores_retention(story).effects == ["StartAgentPod"]


def test_a_refused_inspection_is_not_taken_for_a_refusal_of_the_restored_sessions_pod():
    story = stores_retention(spawning().gets_pod().asks(state="Killed").sees(pod=None))
    story.sees(refusal=Refusal(Cause(Reason.POD_REFUSED, "Invalid"), permanent=True))
    assert story.asks(state="Running").state == "not_started/restored"
