"""A project's conditions name what is wrong for as long as it is, and no longer."""

from agentsession.ports import ForgeError, PortError
from tests.fakes.cluster import FakeStore
from tests.fakes.world import key


def message(world, condition, project="shop"):
    conditions = world.cluster.projects[key(project)].status.conditions
    return next(each.message for each in conditions if each.type == condition)


def test_a_refusal_lasts_while_it_is_tried_and_lapses_once_its_session_is_gone(working):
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


def test_a_secret_that_may_not_be_read_is_named_and_spoils_no_working_credential(world, monkeypatch):
    def secret(self, key):
        raise PortError("forbidden")

    with monkeypatch.context() as patch:
        patch.setattr(FakeStore, "secret", secret)
        world.apply_project("new")
        world.run(70)
        assert message(world, "Ready", "new") == (
            "Secret git (spec.repository.secretName of AgentProject new) can't be read: forbidden"
        )
        assert message(world, "Ready") == ""

    world.run(10)
    assert message(world, "Ready", "new") == ""
