import json
from dataclasses import replace

import pytest

from agentsession.runner.agent.prompts import CONTINUE
from tests.runner.pods import SHORT_DELAYS, commit, fake_agent

both_versions = pytest.mark.parametrize("version", [1, 2])


@both_versions
async def test_a_turn_is_acknowledged_as_active_and_finishes_with_its_work_pushed(session, forge, version):
    assert not (await session.start(agent=fake_agent(version))).briefed
    taken = await session.send(brief=f"$ {commit('a')}\n$ touch scrap\nsay: All |done.")
    assert (taken.activity, taken.turn.number, taken.turn.finished, taken.briefed) == (
        "active",
        1,
        False,
        True,
    )
    report = await session.finishes()
    assert (report.activity, report.turn.summary) == ("ready", "All done.")
    work = report.work
    assert (work.head, work.commits, work.subject, work.push) == (forge.tip(), 1, "Write a", "ok")
    assert work.uncommitted == "?? scrap"
    assert (report.totals.turns, report.totals.cost_usd) == (1, None)


async def test_a_turn_without_commits_makes_no_branch(session, forge):
    await session.start()
    assert (await session.turn("say: Nothing to do.")).work.commits == 0
    assert not forge.tip()


@both_versions
async def test_a_later_pod_resumes_the_conversation_and_does_not_brief_it_again(session, version):
    await session.start(agent=fake_agent(version))
    await session.turn(brief="The task.")
    report = await session.start()
    assert (report.activity, report.briefed, report.ledger.count, report.turn.finished) == (
        "ready",
        True,
        1,
        True,
    )
    await session.turn("More.", brief="The task.")
    assert session.prompts == ["The task.", "More."]
    assert len(session.agent_requests("session/new")) == 1
    assert "replayed history" not in session.transcript


async def test_a_turn_that_its_pod_did_not_finish_is_continued_by_the_next_pod(session, forge):
    await session.start()
    await session.send(f"$ {commit('a')}\nuntil: go\n$ {commit('b')}")
    await session.agent_waits()
    await session.stop()
    session.release()
    assert (await session.start()).activity == "active"
    assert (await session.finishes()).totals.turns == 1
    assert session.prompts[1].startswith(CONTINUE)
    assert forge.subjects() == ["Write a", "Write b"]


async def test_a_lost_conversation_is_reported_and_its_cut_off_turn_still_gets_the_task(session):
    def lose_conversation():
        for path in session.layout.home.glob("conversation-*"):
            path.unlink()

    await session.start()
    await session.turn(brief="The task.")
    await session.send("until: go")
    await session.agent_waits()
    await session.stop()
    lose_conversation()
    session.release()
    await session.start()
    await session.finishes()
    assert "The task." in session.prompts[-1]
    assert "until: go" in session.prompts[-1]
    assert "could not be resumed" in session.transcript
    await session.stop()
    lose_conversation()
    assert not (await session.start()).briefed


@both_versions
async def test_only_an_interrupt_is_taken_during_a_turn(session, version):
    await session.start(agent=fake_agent(version))
    await session.send("$ true\nuntil: never\n$ touch too-late")
    await session.agent_waits()
    await session.offer("Out of turn.")
    report = await session.turn("say: Stopped.", interrupt=True)
    assert (report.turn.number, report.turn.summary, report.work.uncommitted) == (2, "Stopped.", "")
    assert session.prompts[1:] == ["say: Stopped."]


async def test_an_agent_that_ignores_a_cancellation_is_restarted_into_its_conversation(session):
    session.layout = replace(session.layout, delays=replace(SHORT_DELAYS, cancel=0.05))
    await session.start()
    await session.send("$ true\ndeaf")
    await session.agent_waits()
    assert (await session.turn("say: Back.", interrupt=True)).turn.summary == "Back."
    assert len(session.agent_requests("session/resume")) == 1


async def test_a_paused_turn_continues_with_what_a_person_did_meanwhile(session, forge):
    await session.start()
    await session.send(f"until: go\n$ {commit('a')}")
    await session.agent_waits()
    paused = await session.guide(paused=True)
    assert (paused.activity, paused.turn.finished) == ("ready", False)
    await session.offer("Not now.", interrupt=True)
    await session.exec(commit("by-hand"))
    session.release()
    lifted = await session.guide(paused=False)
    assert (lifted.activity, lifted.work.commits, lifted.ledger.count) == ("active", 1, 1)
    await session.finishes()
    assert forge.subjects() == ["Write by-hand", "Write a"]


@pytest.mark.parametrize(("script", "prompts"), [("short: 2", 3), ("dangle", 2)])
async def test_a_turn_that_stops_early_is_continued(session, script, prompts):
    await session.start()
    await session.turn(script)
    assert len(session.prompts) == prompts


async def test_a_turn_that_keeps_stopping_early_is_blocked_in_later_pods_too(session):
    await session.start()
    await session.send("$ true\nshort: 99")
    report = await session.reaches("blocked")
    assert (report.blocker, report.turn.finished) == ("turn_cut_off", False)
    assert "max_tokens" in report.message
    assert (await session.start()).blocker == "turn_cut_off"
    await session.turn("Go on.")
    assert len(session.prompts) == 4


@both_versions
async def test_a_providers_limit_blocks_once_and_the_same_turn_goes_on_by_itself(session, forge, version):
    error = {"code": -32603, "message": "429 slow down", "data": {"errorKind": "rate_limit"}}
    await session.start(agent=fake_agent(version))
    await session.send(f"fail: {json.dumps(error)}\n$ {commit('a')}")
    assert (await session.reaches("blocked")).blocker == "provider_limit"
    since = len(session.reports)
    await session.until(lambda _: len(session.prompts) > 2)
    assert {report.activity for report in session.reports[since:]} <= {"blocked"}
    session.release("fixed")
    report = await session.finishes()
    assert (report.activity, report.totals.turns, forge.subjects()) == ("ready", 1, ["Write a"])


@pytest.mark.parametrize(("code", "blocker"), [(-32000, "auth_rejected"), (-32603, "agent_error")])
async def test_a_new_pod_tries_a_failed_turn_again(session, code, blocker):
    await session.start()
    await session.send(f"fail: {json.dumps({'code': code, 'message': 'No'})}")
    assert (await session.reaches("blocked")).blocker == blocker
    session.release("fixed")
    assert (await session.start()).activity == "active"
    await session.finishes()


async def test_a_new_pod_brings_a_rotated_key_to_the_same_conversation(session):
    key = session.layout.agent_secret / "KEY"
    key.write_text("the-old-key")
    await session.start()
    await session.send('fail: {"code": -32000}')
    await session.reaches("blocked")
    session.release("fixed")
    key.write_text("the-new-key")
    await session.start()
    await session.finishes()
    assert session.agent_requests("session/resume")[0]["env"]["KEY"] == "the-new-key"


async def test_the_agents_death_is_reported_and_ends_the_runner(session):
    await session.start()
    await session.send("$ sleep 600 >/dev/null 2>&1 &\ndie: 7")
    report = await session.reaches("exited")
    assert "code 7" in report.message
    assert "a fatal error" in report.message
    assert not report.turn.finished
    assert await session.task == 1
    assert session.layout.termination_log.read_text() == report.message


async def test_an_agent_that_dies_while_idle_is_found_dead(session):
    await session.start()
    await session.turn("$ echo $PPID >../pid")
    await session.exec("kill -9 $(cat ../pid)")
    assert "signal 9" in (await session.reaches("exited")).message
