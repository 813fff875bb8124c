from collections import Counter

import pytest

from tests.fakes.cluster import FakeStore
from tests.fakes.world import key


def policy(world, **secrets):
    world.cluster.secrets |= secrets
    world.run(61)
    return world.lifecycle.projects[key("shop")].policy


@pytest.mark.parametrize("name", ["token", "TOKEN", "Token"])
def test_a_token_is_found_in_any_letter_case_and_without_its_newline(world, name):
    found = policy(world, git={name: "the-real-token\r\n"})

    assert (found.problem, found.git_secret.keys) == (None, {"token": name})
    assert world.lifecycle.projects[key("shop")].credentials.git == {"token": "the-real-token"}


@pytest.mark.parametrize("secret", [{}, {"token": "\n"}, {"password": "not-a-token"}])
def test_a_secret_without_a_token_is_named(world, secret):
    assert policy(world, git=secret).problem == "Secret git has no key `token`"


def test_a_missing_notify_secret_stops_no_session(world):
    assert policy(world, notify=None).problem is None
    [condition] = [
        each for each in world.cluster.projects[key("shop")].status.conditions if each.status == "False"
    ]
    assert (condition.type, condition.message.split(" (")[0]) == ("NotifyWorking", "Secret notify")


def test_pods_get_an_apps_renewed_token_and_never_its_key(world):
    world.forge.token = "first"
    world.apply_project(forge={"type": "github"})
    found = policy(world, git={"appID": "1", "installationID": "2", "privateKey": "the key"})
    assert (found.git_secret.name, world.cluster.secrets["shared"]) == ("shared", {"token": "first"})

    world.forge.token = "second"
    world.run(301)
    assert world.cluster.secrets["shared"] == {"token": "second"}
    assert world.lifecycle.projects[key("shop")].policy.revision == found.revision


def test_projects_that_share_a_secret_cost_one_read_a_minute_and_all_see_its_change(world, monkeypatch):
    reads, read = Counter(), FakeStore.secret

    def secret(store, at):
        reads[at.name] += 1
        return read(store, at)

    for number in range(20):
        world.apply_project(f"app-{number}")
        world.run(2)
    monkeypatch.setattr(FakeStore, "secret", secret)
    world.cluster.secrets["git"] = {"token": "the-next-token"}
    world.run(60)

    assert reads == {"git": 1, "notify": 1}
    assert {each.credentials.git["token"] for each in world.lifecycle.projects.values()} == {"the-next-token"}


def test_an_edited_project_reads_its_secrets_at_once(world):
    world.cluster.secrets["git"] = {"token": "the-next-token"}
    world.apply_project(limits={"running": 3})
    world.run(1)
    assert world.lifecycle.projects[key("shop")].credentials.git == {"token": "the-next-token"}
