"""A project says what is wrong for as long as that lasts, and its sessions obey all the while."""

import pytest

from agentsession.domain.states import Reason
from agentsession.ports import ForgeError, PortError
from tests.fakes.cluster import FakeStore
from tests.fakes.world import PROJECT, key


def message(world, condition, project="shop"):
    conditions = world.cluster.projects[key(project)].status.conditions
    return next(each.message for each in conditions if each.type == condition)


def test_a_refusal_lasts_while_it_is_tried_and_clears_once_its_session_is_gone(working):
    def refuse(new):
        raise ForgeError("no pull requests")

    working.forge.open = refuse
    working.end_turn()
    for _ in range(20):
        working.run(45)
        assert message(working, "ForgeWorking") == "no pull requests"

    working.delete()
    working.run(3)
    assert message(working, "ForgeWorking") == ""


def test_a_secret_that_may_not_be_read_is_named_and_spoils_no_working_credential(world):
    world.cluster.forbids_secrets = True
    world.apply_project("new")
    world.run(70)
    assert message(world, "Ready", "new") == (
        "Secret git (spec.repository.secretName of AgentProject new) can't be read: forbidden"
    )
    assert message(world, "Ready") == ""

    world.cluster.forbids_secrets = False
    world.run(10)
    assert message(world, "Ready", "new") == ""


def forbid_secrets(world):
    world.cluster.forbids_secrets = True
    world.apply_project(limits={"running": 5})


def hang_on_secrets(world):
    world.wire.retries_for["secret"] = 10_000
    world.apply_project(limits={"running": 5})


def restart_and_hang_on_secrets(world):
    world.wire.retries_for["secret"] = 10_000
    world.crash()


def mistype_the_url(world):
    world.apply_project(repository=PROJECT["repository"] | {"url": "https://[forge.example/acme/shop"})


def hang_on_the_projects_status(world):
    world.wire.retries_for["write_project_status"] = 10_000
    world.apply_project(limits={"running": 5})


@pytest.mark.parametrize(
    "fault",
    [
        forbid_secrets,
        hang_on_secrets,
        restart_and_hang_on_secrets,
        mistype_the_url,
        hang_on_the_projects_status,
    ],
)
@pytest.mark.parametrize(
    ("wish", "state"), [("Killed", "terminated/manually_killed"), ("Suspended", "idle/suspended")]
)
def test_no_fault_of_a_project_keeps_its_session_from_stopping(working, fault, wish, state):
    fault(working)
    working.run(2)
    working.edit(state=wish)
    working.run(2)

    assert (working.state(), working.runner()) == (state, None)


def test_a_project_that_is_edited_while_a_secret_cannot_be_read_says_so_and_its_sessions_go_on(working):
    forbid_secrets(working)
    working.apply("second")
    working.end_turn()
    working.send("m1")
    working.run(8)

    project = working.cluster.projects[key("shop")]
    assert project.status.observed_generation == project.metadata.generation
    assert message(working, "Ready").endswith("can't be read: forbidden")
    assert (working.deliveries()[-1].text, working.status().pr.state) == ("<m1>", "open")
    assert working.state("second") == "not_started/project_not_ready"

    working.cluster.forbids_secrets = False
    working.run(10)
    assert (message(working, "Ready"), working.state("second")) == ("", "working/task_in_progress")


def test_a_bug_in_connecting_to_the_forge_shows_on_the_project(working, monkeypatch):
    def connect(target, error, latency):
        raise ValueError("the key is abc")

    monkeypatch.setattr(working.wire, "to", connect)
    monkeypatch.setattr(working, "emit", lambda record: None)
    working.apply_project(pullRequest={"draft": True})
    working.run()

    assert message(working, "Ready") == "an internal error: see the operator's log"


def test_one_sessions_success_does_not_hide_anothers_failure(world):
    def open_only_second(new):
        if "second" not in new.branch:
            raise ForgeError("no pull requests")
        return open_it(new)

    open_it, world.forge.open = world.forge.open, open_only_second
    for name in ("task", "second"):
        world.apply(name)
    world.run()
    world.end_turn()
    world.run(200)
    world.end_turn("second")
    world.run(4)

    assert (world.status("second").pr.state, message(world, "ForgeWorking")) == ("open", "no pull requests")


def test_a_secret_that_cannot_be_read_after_a_restart_is_still_kept_off_the_forge(world, monkeypatch):
    def secret(self, key):
        if key.name == "registry":
            raise PortError("the API server timed out")
        return read(self, key)

    world.cluster.secrets["registry"] = {"NPM_TOKEN": "npm-a-registry-token"}
    world.apply_project(setup={"once": "npm ci", "secretName": "registry"})
    world.apply()
    world.run(5)
    read = FakeStore.secret
    monkeypatch.setattr(FakeStore, "reachable", False)
    with monkeypatch.context() as patch:
        patch.setattr(FakeStore, "secret", secret)
        world.crash()
        world.end_turn()
        volume = world.runner().volume
        volume.turn = volume.turn.replace(summary="I used npm-a-registry-token from .npmrc")
        world.run(4)
    world.run(30)

    in_status = "npm-a-registry-token" in world.status().model_dump_json()
    assert ("npm-a-registry-token" in world.forge.proposals[1].body, in_status) == (False, False)


def test_a_secret_that_cannot_be_read_after_a_restart_wakes_no_blocked_session(world, monkeypatch):
    def secret(self, key):
        raise PortError("the API server timed out")

    world.cluster.secrets["model"] = {"API_KEY": "a-model-key"}
    world.apply_project(agent={"secretName": "model"}, timing={"hibernateAfter": "5s"})
    world.apply()
    world.run(5)
    world.runner().volume.blocker = Reason.LIMIT_REACHED
    world.run(20)
    assert (world.state(), world.pod()) == ("stuck/limit_reached", None)

    monkeypatch.setattr(FakeStore, "secret", secret)
    monkeypatch.setattr(FakeStore, "reachable", False)
    world.crash()
    world.run(8)
    assert world.state() == "stuck/limit_reached"


def test_a_restart_raises_no_false_alarm_about_the_notify_secret(working):
    working.notifier.broken = True
    working.ask()
    working.run()
    working.edit(state="Suspended")
    working.run()
    working.notifier.broken = False
    working.wire.in_flight_for["notify"] = 3
    working.crash()
    seen = set()
    for _ in range(10):
        working.run(1)
        seen |= {each.message for each in working.cluster.projects[key("shop")].status.conditions}

    assert "The project's notify Secret names no receiver" not in seen


def with_a_setup_secret(world):
    world.cluster.secrets["registry"] = {"NPM_TOKEN": "npm-a-registry-token"}
    world.apply_project(setup={"once": "npm ci", "secretName": "registry"})
    world.apply()
    world.run(5)


def test_deleting_a_project_puts_none_of_its_secrets_into_a_status(world):
    with_a_setup_secret(world)
    world.end_turn()
    volume = world.runner().volume
    volume.work = volume.work.replace(subject="Use npm-a-registry-token")
    world.run()
    world.delete_project()
    world.run()

    assert (world.state(), world.status().work.subject) == ("idle/suspended", "Use [redacted]")


def test_a_session_whose_reports_cannot_be_redacted_says_so_and_recovers(world):
    with_a_setup_secret(world)
    world.cluster.forbids_secrets = True
    world.crash()
    world.end_turn()
    world.run(40)
    assert world.state() == "stuck/probe_failure"
    assert "Secret registry" in world.status().session.message

    world.cluster.forbids_secrets = False
    world.run(10)
    assert world.state() == "idle/turn_ended"
