"""The state machine's invariants can fail: each of these faults, put into the operator, breaks one."""

from contextlib import suppress
from dataclasses import replace
from itertools import count

import pytest

from agentsession.decide.compose import decide
from agentsession.domain.effects import DeleteClaim
from agentsession.domain.states import Reason, RuntimeReason, SessionState
from tests.fakes.cluster import FakeRuntime
from tests.lifecycle.invariants import Invariants


@pytest.fixture
def broken(working):
    """Runs the world, and returns the invariants that have been broken."""
    invariants = Invariants(working, {"running": 20})

    def run(seconds):
        working.run(seconds)
        with suppress(AssertionError):
            invariants.check()
        return set(invariants.broken)

    return run


def decide_wrongly(monkeypatch, change):
    def wrong(session, policy, facts, now):
        return change(decide(session, policy, facts, now), facts)

    monkeypatch.setattr("agentsession.lifecycle.reducer.decide", wrong)


def with_status(decision, axis, **changes):
    part = getattr(decision.status, axis).replace(**changes)
    return replace(decision, status=decision.status.replace(**{axis: part}))


def lose_node_and_apply_again(world):
    world.node.cut_off.add(world.pod().uid)
    world.run(2)
    world.delete()
    world.apply()


def test_a_lost_node_breaks_nothing(working, broken):
    lose_node_and_apply_again(working)
    assert not broken(30)
    assert working.state() == "not_started/earlier_pod"


def test_deleting_a_pod_by_force_puts_two_agents_on_a_volume(working, broken, monkeypatch):
    def stop(self, key, pod):
        working.cluster.remove(key, pod)

    monkeypatch.setattr(FakeRuntime, "stop", stop)
    working.node.cut_off.add(working.pod().uid)
    working.edit(state="Suspended")
    working.run(3)
    working.edit(state="Running")
    assert "never two agents on one volume" in broken(30)


def test_a_pod_name_of_its_own_puts_two_agents_on_a_volume(working, broken, monkeypatch):
    numbers = count()
    monkeypatch.setattr(
        "tests.fakes.cluster.agent_pod", lambda *_: {"metadata": {"name": f"agent-{next(numbers)}"}}
    )
    working.delete_pod()
    assert "never two agents on one volume" in broken(30)


@pytest.mark.parametrize(
    ("changes", "invariant"),
    [
        ({"reason": Reason.FIXING_CI}, "1: the reason belongs to the state"),
        (
            {"state": SessionState.WORKING, "reason": Reason.FIXING_CI},
            "1: only a session with a turn is working",
        ),
    ],
)
def test_a_wrong_state_is_caught(working, broken, monkeypatch, changes, invariant):
    decide_wrongly(monkeypatch, lambda decision, facts: with_status(decision, "session", **changes))
    working.end_turn()
    assert invariant in broken(3)


def test_taking_a_failed_probe_for_a_death_is_caught(working, broken, monkeypatch):
    decide_wrongly(
        monkeypatch, lambda decision, facts: with_status(decision, "runtime", reason=RuntimeReason.POD_GONE)
    )
    working.runner().reachable = False
    assert "3: a failed probe is not death" in broken(1)


def test_deleting_unsaved_work_is_caught(working, broken, monkeypatch):
    decide_wrongly(
        monkeypatch, lambda decision, facts: replace(decision, effects=(DeleteClaim(facts.claim),))
    )
    working.end_turn(dirty=True)
    assert "8: unsaved work is never deleted" in broken(1)
