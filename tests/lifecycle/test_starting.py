from agentsession.domain.facts import Cause, Refusal
from agentsession.domain.states import Reason
from tests.fakes.world import key


def test_a_launch_takes_a_claim_a_pod_and_three_statuses_and_reads_nothing(world):
    world.wire.calls.clear()
    world.apply()
    world.run()

    assert world.state() == "working/task_in_progress"
    forge_and_link = {"read": 1, "send": 1}
    assert world.wire.calls == {
        "ensure": 1,
        "mark_used": 1,
        "start_agent": 1,
        "write_status": 3,
        **forge_and_link,
    }
    assert [event.reason for _, event in world.cluster.events] == ["Working"]


def test_an_idle_session_costs_nothing_but_its_projects_secrets(in_review):
    in_review.check("passed")
    in_review.run(700)
    assert in_review.status().runtime.reason == "hibernated"

    in_review.wire.calls.clear()
    in_review.run(600)

    assert in_review.wire.calls.keys() == {"secret", "read", "default_branch", "git_token"}
    assert in_review.wire.calls["secret"] == 2 * 10
    assert in_review.wire.calls["read"] <= 10


def test_a_restart_writes_nothing(in_review):
    in_review.apply("second")
    in_review.run(130)
    in_review.crash()
    in_review.run(30)

    assert not {"write_status", "write_project_status", "start_agent", "send"} & in_review.wire.calls.keys()


def test_a_pod_that_the_watch_has_not_shown_is_not_made_twice(world):
    world.apply()
    world.node.paused = True
    world.run(1)
    first = world.pod().uid
    world.lifecycle.cache.get(key("task")).pods.clear()

    world.edit()
    world.run(1)

    assert world.wire.calls["start_agent"] == 2
    assert ([pod.uid for pod in world.cluster.pods.values()], len(world.cluster.claims)) == ([first], 1)
    assert world.status().session.message is None


def test_an_invalid_pod_undoes_the_claim_and_ends_the_session_in_the_apis_words(world):
    world.cluster.refusal = Refusal(Cause(Reason.POD_REFUSED, "spec.foo: Invalid value"), permanent=True)
    world.apply()
    world.run()

    assert (world.state(), world.claim()) == ("terminated/error_in_process", None)
    assert world.status().session.message == "spec.foo: Invalid value"


def test_a_quota_is_named_and_waited_out(world):
    world.cluster.refusal = Refusal(Cause(Reason.QUOTA_EXCEEDED, "exceeded quota: pods"))
    world.apply()
    world.run(40)
    assert world.state() == "not_started/quota_exceeded"

    world.cluster.refusal = None
    world.run(35)
    assert world.state() == "working/task_in_progress"


def test_a_start_that_keeps_being_refused_is_stuck_on_time(world):
    world.cluster.refusal = Refusal(Cause(Reason.QUOTA_EXCEEDED, "exceeded quota: pods"))
    world.apply()
    world.run(6)
    assert world.state() == "not_started/quota_exceeded"
    world.run(595)
    assert world.state() == "stuck/quota_exceeded"


def test_objects_may_come_in_any_order(world):
    world.apply(project="late")
    world.run()
    assert world.state() == "not_started/project_missing"

    world.apply_project("late", agent={"secretName": "model"})
    world.run(7)
    assert world.state() == "not_started/project_not_ready"
    assert "Secret model" in world.status().session.message

    world.cluster.secrets["model"] = {"API_KEY": "a-model-key"}
    world.run(8)
    assert world.state() == "working/task_in_progress"


def test_a_rotated_secret_takes_effect_between_turns_and_keeps_the_conversation(world):
    world.cluster.secrets["model"] = {"API_KEY": "the-old-key"}
    world.apply_project(agent={"secretName": "model"})
    world.apply()
    world.run()
    first = world.pod().uid

    world.cluster.secrets["model"] = {"API_KEY": "the-new-key"}
    world.run(70)
    assert world.pod().uid == first

    world.end_turn()
    world.send("m1")
    world.run(5)
    assert world.pod().uid != first
    assert [(bool(each.brief), each.text) for each in world.deliveries()] == [(True, ""), (False, "<m1>")]
