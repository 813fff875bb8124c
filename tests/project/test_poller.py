import asyncio

import pytest

from agentsession.domain.forge import Hint
from agentsession.domain.states import PrState
from agentsession.ports import ForgeError
from tests.fakes.wire import Wire
from tests.fakes.world import key
from tests.session.test_effects import AUTO_MERGE, approve


def conditions(world):
    return {each.type: each for each in world.cluster.projects[key("shop")].status.conditions}


def test_a_deleted_pull_request_counts_as_closed_and_its_session_ends_without_hammering_the_forge(in_review):
    in_review.apply_project(timing={"endAfter": "1m"})
    del in_review.forge.pulls[1]
    in_review.wire.calls.clear()
    in_review.run(20)
    assert in_review.state() == "idle/pr_closed"

    in_review.run(70)
    assert in_review.state() == "terminated/auto_cleanup"
    assert in_review.wire.calls["read"] < 10


def test_a_token_that_may_not_read_pull_requests_makes_the_project_steadily_unready(in_review, monkeypatch):
    def read(lookups, fresh):
        raise ForgeError("no right to pull requests")

    monkeypatch.setattr(in_review.forge, "read", read)
    in_review.wire.calls.clear()
    in_review.run(300)
    assert conditions(in_review)["Ready"].message == "no right to pull requests"
    assert in_review.wire.calls["write_project_status"] == 1
    assert in_review.wire.calls["read"] < 15

    monkeypatch.undo()
    in_review.run(65)
    assert conditions(in_review)["Ready"].status == "True"


def test_one_lookup_that_keeps_failing_is_shown_and_backs_off(world, monkeypatch):
    def read(lookups, fresh):
        return {}

    monkeypatch.setattr(world.forge, "read", read)
    world.apply_project(timing={"pollEvery": "1h"})
    world.apply(branch="agent/x")
    world.run(300)

    assert conditions(world)["ForgeWorking"].message.endswith("the pull request of branch agent/x")
    assert world.wire.calls["read"] < 15


def test_an_unreachable_repository_is_named_rather_than_what_follows_from_it(in_review, monkeypatch):
    def read(lookups, fresh):
        raise ForgeError("404 for pull request 1")

    monkeypatch.setattr(in_review.forge, "read", read)
    in_review.forge.trouble = "no such repository"
    in_review.run(60)

    assert conditions(in_review)["Ready"].message == "no such repository"


@pytest.mark.parametrize("checks_only", [True, False])
def test_a_webhook_has_the_discussion_read_again_unless_it_is_about_checks(
    in_review, monkeypatch, checks_only
):
    def read(lookups, fresh):
        reads.append(fresh)
        return answer(lookups)

    in_review.apply_project(timing={"pollEvery": "1h"})
    in_review.run(60)
    reads, answer = [], in_review.forge.read
    monkeypatch.setattr(in_review.forge, "read", read)
    hint = Hint(numbers=frozenset({1}), checks_only=checks_only)
    in_review.loop.call_soon(in_review.lifecycle.projects[key("shop")].take_hint, hint)
    in_review.run(1)
    assert reads == [not checks_only]


def test_a_merge_happens_even_if_a_full_read_is_slower_than_the_polls(in_review, monkeypatch):
    async def slow(self, function, *arguments, **keywords):
        answer = await call(self, function, *arguments, **keywords)
        await asyncio.sleep(20 if keywords.get("fresh") else 0)
        return answer

    call = Wire.call
    monkeypatch.setattr(Wire, "call", slow)
    in_review.apply_project(**AUTO_MERGE)
    approve(in_review)
    in_review.run(500)

    assert in_review.forge.pulls[1].state == PrState.MERGED, in_review.wire.calls["read"]
