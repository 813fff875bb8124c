import gc

import pytest

from agentsession.domain.names import Key
from agentsession.lifecycle import inspections
from tests.fakes.world import key


def reachable_keys(lifecycle):
    """Every Key that the operator's own objects and containers hold."""
    found, seen, unvisited = set(), set(), [lifecycle]
    while unvisited:
        each = unvisited.pop()
        is_ours = type(each).__module__.startswith("agentsession") or isinstance(
            each, dict | list | set | tuple
        )
        if isinstance(each, Key):
            found.add(each)
        elif is_ours and id(each) not in seen:
            seen.add(id(each))
            unvisited += gc.get_referents(each)
    return found


@pytest.mark.parametrize(("dirty", "left"), [(False, None), (True, "kept")])
def test_a_claim_whose_session_and_project_are_gone_goes_only_if_all_is_saved(working, dirty, left):
    working.end_turn(dirty=dirty)
    working.delete()
    working.delete_project()
    working.run(290)
    assert working.claim()

    working.crash()
    working.run(20)
    assert (working.claim() and working.claim().retention.state) == left
    assert working.pod() is None


def test_a_claim_is_inspected_again_right_before_it_would_be_deleted(in_review):
    in_review.apply_project(workspace={"retainFor": "1m"})
    in_review.edit(state="Killed")
    in_review.run(10)
    assert in_review.status().workspace.state == "retained"

    volume = in_review.cluster.volumes[in_review.claim().uid]
    volume.work = volume.work.replace(uncommitted="edited by hand")
    in_review.run(60)

    assert (in_review.status().workspace.state, in_review.status().workspace.unsaved) == ("kept", ("work",))


def test_applying_again_adopts_the_claim_and_repeats_nothing(in_review):
    in_review.send("m1")
    in_review.run()
    in_review.end_turn()
    in_review.run()
    claim, spec = in_review.claim().uid, in_review.session().spec.to_json()

    in_review.delete()
    in_review.run(10)
    in_review.apply(**spec)
    in_review.run(400)

    assert (in_review.claim().uid, in_review.claim().retention) == (claim, None)
    assert (len(in_review.deliveries()), in_review.status().pr.number) == (2, 1)


def test_nothing_is_remembered_of_a_session_that_is_wholly_gone(in_review):
    assert key("task") in reachable_keys(in_review.lifecycle)
    in_review.delete()
    in_review.run(310)

    assert key("task") not in reachable_keys(in_review.lifecycle)


def test_applying_again_does_not_count_the_cost_twice(working):
    working.end_turn(cost=20)
    working.run()
    working.delete()
    working.run()
    working.apply()
    working.run(8)

    assert working.status().usage.cost_usd == "20.0000"
    assert working.cluster.projects[key("shop")].status.spending.cost_usd == "20.0000"


def test_a_claim_learns_the_projects_new_placement_when_its_agent_next_starts(working):
    working.apply_project(podTemplate={"spec": {"nodeSelector": {"pool": "new"}}})
    working.delete_pod()
    working.run(6)

    assert working.claim().placement.pod_spec == {"nodeSelector": {"pool": "new"}}


@pytest.mark.parametrize("end", ["kill", "delete"])
def test_sessions_that_end_together_are_inspected_a_few_at_a_time_and_none_is_left_out(
    world, monkeypatch, end
):
    monkeypatch.setattr(inspections, "AT_ONCE", 3)
    world.apply_project(workspace={"retainFor": "0s"})
    names, most = [f"task-{number}" for number in range(10)], 0
    for name in names:
        world.apply(name)
    world.run(5)
    for name in names:
        world.end_turn(name, dirty=name == "task-7")
        world.edit(name, state="Killed") if end == "kill" else world.delete(name)

    for _ in range(20):
        world.run(1)
        pods = world.cluster.pods.values()
        most = max(most, sum(pod.role == "inspection" and not pod.stopping for pod in pods))

    assert most == 3
    assert [(at.name, claim.retention.state) for (at, _), claim in world.cluster.claims.items()] == [
        ("task-7", "kept")
    ]
