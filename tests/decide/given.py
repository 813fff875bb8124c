"""`Story` feeds `decide` one change at a time. The functions at the end return stories at common stages.

Every step also checks what must hold of any decision: deciding again changes nothing, and time alone changes
the status only at a moment that `requeue_at` asked for.
"""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import TypeAdapter

from agentsession.decide.compose import decide
from agentsession.domain.base import Duration
from agentsession.domain.effects import Deliver, PostNotice, SetRetention, StopPod
from agentsession.domain.facts import Claim, Death, Facts, ForgeRead, Link, Pod, Policy, Role
from agentsession.domain.forge import Check, CheckState, Feedback, PullRequest
from agentsession.domain.protocol.conversation import PermissionRequest, Work
from agentsession.domain.protocol.link import Report, Turn
from agentsession.domain.resources.project import ProjectSpec
from agentsession.domain.resources.schema import in_bytes
from agentsession.domain.resources.session import AgentSession, SessionSpec
from agentsession.domain.states import ActivityState, PrState, RuntimeReason

START = datetime(2030, 1, 1, 9, tzinfo=UTC)
NO_FORGE = {"forge": {"type": "none"}}

PASSED = Check("test", CheckState.PASSED, "1")
PENDING = Check("test", CheckState.PENDING, "1")
FAILED = Check("test", CheckState.FAILED, "1")
REVIEW = Feedback("review-1", "reviewer", "Cover refunds too.", requests_changes=True)
BOT_COMMENT = Feedback("comment-1", "lint-bot", "Unused import.", is_bot=True)
REQUEST = PermissionRequest(id="request-1", title="Run rm -r build")
CRASH = Death(RuntimeReason.CRASHED, "Exit code 1")

span = TypeAdapter(Duration).validate_python


def table(columns, rows):
    """Parametrizes a test. Each key of `rows` is a case's name, and each value its arguments."""
    return pytest.mark.parametrize(columns, rows.values(), ids=rows.keys())


def project(**fields):
    return ProjectSpec.model_validate(
        {
            "repository": {"url": "https://github.com/acme/shop", "secretName": "shop-git"},
            "agent": {},
            "notify": {"secretName": "shop-notify"},
        }
        | fields
    )


def session(name="fix", metadata=None, **spec):
    known = {"namespace": "team", "name": name, "uid": "session-1", "creationTimestamp": START}
    return AgentSession.model_validate(
        {"metadata": known | (metadata or {}), "spec": {"project": "shop", "prompt": "Fix it."} | spec}
    )


def pull(state="open", head="c1", number=7, **fields):
    """By default it is open, on the agent's first commit, and its checks are running."""
    fields = {"checks": (PENDING,), "conflicts": False} | fields
    return PullRequest(number, f"https://github.com/acme/shop/pull/{number}", PrState(state), head, **fields)


def message(name="m1", **fields):
    return {"id": name} | (fields if "answer" in fields else {"text": "Go on."} | fields)


def changes_facts(decision):
    """Whether the facts change with this decision: a pod is stopped, or a refused start is dropped."""
    stops_pod = any(isinstance(each, StopPod) for each in decision.effects)
    return stops_pod or (
        decision.status.ended and any(isinstance(each, SetRetention) for each in decision.effects)
    )


class Story:
    def __init__(self, settings=None, **spec):
        self.session = session(**spec)
        self.policy = Policy(project(**settings or {}), default_branch="main")
        self.facts, self.now, self.decision = Facts(), START, None
        self.events, self.pods = [], 0

    # What happens

    def decides(self):
        self.decision = decide(self.session, self.policy, self.facts, self.now)
        self.session = self.session.replace(status=self.decision.status)
        self.events += self.decision.events
        again = decide(self.session, self.policy, self.facts, self.now)
        assert again.status == self.status or changes_facts(self.decision), (
            "deciding again changed the status"
        )
        return self

    def sees(self, **facts):
        self.facts = replace(self.facts, **facts)
        return self.decides()

    def asks(self, **changes):
        spec = SessionSpec.model_validate(self.session.spec.to_json() | changes)
        metadata = self.session.metadata.replace(generation=self.session.metadata.generation + 1)
        self.session = self.session.replace(spec=spec, metadata=metadata)
        return self.decides()

    def gets_message(self, name="m1", **fields):
        return self.asks(messages=[*self.session.spec.messages, message(name, **fields)])

    def annotated(self, annotations):
        self.session = self.session.replace(metadata=self.session.metadata.replace(annotations=annotations))
        return self.decides()

    def under(self, settings=None, **changes):
        self.policy = replace(self.policy, **changes, **({"spec": project(**settings)} if settings else {}))
        return self.decides()

    def loses_project(self):
        self.policy = None
        return self.decides()

    def waits(self, duration):
        end = self.now + span(duration)
        while (due := self.decision.requeue_at) and due <= end:
            assert due > self.now, "asked to look again in the past"
            self.now = due
            self.decides()
        before, self.now = self.status, end
        assert self.decides().status == before, "the status changed at a time that nobody asked for"
        return self

    def ticks(self, count=1):
        for _ in range(count):
            self.waits("5s").sees(tick=self.now)
        return self

    def gets_pod(self, **fields):
        self.pods += 1
        name, size = self.session.identity, in_bytes("10Gi")
        known = {"serves": self.session.metadata.uid, "revision": self.policy.revision, "node": "node-a"}
        pod = Pod(name, f"pod-{self.pods}", Role.AGENT, self.now, **known | fields)
        return self.sees(pod=pod, pod_read=None, claim=self.facts.claim or Claim(name, "claim-1", size=size))

    def pod_is(self, **changes):
        return self.sees(pod=replace(self.facts.pod, **changes))

    def pod_dies(self, death=CRASH):
        link = self.facts.link and replace(self.facts.link, error="closed")
        return self.sees(pod=replace(self.facts.pod, death=death), link=link)

    def link_drops(self):
        return self.sees(link=replace(self.facts.link, error="timed out"))

    def link_returns(self):
        return self.sees(link=replace(self.facts.link, error=None))

    def reports(self, activity=None, **changes):
        """The runner keeps its journal from pod to pod, so the other fields stay as last reported."""
        known = self.facts.link.report if self.facts.link else Report()
        report = known.replace(**{"starting": None, "activity": ActivityState(activity or "ready")} | changes)
        return self.sees(link=Link(self.facts.pod.uid, report, self.now))

    def restarts(self, activity=None, **changes):
        return self.sees(pod=None).gets_pod().reports(activity, **changes)

    def loses_volume(self):
        self.sees(pod=None, link=None, claim=None).gets_pod()
        return self.reports()

    def takes_delivery(self):
        ledger = self.delivery.ledger
        return self.reports("active", ledger=ledger, turn=Turn(number=ledger.count), briefed=True)

    def asks_permission(self):
        return self.reports("waiting_input", request=REQUEST)

    def is_blocked(self, blocker, text="It cannot go on"):
        return self.reports("blocked", blocker=blocker, message=text)

    def ends_turn(self, head=None, *, waiting=None, summary="Fixed.", **work):
        """With no `head`, the turn made no commit. With `waiting`, only the agent has stopped."""
        known = self.facts.link.report
        commit = {"head": head, "commits": known.work.commits + 1} if head else {}
        kept = Work(head=known.work.head, commits=known.work.commits, merged_head=known.work.merged_head)
        self.now += timedelta(seconds=1)
        turn = known.turn.replace(finished=not waiting, waiting=waiting, summary=summary)
        return self.reports(turn=turn, work=kept.replace(**commit | work))

    def goes_on_by_itself(self):
        turn = self.facts.link.report.turn
        return self.reports("active", turn=Turn(number=turn.number, own_cycles=turn.own_cycles + 1))

    def reads(self, pull_request, asked_for=None):
        return self.sees(forge=ForgeRead(pull_request, self.now, self.now, asked_for))

    def reads_again(self):
        return self.reads(self.facts.forge.pull_request)

    def hibernates(self):
        self.waits("10m").sees(pod=None)
        assert self.runtime == "exited/hibernated"
        return self

    # What was decided

    @property
    def status(self):
        return self.session.status

    @property
    def state(self):
        return f"{self.status.session.state}/{self.status.session.reason}"

    @property
    def message(self):
        return self.status.session.message

    @property
    def runtime(self):
        return f"{self.status.runtime.state}/{self.status.runtime.reason}"

    @property
    def pr(self):
        return f"{self.status.pr.state}/{self.status.pr.reason}"

    @property
    def effects(self):
        """The types of the effects that may start. It leaves out notices, which `told` shows."""
        ready = (each for each in self.decision.effects if each.may_start)
        return [type(each).__name__ for each in ready if not isinstance(each, PostNotice)]

    @property
    def deferred(self):
        """The types of the effects that are listed but may not start yet."""
        return [type(each).__name__ for each in self.decision.effects if not each.may_start]

    def effect(self, kind):
        """Returns the one listed effect of that type."""
        (found,) = (each for each in self.decision.effects if isinstance(each, kind))
        return found

    @property
    def delivery(self):
        """The delivery that may start, if there is one."""
        return self.effect(Deliver) if "Deliver" in self.effects else None

    @property
    def sending(self):
        """The reactions and the messages in the delivery, by name."""
        found = self.delivery
        return [*found.ledger.reactions, *(each.id for each in found.messages)] if found else []

    @property
    def told(self):
        """The titles of the notifications in the outbox."""
        return [each.title.removeprefix("team/fix: ") for each in self.status.outbox if each.to == "people"]

    @property
    def conditions(self):
        return {each.type for each in self.status.conditions if each.status == "True"}

    @property
    def reasons(self):
        return [event.reason for event in self.events]


def new(settings=None, **spec):
    return Story(settings, **spec).decides()


def spawning(settings=None, **spec):
    """The forge has said that the branch has no pull request."""
    return new(settings, **spec).reads(None)


def working(settings=None, **spec):
    return spawning(settings, **spec).gets_pod().reports().takes_delivery()


def proposed(settings=None, **spec):
    """Idle, with commit c1 in an open pull request whose checks are running."""
    return working(settings, **spec).ends_turn("c1").reads(pull())


def merged(settings=None, **spec):
    story = proposed(settings, **spec).reads(pull("merged"))
    report = story.facts.link.report
    return story.reports(
        guidance=report.guidance.replace(merged_head="c1"), work=Work(head="squashed", merged_head="c1")
    )


def killed(settings=None, **spec):
    return proposed(settings, **spec).asks(state="Killed").sees(pod=None)
