"""The example health checks, on statuses that the real lifecycle has written."""

import pytest

from agentsession.domain.names import API_VERSION
from agentsession.domain.states import PrState
from tests.chart.health import argo, flux
from tests.fakes.world import key

SCENARIOS = {
    "waits for its review": (lambda world: None, "Progressing", "InProgress"),
    "is merged": (lambda world: world.forge.change(1, state=PrState.MERGED), "Healthy", "Current"),
    "is closed": (lambda world: world.forge.change(1, state=PrState.CLOSED), "Progressing", "InProgress"),
    "is suspended": (lambda world: world.edit(state="Suspended"), "Suspended", "InProgress"),
    "is killed": (lambda world: world.edit(state="Killed"), "Degraded", "Failed"),
    "is done": (lambda world: world.edit(doneWhen="TurnEnds"), "Healthy", "Current"),
}


def verdicts(resource):
    body = {"apiVersion": API_VERSION, "kind": type(resource).__name__, **resource.to_json()}
    health, message = argo(body)
    assert isinstance(message, str)
    return health, flux(body)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_session_is_healthy_only_once_it_is_complete(in_review, scenario):
    change, *expected = SCENARIOS[scenario]
    change(in_review)
    in_review.run(20)
    assert verdicts(in_review.session()) == tuple(expected)


def test_a_stuck_session_fails_the_sync(world):
    world.apply(branch="main")
    world.run()
    assert verdicts(world.session()) == ("Degraded", "Failed")


def test_a_status_from_before_the_latest_change_means_progressing(in_review):
    in_review.edit(doneWhen="TurnEnds")
    in_review.run()
    in_review.edit(restores=1)
    in_review.apply("unseen")
    in_review.apply_project()
    assert in_review.status().complete
    for each in (*in_review.cluster.sessions.values(), *in_review.cluster.projects.values()):
        assert verdicts(each) == ("Progressing", "InProgress")


def test_a_project_is_healthy_when_ready_and_progressing_while_its_secret_is_missing(world):
    def project():
        return verdicts(world.cluster.projects[key("shop")])

    assert project() == ("Healthy", "Current")
    world.forge.trouble = "the token was rejected"
    world.run(301)
    assert project() == ("Degraded", "InProgress")
    del world.cluster.secrets["git"]
    world.run(10)
    assert project() == ("Progressing", "InProgress")
