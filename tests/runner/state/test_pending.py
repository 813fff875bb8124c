"""A stored message reaches the model once, whatever fails on the way."""

import json
from dataclasses import replace

import pytest

from agentsession.domain.protocol.conversation import LastDeath
from agentsession.domain.protocol.link import Totals
from agentsession.runner.agent.prompts import CONTINUE, LONGEST_SHORT_PROMPT
from tests.runner.pods import SHORT_DELAYS, commit, eventually, fake_agent

both_versions = pytest.mark.parametrize("version", [1, 2])


def fail(text, how="fail"):
    return f"{how}: {json.dumps({'code': -32603, 'message': text})}"


@both_versions
@pytest.mark.parametrize("error", ["429 Too Many Requests", "403 Forbidden", "Something else"])
async def test_a_later_message_does_not_replace_one_that_the_model_never_answered(
    session, forge, version, error
):
    await session.start(agent=fake_agent(version))
    await session.send(brief=f"{fail(error)}\n$ {commit('task')}")
    await session.reaches("blocked")
    await session.send(f"$ {commit('message')}")
    session.release("fixed")
    await session.until(lambda report: report.turn.finished or report.activity == "blocked")
    if session.report.blocker in ("access_denied", "agent_error"):
        await session.send("Try again.")
    await session.finishes()
    assert forge.subjects() == ["Write task", "Write message"]


@pytest.mark.parametrize(("version", "is_quoted"), [(1, True), (2, False)])
async def test_a_retry_quotes_the_task_only_if_the_conversation_forgot_it(session, version, is_quoted):
    await session.start(agent=fake_agent(version))
    await session.turn(brief=f"The task.\n{fail('429', 'refuse')}")
    assert [("The task." in prompt) for prompt in session.prompts] == [True, is_quoted]


async def test_a_short_outage_is_retried_and_never_reported(session, forge):
    await session.start()
    await session.turn(f"{fail('529 Overloaded', 'refuse')}\n$ {commit('a')}")
    assert "blocked" not in {report.activity for report in session.reports}
    assert forge.subjects() == ["Write a"]


async def test_a_long_outage_is_reported_and_still_retried(session):
    session.layout = replace(session.layout, delays=replace(SHORT_DELAYS, silent_outage=0.2))
    await session.start()
    await session.send(fail("529 Overloaded"))
    assert "is unavailable" in (await session.reaches("blocked")).message
    session.release("fixed")
    await session.finishes()


async def test_used_up_credit_is_tried_again_only_by_a_new_pod(session):
    await session.start()
    await session.send(fail("Credit balance is too low"))
    assert (await session.reaches("blocked")).blocker == "credit_exhausted"
    session.release("fixed")
    await session.start()
    await session.finishes()
    assert session.prompts[1:] == [CONTINUE]


async def test_after_a_request_that_was_too_large_a_message_starts_a_new_and_short_conversation(session):
    await session.start()
    await session.turn(brief="The task.")
    await session.send(f"{fail('413 Request too large', 'refuse')}\n{'log ' * 10_000}")
    assert (await session.reaches("blocked")).blocker == "request_too_large"
    report = await session.turn("Go on.")
    prompt = session.prompts[-1]
    assert (len(session.agent_requests("session/new")), report.renewed_at) == (2, 2)
    assert all(text in prompt for text in ("The task.", "Go on.", "long-message.txt", "Its files are as"))
    assert len(prompt) < LONGEST_SHORT_PROMPT + 500
    assert (session.layout.home / "long-message.txt").read_text().count("log ") >= 10_000


async def test_an_adapter_that_has_lost_its_agent_is_dead_and_takes_no_message(session, forge):
    await session.start()
    await session.send(f"$ {commit('a')}\norphan\n$ {commit('b')}")
    assert "only its adapter" in (await session.reaches("exited")).message
    assert await session.task == 1
    assert (await session.start()).ledger.count == 1
    await session.finishes()
    assert forge.subjects() == ["Write a", "Write b"]
    _, told = session.prompts
    assert told == f"{CONTINUE}\n\nThis tool call may not have finished when you were stopped: kill -9 $PPID"


@pytest.mark.parametrize(
    ("reason", "text"),
    [("out_of_memory", "ran out of memory"), ("disrupted", "evicted"), ("crashed", "Exit code 3")],
)
async def test_after_a_restart_the_agent_is_told_the_cause_once_and_not_the_task(session, reason, text):
    await session.start()
    await session.send(brief="The task.\n$ true\nuntil: go")
    await session.agent_waits()
    await session.stop()
    session.release()
    await session.start(last_death=LastDeath(reason=reason, message="Exit code 3"))
    await session.finishes()
    await session.turn("More.")
    _, told, later = session.prompts
    assert (text in told, "The task." in told, later) == (True, False, "More.")


async def test_a_conversation_on_a_new_volume_is_told_that_the_earlier_files_are_gone(session):
    await session.start(earlier_totals=Totals(turns=3))
    await session.turn("More.", brief="The task.")
    assert "and its workspace with it" in session.prompts[0]


async def test_the_model_that_answered_is_reported_and_not_the_one_asked_for(session):
    await session.start(agent=fake_agent(model="asked"))
    assert (await session.turn("model: answered")).totals.model == "answered"


@both_versions
async def test_an_interrupt_does_not_replace_a_message_that_the_model_had_yet_to_answer(
    session, forge, version
):
    await session.start(agent=fake_agent(version))
    await session.send(f"until: go\n$ {commit('first')}")
    await session.agent_waits()
    await session.send(f"$ {commit('second')}", interrupt=True)
    await eventually(lambda: len(session.prompts) == 2)
    session.release()
    await session.finishes()
    assert forge.subjects() == ["Write first", "Write second"]
