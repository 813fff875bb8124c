"""The workspace rule: no proof, no deletion."""

from dataclasses import replace

from agentsession.decide.workspace.retention import Release, rule
from agentsession.domain.effects import SetRetention
from agentsession.domain.facts import Cause, Claim, Pod, Refusal, Role
from agentsession.domain.names import READ_REQUEST
from agentsession.domain.resources.claim import Placement
from agentsession.domain.states import Reason
from tests.decide.given import CRASH, START, killed, new, proposed, span, table, working

SAVED, UNSAVED = (), ("2 changed files", "1 stash")


class Volume:
    """A released claim, whose retention is stored as the rule asks."""

    def __init__(self, ended_at=START):
        claim = Claim("fix", "claim-1", placement=Placement(retain_for="24h"))
        self.release, self.now, self.events = Release(claim, ended_at=ended_at), START, []
        self.sees()

    def sees(self, **facts):
        self.release = replace(self.release, **facts)
        self.ruling = rule(self.release, self.now)
        self.events += self.ruling.events
        for step in self.ruling.steps:
            if isinstance(step, SetRetention):
                self.release = replace(self.release, claim=replace(step.claim, retention=step.retention))
        return self

    def waits(self, duration):
        self.now += span(duration)
        return self.sees()

    def claim_is(self, **changes):
        return self.sees(claim=replace(self.release.claim, **changes))

    def inspection(self, **fields):
        pod = Pod("fix", "pod-9", Role.INSPECTION, self.now, serves="claim-1")
        return replace(pod, **{"request": self.ruling.steps[-1].occasion} | fields)

    def shows(self, unsaved, **fields):
        return self.sees(pod=self.inspection(unsaved=unsaved, **fields))

    def found(self, unsaved):
        return self.shows(unsaved).sees(pod=None)

    @property
    def steps(self):
        return [type(step).__name__ for step in self.ruling.steps if not isinstance(step, SetRetention)]

    @property
    def state(self):
        return self.ruling.retention.state


def due():
    return Volume().found(SAVED).waits("24h")


def test_unsaved_work_shows_as_soon_as_the_session_ends():
    volume = Volume().shows(UNSAVED)
    assert (volume.state, volume.ruling.retention.unsaved, volume.steps) == ("kept", UNSAVED, ["StopPod"])
    assert [(event.reason, event.warning) for event in volume.events] == [("WorkspaceKept", True)]
    assert "2 changed files; 1 stash" in volume.events[0].note


def test_a_saved_claim_is_retained_and_its_stored_proof_is_not_trusted():
    volume = Volume().found(SAVED)
    assert (volume.state, volume.ruling.steps) == ("retained", ())
    assert volume.ruling.look_again_at == START + span("24h")
    assert volume.waits("24h").steps == ["StartInspection"]


def test_on_fresh_proof_the_claim_goes_before_the_pod_that_guards_it():
    volume = due().shows(SAVED)
    assert (volume.steps, volume.events[-1].reason) == (["DeleteClaim", "StopPod"], "WorkspaceReclaimed")
    assert (volume.claim_is(terminating=True).state, volume.steps) == ("reclaimed", ["StopPod"])


@table(
    "then, state, steps",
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
def test_nothing_is_deleted_if_the_inspection(then, state, steps):
    volume = then(due())
    assert (volume.state, volume.steps) == (state, steps)


def test_an_inspection_from_before_the_due_time_is_no_proof_after_it():
    volume = Volume().waits("23h59m").shows(None).waits("1m")
    assert volume.sees(pod=replace(volume.release.pod, unsaved=SAVED)).steps == ["StopPod"]


def test_a_running_inspection_is_looked_at_again_at_its_deadline():
    assert Volume().shows(None).ruling.look_again_at == START + span("10m")


def test_a_failed_inspection_says_why_and_is_tried_again():
    volume = due().shows(None, death=CRASH).sees(pod=None)
    assert volume.ruling.retention.unsaved == ("it could not be inspected: Exit code 1",)
    assert (volume.steps, volume.ruling.look_again_at) == ([], volume.now + span("30m"))
    assert volume.waits("30m").shows(SAVED).steps == ["DeleteClaim", "StopPod"]


def test_a_kept_claim_warns_once_and_then_costs_nothing():
    volume = Volume().found(UNSAVED).waits("24h").found(UNSAVED).waits("1000h")
    assert (volume.state, volume.ruling.steps, volume.ruling.look_again_at) == ("kept", (), None)
    assert len(volume.events) == 1


@table("answer, deleted", {"all is saved": (SAVED, True), "something is not": (UNSAVED, False)})
def test_a_request_for_cleanup_inspects_now_and_forces_nothing(answer, deleted):
    volume = Volume().found(UNSAVED).claim_is(cleanup_request="1").shows(answer)
    assert ("DeleteClaim" in volume.steps) == deleted


def test_a_request_for_cleanup_made_while_the_claim_was_in_use_is_void():
    volume = Volume().claim_is(retention=None, cleanup_request="1").shows(SAVED)
    assert (volume.state, volume.steps) == ("retained", ["StopPod"])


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
    if volume.steps:
        volume.found(SAVED)
    assert (volume.waits("4m").steps, volume.ruling.look_again_at) == ([], seen + span("5m"))
    assert volume.waits("1m").shows(SAVED).steps == ["DeleteClaim", "StopPod"]


def test_a_second_end_starts_the_retention_again():
    volume = due()
    assert volume.sees(ended_at=volume.now).found(SAVED).ruling.look_again_at == START + span("48h")


def test_a_mangled_placement_does_not_cut_the_retention_short():
    assert Volume().claim_is(placement=None).found(SAVED).waits("1h").steps == []


def test_an_ended_sessions_agent_is_stopped_before_its_claim_is_inspected():
    story = working().asks(state="Killed")
    assert story.steps == ["SetRetention", "StopPod", "RecordOutcome"]
    assert "StartInspection" in story.sees(pod=None).steps


def test_a_refusal_of_the_agents_pod_is_not_taken_for_a_failed_inspection():
    story = proposed().hibernates().is_told().sees(refusal=Refusal(Cause(Reason.POD_REFUSED, "Bad template")))
    assert story.asks(state="Killed").status.workspace.state == "retained"


def inspected(story, unsaved):
    occasion = story.decision.steps[1].occasion
    story.gets_pod(serves="claim-1", request=occasion).pod_is(role=Role.INSPECTION, unsaved=unsaved)
    return story.sees(pod=None, claim=replace(story.facts.claim, retention=story.decision.steps[0].retention))


def test_the_session_shows_what_is_unsaved_until_a_restore_takes_the_claim_back():
    story = inspected(killed(), UNSAVED)
    assert (story.status.workspace.state, story.status.workspace.unsaved) == ("kept", UNSAVED)
    assert SetRetention(story.facts.claim, None) in story.asks(state="Running").decision.steps
    assert (story.status.workspace.state, story.status.workspace.unsaved) == ("in_use", None)


def test_the_projects_retention_sets_the_deadline():
    story = inspected(killed({"workspace": {"retainFor": "1h"}}), SAVED)
    assert story.decision.look_again_at == story.now + span("1h")
    assert story.sees(claim=None).status.workspace.state == "reclaimed"


def test_a_live_sessions_claim_is_never_inspected():
    story = proposed().hibernates()
    assert story.sees(claim=replace(story.facts.claim, cleanup_request="1")).waits("100h").steps == []


def reading():
    story = working().annotated({READ_REQUEST: "1"})
    return story.sees(reader=Pod("fix-read", "pod-9", Role.READER, story.now, request="1"))


def test_a_reader_starts_on_the_node_that_has_the_volume():
    (step,) = working().annotated({READ_REQUEST: "1"}).decision.steps
    assert (step.request, step.node) == ("1", "node-a")


def test_no_reader_starts_without_a_claim():
    assert new().annotated({READ_REQUEST: "1"}).steps == []


@table(
    "then, steps",
    {
        "is left to its work": (lambda s: s.waits("4m"), []),
        "is stopped after five minutes": (lambda s: s.waits("5m"), ["StopPod"]),
        "is stopped once": (lambda s: s.waits("5m").sees(reader=replace(s.facts.reader, stopping=True)), []),
        "is not started twice for one request": (lambda s: s.sees(reader=None), []),
        "gives way to a new request": (lambda s: s.annotated({READ_REQUEST: "2"}), ["StopPod"]),
        "does not hold up a deletion": (
            lambda s: s.sees(claim=replace(s.facts.claim, terminating=True)),
            ["StopPod"],
        ),
    },
)
def test_a_reader(then, steps):
    assert then(reading()).steps == steps


def test_a_claim_that_never_had_a_volume_needs_no_inspection():
    volume = Volume().claim_is(blank=True)
    assert volume.steps == []
    assert volume.waits("24h").steps == ["DeleteClaim"]
