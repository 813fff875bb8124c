import pytest

from tests.runner.pods import fake_agent

ASK = "ask: touch done"


async def asks(session, script=ASK, version=2):
    await session.start(agent=fake_agent(version, permissions="ask"))
    await session.send(script)
    return (await session.reaches("waiting_input")).request


async def test_requests_are_approved_unless_the_project_asks(session):
    await session.start()
    assert (await session.turn(ASK)).work.uncommitted == "?? done"


@pytest.mark.parametrize(("version", "answer", "left"), [(1, "allow", "?? done"), (2, "deny", "")])
async def test_an_answer_decides_the_request_and_its_text_follows_in_the_same_turn(
    session, version, answer, left
):
    request = await asks(session, version=version)
    assert request.title == "touch done"
    taken = await session.send("Mind the tests.", request=request.id, answer=answer)
    assert (taken.activity, taken.request) == ("active", None)
    report = await session.finishes()
    assert (report.work.uncommitted, report.turn.number) == (left, 1)
    assert session.prompts == [ASK, "Mind the tests."]


async def test_an_answer_to_another_request_is_acknowledged_and_does_nothing(session):
    request = await asks(session)
    await session.offer("A plain message is not an answer either.")
    report = await session.send(request="another", answer="allow")
    assert (report.activity, report.request, report.ledger.count) == ("waiting_input", request, 2)


async def test_an_answer_in_a_later_pod_approves_one_identical_request(session):
    request = await asks(session, f"{ASK}\nask: touch other")
    report = await session.start()
    assert (report.activity, report.request) == ("waiting_input", request)
    await session.send(request=request.id, answer="allow")
    second = (await session.reaches("waiting_input")).request
    assert (second.title, len(session.prompts)) == ("touch other", 2)
    assert second.id != request.id
    await session.send(request=second.id, answer="deny")
    assert (await session.finishes()).work.uncommitted == "?? done"


async def test_an_interrupt_withdraws_the_request(session):
    await asks(session)
    report = await session.turn("Never mind.", interrupt=True)
    assert (report.request, report.work.uncommitted) == (None, "")


async def test_a_request_stays_pending_while_the_agent_is_paused(session):
    request = await asks(session)
    assert (await session.guide(paused=True)).request == request
    assert (await session.guide(paused=False)).request == request
    assert (await session.turn(request=request.id, answer="allow")).work.uncommitted == "?? done"
    assert session.prompts == [ASK]


async def test_an_agent_that_stops_at_each_denial_is_told_to_go_on_however_many_there_are(session):
    await asks(session, "\n".join(f"beg: touch {name}" for name in "abcd"))
    for name in "abcd":
        request = (await session.reaches("waiting_input")).request
        assert request.title == f"touch {name}"
        await session.send(request=request.id, answer="deny")
    report = await session.finishes()
    assert (report.activity, report.work.uncommitted) == ("ready", "")
    assert "Go on without it: touch d" in session.prompts[-1]


async def test_a_repeated_request_is_denied_once_automatically_and_then_asked_again(session):
    first = await asks(session, "nag: touch done")
    await session.send(request=first.id, answer="deny")
    second = (await session.reaches("waiting_input")).request
    assert (second.title, len(session.prompts)) == (first.title, 3)
    assert second.id != first.id
