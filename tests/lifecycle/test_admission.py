def states(world, *names):
    return [world.status(name).session.reason for name in names]


def test_slots_go_to_sessions_that_have_run_before_and_then_to_the_oldest(world):
    world.apply_project(limits={"running": 1}, timing={"hibernateAfter": "5s"})
    for name in ("first", "second", "third"):
        world.apply(name)
        world.run(2)
    assert states(world, "first", "second", "third") == ["task_in_progress", "queued", "queued"]

    world.end_turn("first")
    world.run(10)
    world.send("m1", "first")
    world.run()
    world.crash()
    world.edit("second", state="Killed")
    world.run(5)

    assert states(world, "first", "second", "third") == ["task_in_progress", "manually_killed", "queued"]


def test_raising_the_limit_starts_queued_sessions(world):
    world.apply_project(limits={"running": 0})
    names = ["a", "b", "c"]
    for name in names:
        world.apply(name)
    world.run(700)
    assert states(world, *names) == ["queued"] * 3

    world.apply_project(limits={"running": 2})
    world.run()
    assert states(world, *names) == ["task_in_progress", "task_in_progress", "queued"]


def test_two_spellings_of_one_repository_share_its_branches(world):
    world.apply_project("other", repository={"url": "git@Forge.example:acme/shop.git", "secretName": "git"})
    world.apply("first", branch="agent/x")
    world.run()
    world.apply("second", branch="agent/x", project="other")
    world.run()
    assert world.status("second").session.message == "Branch agent/x is in use by session first"

    world.delete("first")
    world.run()
    assert states(world, "second") == ["task_in_progress"]


def test_the_daily_budget_outlives_deletions_and_restarts_and_lifts_at_midnight(world):
    world.apply_project(limits={"dailyCostUSD": 5}, timing={"pollEvery": "1h"})
    world.apply("first")
    world.run()
    world.end_turn("first", cost=3)
    world.apply("second")
    world.run()
    world.delete("first")
    world.crash()
    world.run()
    world.end_turn("second", cost=2.5)
    world.run()
    world.apply("third")
    world.crash()
    world.run()
    assert states(world, "third") == ["daily_budget_spent"]
    assert next(iter(world.cluster.projects.values())).status.spending.cost_usd == "5.5000"

    world.skip(hours=24)
    world.run()
    assert states(world, "third") == ["task_in_progress"]


def test_a_dependent_starts_after_the_merge_with_the_summary_and_stays_started(in_review):
    world = in_review
    world.apply("next", dependsOn=["task"])
    world.run()
    assert states(world, "next") == ["awaiting_dependency"]

    world.forge.merge(1, world.pull().head_sha, "squash")
    world.run(20)
    world.delete("task")
    world.run()

    assert states(world, "next") == ["task_in_progress"]
    assert "Session task came before, and said:\n> done" in world.deliveries("next")[0].brief


def test_a_cycle_is_named_on_each_of_its_sessions_until_it_is_broken(world):
    for name, other in (("a", "b"), ("b", "c"), ("c", "a")):
        world.apply(name, dependsOn=[other])
        world.run(1)
    assert states(world, "a", "b", "c") == ["dependency_failed"] * 3
    assert world.status("a").session.message == "dependsOn makes a cycle: a -> b -> c -> a"

    world.edit("c", dependsOn=[])
    world.run()
    assert states(world, "a", "b", "c") == ["awaiting_dependency", "awaiting_dependency", "task_in_progress"]


def test_on_a_named_branch_a_new_task_is_run_but_the_same_one_is_not_repeated(world):
    world.apply("first", branch="agent/x")
    world.run()
    world.end_turn("first")
    world.run()
    world.delete("first")
    world.run(310)

    world.apply("first", branch="agent/x")
    world.run()
    assert (world.state("first"), world.status("first").pr.number, world.pod("first")) == (
        "idle/turn_ended",
        1,
        None,
    )

    world.delete("first")
    world.apply("second", branch="agent/x", prompt="Do more.")
    world.run()
    assert (world.state("second"), world.status("second").pr.number) == ("working/task_in_progress", 1)


def test_a_slot_is_kept_while_the_request_for_a_pod_is_on_its_way(world):
    world.apply_project(limits={"running": 1})
    world.wire.in_flight_for["start_agent"] = 8
    world.apply()
    world.run(2)
    world.wire.in_flight_for.clear()
    world.apply("second")
    world.edit(state="Suspended")
    others = []
    world.cluster.witness = lambda what, *_: what == "pod" and others.append(len(world.cluster.pods))
    world.run(20)

    assert max(others) == 0
