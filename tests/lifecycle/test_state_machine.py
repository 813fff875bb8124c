"""The real reducer and session manager under random facts, requests, conflicts, failures and crashes."""

import os
from collections import Counter
from itertools import count

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from agentsession.domain.facts import Cause, Refusal
from agentsession.domain.states import PrState, Reason, RuntimeReason
from tests.fakes.wire import Fault
from tests.fakes.world import World, key
from tests.lifecycle.invariants import Invariants

# Two of them want the same branch, and all three want the two slots.
SESSIONS = {
    "a": {},
    "b": {"branch": "agent/shared"},
    "c": {"branch": "agent/shared", "doneWhen": "Mergeable"},
}
LIMITS = {"running": 2, "relaunches": 1, "automaticTurns": 3}
PROJECT = {
    "limits": LIMITS,
    "workspace": {"retainFor": "10s"},
    "timing": {
        "probeEvery": "1s",
        "pollEvery": "1s",
        "recentActivity": "3s",
        "startTimeout": "20s",
        "stallAfter": "60s",
        "hibernateAfter": "8s",
        "checksGrace": "4s",
        "endAfter": "90s",
    },
}
names = st.sampled_from(["a", "a", "a", "b", "c"])
pauses = st.sampled_from([0, 1, 1, 2, 3, 6, 12])


class Sessions(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world, self.numbers = World(), count()
        self.checker = Invariants(self.world, LIMITS)
        self.rearmings = Counter()

    @initialize(with_pull_request=st.booleans())
    def begin(self, with_pull_request):
        self.world.apply_project(**PROJECT)
        for name, spec in SESSIONS.items():
            self.world.apply(name, **spec)
        self.world.run(11)
        if with_pull_request:
            self.world.end_turn("a")
            self.world.run(2)

    @rule(
        name=names,
        wish=st.sampled_from(["Running", "Running", "Suspended", "Held", "Killed", "restore", "delete"]),
        pause=pauses,
    )
    def a_person_asks(self, name, wish, pause):
        world, session = self.world, self.world.session(name)
        if session is None:
            self.rearmings[name] += 1  # A new status has new budgets.
            world.apply(name, **SESSIONS[name])
        elif wish == "delete":
            world.delete(name)
        elif wish == "restore":
            world.edit(name, restores=session.spec.restores + 1)
        else:
            world.edit(name, state=wish)
        world.run(pause)

    @rule(name=names, kind=st.sampled_from(["text", "interrupt", "answer"]), pause=pauses)
    def a_person_sends(self, name, kind, pause):
        if session := self.world.session(name):
            request = session.status.activity and session.status.activity.request
            answer = {"request": request.id if request else "stale", "answer": "allow"}
            fields = {"text": {}, "interrupt": {"interrupt": True}, "answer": answer}[kind]
            self.world.send(f"m{next(self.numbers)}", name, **fields)
        self.world.run(pause)

    @rule(
        name=names,
        act=st.sampled_from(["commit", "commit", "nothing", "dirty", "rejected", "ask", "block"]),
        pause=pauses,
    )
    def the_agent_acts(self, name, act, pause):
        runner = self.world.runner(name)
        if runner and runner.activity == "active":
            if act == "ask":
                self.world.ask(name)
            elif act == "block":
                runner.volume.blocker = Reason.LIMIT_REACHED
            else:
                push = "rejected" if act == "rejected" else "ok"
                self.world.end_turn(name, commit=act != "nothing", dirty=act == "dirty", push=push)
        self.world.run(pause)

    @rule(
        name=names,
        mishap=st.sampled_from(["deleted", "oom", "agent dies", "link flips", "node flips"]),
        pause=pauses,
    )
    def a_pod_suffers(self, name, mishap, pause):
        world = self.world
        if runner := world.runner(name):
            if mishap == "deleted":
                world.delete_pod(name)
            elif mishap == "oom":
                world.node.kill(key(name), world.pod(name), RuntimeReason.OUT_OF_MEMORY)
            elif mishap == "agent dies":
                runner.agent_alive = False
            elif mishap == "node flips":
                world.node.cut_off ^= {world.pod(name).uid}
            else:
                runner.reachable = not runner.reachable
        world.run(pause)

    @rule(
        name=names,
        news=st.sampled_from(
            ["failed", "failed", "passed", "comment", "comment", "conflict", "merged", "closed"]
        ),
        pause=pauses,
    )
    def the_forge_moves(self, name, news, pause):
        world = self.world
        pull = world.session(name) and world.pull(name)
        if pull and pull.state == PrState.OPEN:
            if news in ("failed", "passed"):
                self.rearmings[name] += news == "passed"
                world.check(news, name)
            elif news == "comment":
                world.comment(f"<c{next(self.numbers)}>", name)
            elif news == "conflict":
                world.forge.change(pull.number, conflicts=not pull.conflicts)
            else:
                world.forge.change(pull.number, state=PrState(news))
        world.run(pause)

    @rule(name=names, commits=st.booleans(), news=st.sampled_from(["failed", "comment"]))
    def the_same_problem_comes_back(self, name, commits, news):
        """Repeats one problem, because random steps seldom use up a reaction's attempts."""
        for _ in range(4):
            self.the_agent_acts(name, "commit" if commits else "nothing", 1)
            self.the_forge_moves(name, news, 2)

    @rule(after=st.integers(0, 6), fault=st.sampled_from(list(Fault)[1:]))
    def a_call_will_fail(self, after, fault):
        self.world.wire.faults.extend([*[Fault.NONE] * after, fault])

    @rule(
        what=st.sampled_from(
            ["operator", "watch", "kubelet", "forge", "receiver", "quota", "secrets", "project"]
        ),
        pause=pauses,
    )
    def something_breaks_or_recovers(self, what, pause):
        world, cluster = self.world, self.world.cluster
        match what:
            case "operator":
                world.crash()
            case "watch":
                world.watch_lags = not world.watch_lags
            case "kubelet":
                world.node.paused = not world.node.paused
            case "forge":
                world.forge.trouble = None if world.forge.trouble else "down"
            case "receiver":
                world.notifier.broken = not world.notifier.broken
            case "quota":
                cluster.refusal = None if cluster.refusal else Refusal(Cause(Reason.QUOTA_EXCEEDED, "quota"))
            case "secrets":
                cluster.forbids_secrets = not cluster.forbids_secrets
                world.apply_project(**PROJECT)
            case _ if cluster.projects:
                world.delete_project()
            case _:
                world.apply_project(**PROJECT)
        world.run(pause)

    @invariant()
    def the_invariants_hold(self):
        self.checker.check()

    @invariant()
    def no_budget_is_exceeded(self):
        for name in filter(self.world.session, filter(self.world.claim, SESSIONS)):
            deliveries, restores = self.world.deliveries(name), self.world.status(name).handled.epoch
            last = max((index for index, each in enumerate(deliveries) if each.ledger.by_person), default=-1)
            automatic, budgets = deliveries[last + 1 :], 1 + restores + self.rearmings[name]
            assert len(automatic) <= LIMITS["automaticTurns"] * budgets, "automaticTurns"
            about_checks = [each for each in automatic if "ci-failed" in each.ledger.reactions]
            assert len(about_checks) <= 2 * budgets, "ci-failed attempts"

    def teardown(self):
        try:
            if self.world.lifecycle:
                self._repair_everything()
                sessions = list(filter(self.world.session, SESSIONS))
                for name in sessions:
                    self.the_forge_moves(name, "comment", 2)
                self._repair_everything()
                for name in sessions:
                    self._nothing_is_lost(name)
                    self.world.delete(name)
                self.world.run(15)
                self.checker.check()
                for claim in self.world.cluster.claims.values():
                    unsaved = self.world.cluster.volumes[claim.uid].unsaved
                    assert unsaved or claim.retention.inspection_failed, "what is proven saved is reclaimed"
        finally:
            self.world.shut_down()

    def _repair_everything(self):
        world = self.world
        world.watch_lags = world.node.paused = world.notifier.broken = False
        world.forge.trouble = world.cluster.refusal = None
        world.wire.faults.clear()
        world.node.cut_off.clear()
        world.cluster.forbids_secrets = False
        world.apply_project(**PROJECT)
        for runner in world.node.runners.values():
            runner.reachable = True
        for _ in range(100):
            busy = [
                name for name in SESSIONS if world.runner(name) and world.runner(name).activity == "active"
            ]
            for name in busy:
                world.end_turn(name, dirty=name == "b")
            world.run(2)
            if not busy and self._is_quiet():
                break

    def _is_quiet(self):
        statuses = [session.status for session in self.world.cluster.sessions.values()]
        quiet_for = min(
            (self.world.now() - each.session.since for each in statuses if each.session), default=None
        )
        waiting = any(each.outbox or not each.runtime.stopped for each in statuses)
        return not (waiting or self.world.lifecycle.projects[key("shop")].connection.problem) and (
            quiet_for is None or quiet_for.total_seconds() > 4
        )

    def _nothing_is_lost(self, name):
        session, pull = self.world.session(name), self.world.pull(name)
        status = session.status
        assert status.observed_generation == session.metadata.generation, "converged"
        assert status.session.state != "detecting", "converged"
        runner = self.world.runner(name)
        is_working = runner is not None and runner.activity == "active"
        assert (status.session.state == "working") == is_working, "the state is true"
        assert (session.spec.state == "Killed") <= status.ended, "a kill is obeyed"
        assert not status.outbox, "every notice arrives"
        if session.spec.state != "Running" or status.session.state != "idle":
            return
        assert {each.id for each in session.spec.messages} <= set(status.delivered.messages), (
            "no message is lost"
        )
        if pull and pull.state == PrState.OPEN and self.world.claim(name):
            assert status.pr.number == pull.number
            heard = " ".join(each.text for each in self.world.deliveries(name))
            earlier_volumes = len(self.world.cluster.volumes) > len(self.world.cluster.claims)
            assert earlier_volumes or all(each.body in heard for each in pull.feedback), "no review is lost"


TestSessions = Sessions.TestCase
TestSessions.settings = settings(
    max_examples=int(os.environ.get("EXAMPLES", "100")),
    stateful_step_count=40,
    derandomize="EXAMPLES" not in os.environ,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
