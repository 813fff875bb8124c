from agentsession.domain.facts import Cause, Refusal
from agentsession.domain.states import Reason
from agentsession.ports import PortError
from tests.fakes.cluster import FakeWorkspace
from tests.fakes.world import key

INVALID = Refusal(Cause(Reason.POD_REFUSED, "spec.foo: Invalid value"), permanent=True)


def test_a_launch_takes_a_claim_a_pod_and_three_statuses_and_reads_nothing(world):
    world.wire.calls.clear()
    world.apply()
    world.run()

    assert world.state() == "working/task_in_progress"
    forge_and_link = {"read": 1, "send": 1}
    assert world.wire.calls == {
        "ensure": 1,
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
    world.run(2)
    first = world.pod().uid
    world.lifecycle.cache.get(key("task")).pods.clear()

    world.edit()
    world.run(1)

    assert world.wire.calls["start_agent"] == 2
    assert ([pod.uid for pod in world.cluster.pods.values()], len(world.cluster.claims)) == ([first], 1)
    assert world.status().session.message is None


def test_an_invalid_pod_deletes_the_claim_and_ends_the_session_with_the_api_servers_message(world):
    world.cluster.refusal = INVALID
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


def test_a_setup_secret_that_is_added_after_setup_has_failed_reaches_the_session(world):
    world.apply_project(setup={"once": "npm ci"})
    world.node.paused = True
    world.apply()
    world.run(2)
    world.cluster.volumes[world.claim().uid].setup_needs_secret = True
    world.node.paused = False
    world.run(10)
    assert world.state() == "not_started/setup_failed"

    world.cluster.secrets["registry"] = {"NPM_TOKEN": "a-registry-token"}
    world.apply_project(setup={"once": "npm ci", "secretName": "registry"})
    world.run(10)
    assert world.state() == "working/task_in_progress"


def test_a_claim_is_marked_as_used_before_its_agent_gets_the_task(world):
    world.apply_project(setup={"once": "npm ci"})
    world.wire.retries_for["mark_used"] = 20
    world.apply()
    world.run(15)
    assert (world.claim().pristine, world.deliveries()) == (True, [])

    world.run(10)
    assert (world.claim().pristine, len(world.deliveries())) == (False, 1)


def test_a_pod_that_was_refused_is_tried_again_as_soon_as_the_project_is_edited(world):
    world.cluster.refusal = Refusal(Cause(Reason.QUOTA_EXCEEDED, "exceeded quota: memory"))
    world.apply()
    world.run(65)

    world.cluster.refusal = None
    world.apply_project(resources={"limits": {"memory": "1Gi"}})
    world.run(2)
    assert world.pod()


def restore_without_a_claim_under_an_invalid_pod_template(world):
    world.apply_project(workspace={"retainFor": "0s"})
    world.edit(state="Killed")
    world.run(15)
    assert world.claim() is None
    world.cluster.refusal = INVALID
    world.wire.calls.clear()
    world.edit(state="Running")
    world.send("m1")
    world.run(120)


def test_an_invalid_pod_does_not_make_and_delete_claims_in_a_loop(in_review):
    restore_without_a_claim_under_an_invalid_pod_template(in_review)

    assert in_review.wire.calls["ensure"] < 15


def test_a_restored_session_says_that_its_pod_is_invalid(in_review):
    restore_without_a_claim_under_an_invalid_pod_template(in_review)
    seen = set()
    for _ in range(20):
        in_review.run(1)
        seen.add(in_review.state())

    assert seen == {"not_started/pod_refused"}


def test_an_invalid_pod_ends_a_new_session_even_if_the_api_server_is_slow(world, monkeypatch):
    world.wire.answers_after["delete"] = 2
    world.cluster.refusal = INVALID
    world.apply()
    for _ in range(30):  # A claim's finalizer keeps it for a moment, so the watch shows it terminating.
        with monkeypatch.context() as patch:
            patch.setattr(world.node, "sync", lambda: None)
            world.run(3)
        world.run(1)

    assert (world.state(), world.wire.calls["ensure"]) == ("terminated/error_in_process", 1)


def test_a_restored_session_says_why_its_claim_cannot_be_taken_back(in_review, monkeypatch):
    def set_retention(self, key, claim, retention):
        raise PortError("the webhook denies it")

    in_review.edit(state="Killed")
    in_review.run(10)
    monkeypatch.setattr(FakeWorkspace, "set_retention", set_retention)
    in_review.edit(state="Running")
    in_review.send("m1")
    in_review.run(620)

    assert "the webhook denies it" in (in_review.status().session.message or ""), in_review.state()
