"""A failed check is sent to the agent until the reaction runs out of attempts."""

import pytest

from dev import services
from tests.cluster.harness.sessions import commit
from tests.cluster.harness.turns import (
    PATIENT,
    after_escalation,
    after_poll,
    after_push,
    after_turn,
    conversation,
    event_messages,
    pending_reactions,
)

ERROR = "prices.py:7: error: total is never used"


@pytest.mark.timeout(600)
def test_a_failed_check_goes_to_the_agent_twice_and_then_to_a_person(new_project):
    log = "\n".join(["checking ..."] * 20_000 + [ERROR] + ["checking ..."] * 20_000)
    project = new_project(files={"lint.log": log}, timing=PATIENT | {"hibernateAfter": "1s"})
    repository, session = project.repository, project.start(commit(text="task"))
    asleep = session.wait_for(runtime="exited/hibernated", pr="open")
    project.patch(timing={"hibernateAfter": "1h"})

    url = f"{services.GITEA_URL_IN_CLUSTER}/api/v1/repos/{repository}/raw/lint.log"
    session.set_check("success", "All fine", check="unit")
    repository.set_status(asleep["pr"]["headSha"], "failure", f"1 problem\n{commit(text='one')}", "lint", url)
    awake = after_push(session, 2)
    task, failure = conversation(project)
    assert awake["runtime"]["podUid"] != asleep["runtime"]["podUid"]
    assert commit(text="task") in task
    assert all(f"\n> {line}\n" in failure for line in ("lint", "1 problem", url, ERROR))
    assert "All fine" not in failure
    assert len(failure) < 8000

    session.set_check("pending", check="lint")
    assert after_poll(session)["reactions"]["ci-failed"]["attempts"] == 1
    session.set_check("failure", commit(text="two"), check="lint")
    after_push(session, 3)
    session.set_check("pending", check="lint")
    after_poll(session)
    session.set_check("failure", commit(text="three"), check="lint")
    after_escalation(session, "ci-failed")
    given_up = after_poll(session)
    assert (given_up["pr"]["reason"], given_up["delivered"]["count"], pending_reactions(given_up)) == (
        "ci_failing",
        3,
        [],
    )
    assert event_messages(session, "Escalated") == [
        "The agent could not fix a problem (ci-failed): Checks fail: lint"
    ]

    session.send("Try once more.")
    session.wait_for_push("change.txt", "three")
    assert session.read("change.txt").split() == ["task", "one", "two", "three"]
    assert len(conversation(project)) == 5


def test_overrides_and_the_limit_on_automatic_turns_decide_what_is_sent(new_project):
    project = new_project(reactions={"ci-failed": {"action": "notify"}}, limits={"automaticTurns": 3})
    session = project.start(commit())
    after_push(session, 1)

    session.set_check("failure", "Broken")
    assert event_messages(session, "CIFailed") == ["Checks fail: ci"]
    told = after_poll(session)
    assert (told["delivered"]["count"], pending_reactions(told)) == (1, [])

    # Each turn leaves the check red and makes no commit, so the reaction makes its next attempt.
    project.patch(reactions={"ci-failed": {"action": "send-to-agent", "attempts": 10}})
    stuck = session.wait_for(session="stuck/limit_reached")
    assert (stuck["delivered"]["count"], stuck["reactions"]["ci-failed"]["attempts"]) == (4, 3)
    assert "3 automatic turns" in event_messages(session, "AgentStuck")[0]

    session.set_check("success")
    after_poll(session)
    session.send("Go on.")
    assert after_turn(session, 5)["delivered"]["automatic"] == 0
    session.wait_for(session="idle/turn_ended", pr="open/merge_ready")
