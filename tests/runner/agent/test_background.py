"""A turn is over only when all that the agent started is over."""

import asyncio
import json

import pytest

from agentsession.domain.protocol.link import Guidance
from tests.runner.pods import TIMEOUT, commit, fake_agent

UNTIL_GO = "until [ -e ~/go ]; do sleep 0.01; done"
SERVER = "job: echo $$ >~/server; while echo serving; do sleep 0.01; done"


async def waits(session, script, **config):
    await session.start(guidance=Guidance(background_grace=600), **config)
    await session.send(script)
    return await session.until(lambda report: report.turn.waiting)


async def server_has_ended(session):
    async with asyncio.timeout(TIMEOUT):
        await session.exec("while grep -qs '^State:.[^Z]' /proc/$(cat ~/server)/status; do sleep 0.01; done")


async def test_a_subagent_and_the_cycle_after_it_are_one_turn(session, forge):
    script = [
        f"$ {commit('a')}",
        "subagent: until: go ;; $ touch draft ;; say: Drafted.",
        f"then: $ {commit('b')} ;; cost: 2 ;; say: All in.",
    ]
    stopped = await waits(session, "\n".join(script))
    assert (stopped.activity, stopped.turn.waiting, forge.subjects()) == ("ready", "subagent", ["Write a"])
    session.release()
    report = await session.finishes()
    assert (report.turn.summary, report.turn.own_cycles) == ("All in.", 1)
    assert (report.totals.turns, report.totals.cost_usd, len(session.prompts)) == (1, 2, 1)
    assert (forge.subjects(), report.work.uncommitted) == (["Write a", "Write b"], "")
    assert "subagent's tool\n  touch draft" in session.transcript
    assert "subagent\n  Drafted." in session.transcript


async def test_what_a_background_command_commits_is_pushed_before_the_turn_ends(session, forge):
    await waits(session, f"job: {UNTIL_GO}; {commit('a')}")
    session.release()
    assert (await session.finishes()).work.head == forge.tip()
    assert forge.subjects() == ["Write a"]


async def test_a_scheduled_wake_up_belongs_to_the_turn(session, forge):
    await session.start()
    await session.turn(f"then: $ {commit('a')}\nwake: 1")
    assert forge.subjects() == ["Write a"]


async def test_a_message_is_taken_while_background_work_goes_on(session, forge):
    await waits(session, f"subagent: until: go ;; $ {commit('b')}")
    await session.send(f"$ {commit('a')}")
    await session.until(lambda report: report.turn.waiting)
    assert forge.subjects() == ["Write a"]
    session.release()
    assert (await session.finishes()).turn.number == 2
    assert forge.subjects() == ["Write a", "Write b"]


async def test_a_dev_server_delays_one_turn_and_its_output_is_not_progress(session):
    await waits(session, SERVER)
    await session.guide(background_grace=1)
    await session.finishes()
    await session.connect()
    assert (await session.finishes()).quiet_seconds >= 0.9
    since = len(session.reports)
    await session.turn("say: Again.")
    assert not any(report.turn.waiting for report in session.reports[since:])
    await session.exec("kill -0 $(cat ~/server)")


async def test_a_process_that_ends_after_its_grace_reopens_the_turn(session, forge):
    await session.start(guidance=Guidance(background_grace=0))
    await session.turn(f"job: {UNTIL_GO}\nthen: $ {commit('a')}")
    session.release()
    await session.until(lambda report: report.turn.own_cycles and report.turn.finished)
    assert forge.subjects() == ["Write a"]


async def test_a_subagents_time_counts_and_a_limit_stops_it(session):
    await session.start(working_seconds_limit=1)
    await session.send("subagent: until: never")
    assert (await session.reaches("blocked")).blocker == "limit_reached"
    await session.start(working_seconds_limit=3600)
    await session.finishes()
    assert "will not report back" in session.prompts[-1]


@pytest.mark.parametrize(
    "stop",
    [
        lambda session: session.send("Stop.", interrupt=True),
        lambda session: session.guide(paused=True, background_grace=600),
    ],
    ids=["an interrupt", "a hold"],
)
async def test_a_person_can_stop_background_work(session, stop):
    await waits(session, f"{SERVER}\n$ until [ -s ~/server ]; do sleep 0.01; done")
    await stop(session)
    await server_has_ended(session)
    await session.guide(background_grace=600)
    await session.finishes()
    assert "will not report back. Start again what you still need:\n- echo $$" in session.prompts[-1]


async def test_a_new_pod_reopens_a_turn_whose_background_work_was_lost(session):
    await waits(session, "subagent: until: never")
    assert (await session.start()).activity == "active"
    await session.finishes()
    assert session.prompts[-1].endswith("- the subagent helper")


async def test_a_subagent_can_ask_for_permission_after_the_agent_has_stopped(session):
    await waits(session, "subagent: until: go ;; ask: touch done", agent=fake_agent(permissions="ask"))
    session.release()
    request = (await session.reaches("waiting_input")).request
    assert (await session.turn(request=request.id, answer="allow")).work.uncommitted == "?? done"


async def test_an_unprompted_cycle_that_the_provider_refuses_is_retried(session):
    await waits(session, f"job: {UNTIL_GO}\nthen: refuse: {json.dumps({'message': '529 Overloaded'})}")
    session.release()
    await session.finishes()
    assert len(session.prompts) == 2
