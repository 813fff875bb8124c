"""What holds of every decision, whatever the facts and however they contradict each other."""

from dataclasses import replace
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from agentsession.decide.compose import decide
from agentsession.domain.effects import (
    Deliver,
    GrowClaim,
    MergePullRequest,
    OpenPullRequest,
    StartAgentPod,
    StopPod,
)
from agentsession.domain.facts import (
    Cause,
    Claim,
    Death,
    Dependency,
    ForgeRead,
    Link,
    Pod,
    PodRead,
    Policy,
    Refusal,
    Role,
)
from agentsession.domain.protocol.conversation import Ledger, Work
from agentsession.domain.protocol.link import Guidance, Report, Totals, Turn
from agentsession.domain.resources.claim import Retention
from agentsession.domain.resources.project import SENDABLE
from agentsession.domain.resources.session import DesiredState, DoneWhen, Message
from agentsession.domain.resources.status import SessionStatus
from agentsession.domain.states import ActivityState, Reason, RuntimeReason
from tests.decide import given as g

LIVES = 100
PROJECTS = [
    g.project(),
    g.project(**g.NO_FORGE),
    g.project(reactions={"approved-and-green": {"action": "auto-merge"}, "ci-failed": {"action": "notify"}}),
    g.project(limits={"relaunches": 0, "automaticTurns": 1}, notify=None),
    g.project(timing=dict.fromkeys(("hibernateAfter", "endAfter", "checksGrace", "startTimeout"), "1s")),
]
BEGINNINGS = [
    g.Story(),
    g.spawning(),
    g.working(),
    g.proposed(),
    g.proposed().hibernates(),
    g.merged(),
    g.killed(),
]
MESSAGES = [
    Message(id="m1", text="Go on."),
    Message(id="m2", text="Stop.", interrupt=True),
    Message(id="m3", request=g.REQUEST.id, answer="allow"),
]
FOR_A_RUNNING_SESSION = {
    *("StartAgentPod", "MarkUsed", "GrowClaim", "ReadPod"),
    *("Deliver", "SendGuidance", "OpenPullRequest", "MergePullRequest"),
}
PAUSES = [g.span(each) for each in ("0s", "0s", "1s", "5s", "3m", "11m", "25h")]


class RandomFacts:
    """Draws from few values, so that the facts often refer to the same pod, commit and delivery."""

    def __init__(self, random):
        self.random = random

    def one(self, *values):
        return self.random.choice(values)

    def rarely(self, *values, otherwise=None):
        return self.one(*values) if self.random.random() < 0.2 else otherwise

    def some(self, *values):
        return tuple(value for value in values if self.random.random() < 0.3)

    def pod(self, now):
        return Pod(
            "fix",
            self.one("pod-1", "pod-1", "pod-2"),
            self.rarely(*Role, otherwise=Role.AGENT),
            now,
            serves=self.rarely("session-0", "claim-1", otherwise="session-1"),
            revision=self.rarely("2", otherwise=""),
            address=self.one(None, "10.0.0.7"),
            node_lost=self.rarely(True, otherwise=False),
            stopping=self.rarely(True, otherwise=False),
            obstacle=self.rarely(Cause(Reason.UNSCHEDULABLE), Cause(Reason.POD_STARTING)),
            death=self.rarely(g.CRASH, Death(RuntimeReason.DISRUPTED)),
            unsaved=self.rarely((), ("a.py",)),
        )

    def report(self):
        count, waiting = self.one(0, 1, 2, 3), self.rarely("subagent", "process")
        turn = Turn(
            number=count,
            finished=not waiting and self.one(True, False),
            waiting=waiting,
            own_cycles=self.rarely(1, otherwise=0),
            summary=self.rarely("Started", otherwise="Done"),
        )
        return Report(
            starting=self.rarely(Reason.CLONING, None),
            activity=self.one(*ActivityState, ActivityState.READY, ActivityState.READY),
            blocker=self.one(None, Reason.PROVIDER_LIMIT, Reason.LIMIT_REACHED, Reason.CREDIT_EXHAUSTED),
            request=self.one(None, g.REQUEST),
            briefed=self.rarely(False, otherwise=True),
            ledger=Ledger(
                count=count,
                messages=self.some("m1", "m2"),
                automatic=self.one(0, count),
                reactions=dict.fromkeys(self.some(*SENDABLE), "occasion"),
                by_person=self.one(True, False),
            ),
            turn=self.rarely(None, otherwise=turn),
            work=Work(
                head=self.one("c1", "c2"),
                commits=self.one(0, 1),
                uncommitted=self.rarely("a.py", otherwise=""),
                push=self.rarely("retrying", "rejected", otherwise="ok"),
                merged_head=self.one("", "c1"),
            ),
            totals=Totals(turns=count, cost_usd=self.one(None, 0, 0.1 + 0.2)),
            guidance=self.rarely(Guidance(paused=True), Guidance(merged_head="c1"), otherwise=Guidance()),
        )

    def pull_request(self):
        return g.pull(
            self.rarely("merged", "closed", otherwise="open"),
            self.one("c1", "c2"),
            self.rarely(6, 8, otherwise=7),
            checks=self.some(g.PASSED, g.PENDING, g.FAILED),
            conflicts=self.rarely(None, True, otherwise=False),
            feedback=self.some(g.REVIEW, g.BOT_COMMENT),
            approved_commits=frozenset(self.some("c1", "c2")),
            **dict.fromkeys(self.some("draft", "changes_requested"), True),
        )

    def facts(self, known, now):
        claim = Claim("fix", "claim-1", **dict.fromkeys(self.some("pristine", "terminating"), True))
        fresh = {
            "pod": self.rarely(None, otherwise=self.pod(now)),
            "pod_read": self.one(None, *PodRead),
            "link": self.rarely(
                None, otherwise=Link(self.pod(now).uid, self.report(), now, self.rarely("down"))
            ),
            "claim": self.one(
                None, known.claim, replace(claim, retention=self.rarely(Retention(released_at=now)))
            ),
            "refusal": self.rarely(Refusal(Cause(Reason.POD_REFUSED, "?" * 2000), self.one(True, False))),
            "tick": now,
            "outage": self.rarely(True, otherwise=False),
            "forge": self.rarely(None, otherwise=ForgeRead(self.one(None, self.pull_request()), now, now)),
            "slot_free": self.rarely(False, otherwise=True),
            "branch_rival": self.rarely("other"),
            "dependencies": {"a": Dependency(self.one(True, False), self.one(True, False))},
            "failures": dict.fromkeys(
                self.some(Deliver, OpenPullRequest, MergePullRequest, GrowClaim), "refused"
            ),
        }
        return replace(known, **{name: fresh[name] for name in self.some(*fresh)})

    def spec(self, known):
        fresh = {
            "state": self.rarely(*DesiredState, otherwise=DesiredState.RUNNING),
            "restores": self.one(0, 1, 2),
            "messages": self.some(*MESSAGES),
            "done_when": self.one(None, *DoneWhen),
            "allow_empty": self.one(True, False),
            "depends_on": self.some("a"),
        }
        return known.replace(**{name: fresh[name] for name in self.some(*fresh)})

    def policy(self):
        policy = Policy(
            self.one(*PROJECTS),
            revision=self.rarely("2", otherwise=""),
            problem=self.rarely("No Secret"),
            forge_problem=self.rarely("502"),
            default_branch=self.rarely(None, otherwise="main"),
            budget_spent=self.rarely(True, otherwise=False),
        )
        return self.rarely(None, otherwise=policy)


def decisions(random):
    """Yields each decision of a random session, and the inputs for deciding again once it is stored."""
    draw = RandomFacts(random)
    story = draw.one(*BEGINNINGS)
    session, policy, facts, now = story.session, story.policy, story.facts, story.now
    for _ in range(25):
        now += draw.one(*PAUSES)
        policy, facts = draw.rarely(draw.policy(), otherwise=policy), draw.facts(facts, now)
        session = session.replace(spec=draw.spec(session.spec))
        decision = decide(session, policy, facts, now)
        session = session.replace(status=decision.status)
        yield decision, (session, policy, facts, now)


def for_any_life(test):
    quick = settings(max_examples=LIVES, derandomize=True, deadline=None, database=None)
    return quick(given(st.sampled_from(range(LIVES)).map(Random))(test))


@for_any_life
def test_deciding_again_on_the_same_facts_changes_nothing(random):
    for decision, inputs in decisions(random):
        assert g.changes_facts(decision) or decide(*inputs).status == decision.status


@for_any_life
def test_any_facts_lead_to_a_status_that_survives_being_stored(random):
    for decision, _ in decisions(random):
        assert SessionStatus.model_validate(decision.status.to_json()) == decision.status


@for_any_life
def test_no_facts_make_a_decision_unsafe(random):
    for decision, (session, policy, facts, now) in decisions(random):
        effects = {type(effect).__name__ for effect in decision.effects}
        stops = [effect.target for effect in decision.effects if isinstance(effect, StopPod)]
        assert len(stops) == len(set(stops))
        assert decision.requeue_at is None or decision.requeue_at > now
        if "StartAgentPod" in effects:
            assert facts.pod is None
            [start] = [each for each in decision.effects if isinstance(each, StartAgentPod)]
            assert not (
                start.may_start and facts.claim and (facts.claim.retention or facts.claim.terminating)
            )
        if {"Deliver", "MergePullRequest"} & effects:
            assert session.spec.state == DesiredState.RUNNING
        if policy is None or session.spec.state == DesiredState.SUSPENDED or decision.status.ended:
            assert not FOR_A_RUNNING_SESSION & effects
        if not decision.status.ended:
            assert not {"StartInspection", "DeleteClaim", "DeleteSession"} & effects
