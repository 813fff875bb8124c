from agentsession.domain.protocol.link import Totals
from agentsession.runner.state import journal
from tests.runner.pods import commit


async def is_limited(session):
    report = await session.reaches("blocked")
    assert report.blocker == "limit_reached"
    return report


async def test_working_time_cancels_the_turn_until_a_new_pod_allows_more(session):
    await session.start(working_seconds_limit=0.05)
    await session.send("until: go")
    report = await is_limited(session)
    assert "workingTime" in report.message
    assert report.totals.working_seconds >= 0.05
    assert not report.turn.finished
    assert (await session.start()).blocker == "limit_reached"
    session.release()
    await session.start(working_seconds_limit=3600)
    await session.finishes()


async def test_cost_adds_up_across_pods_and_only_a_persons_message_resets_the_limit(session, forge):
    await session.start(cost_usd_limit=1, earlier_totals=Totals(turns=5, cost_usd=10))
    assert (await session.turn("cost: 0.5")).activity == "ready"
    await session.start()
    await session.send(f"$ {commit('a')}\ncost: 0.75\nuntil: never", by_person=False)
    report = await is_limited(session)
    assert (report.totals.cost_usd, report.totals.turns, forge.subjects()) == (11.25, 7, ["Write a"])
    await session.send("A check failed.", by_person=False)
    await is_limited(session)
    assert (await session.turn("Go on.")).activity == "ready"
    assert session.prompts[2:] == ["A check failed.\n\nGo on."]


async def test_a_restore_resets_the_limits(session):
    await session.start(cost_usd_limit=1)
    await session.send("cost: 2\nuntil: go")
    await is_limited(session)
    session.release()
    await session.start(epoch=1)
    assert (await session.finishes()).activity == "ready"


async def test_waiting_for_a_person_is_not_working_time(session):
    await session.start(agent=session.config.agent.replace(permissions="ask"))
    await session.send("ask: true")
    await session.reaches("waiting_input")
    await session.guide(paused=True)
    stored = session.layout.state / "journal.json"
    before = journal.State.model_validate_json(stored.read_text()).totals
    await session.guide(paused=False)
    await session.stop()
    assert journal.State.model_validate_json(stored.read_text()).totals == before
