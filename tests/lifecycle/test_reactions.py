from agentsession.domain.forge import Hint
from agentsession.ports import ForgeError
from tests.fakes.wire import Fault
from tests.fakes.world import key

POLL = 17


def about(world, reaction):
    return [each for each in world.deliveries() if reaction in each.ledger.reactions]


def test_a_send_without_acknowledgement_costs_no_attempt_and_is_retried(in_review, monkeypatch):
    monkeypatch.setattr(in_review.runner(), "take", lambda command: None)
    in_review.check("failed")
    in_review.run(POLL)
    record = in_review.status().reactions["ci-failed"]
    assert (record.owed, record.attempts) == (True, 0)

    monkeypatch.undo()
    in_review.run(40)
    assert (len(about(in_review, "ci-failed")), in_review.status().reactions["ci-failed"].attempts) == (1, 1)


def test_checks_that_stay_red_over_three_commits_get_two_messages_and_one_notification(in_review):
    for _ in range(2):
        in_review.check("failed")
        in_review.run(POLL)
        assert in_review.state() == "working/fixing_ci"
        in_review.end_turn()
        in_review.check("pending")
        in_review.run(POLL)
    in_review.check("failed")
    in_review.run(4 * POLL)

    assert len(about(in_review, "ci-failed")) == 2
    assert in_review.notifier.titles == ["team/task: The agent could not fix a problem (ci-failed)"]


def test_a_failed_check_wakes_the_same_conversation_with_the_log_and_without_the_token(in_review):
    in_review.run(610)
    assert in_review.pod() is None

    in_review.forge.logs["ci"] = "error: cannot use git-token-1"
    in_review.check("failed")
    in_review.run(5 * POLL)

    [delivery] = about(in_review, "ci-failed")
    assert "> error: cannot use [redacted]" in delivery.text
    assert not delivery.brief


def test_a_webhook_needs_no_poll(in_review):
    in_review.apply_project(timing={"pollEvery": "1h"})
    in_review.run(POLL)
    in_review.check("failed")
    in_review.run(POLL)
    assert not about(in_review, "ci-failed")

    hint = Hint(commits=frozenset({in_review.pull().head_sha}))
    in_review.loop.call_soon(in_review.lifecycle.projects[key("shop")].take_hint, hint)
    in_review.run(1)
    assert about(in_review, "ci-failed")


def test_an_answer_is_posted_once_through_a_crash(in_review):
    in_review.comment("Rename it")
    in_review.run(POLL)
    in_review.end_turn()
    in_review.wire.faults.extend([Fault.NONE, Fault.NONE, Fault.CRASH_AFTER])
    in_review.run(POLL)

    assert list(in_review.forge.comments.values()) == ["done"]
    assert not in_review.status().outbox


def test_a_failing_forge_shows_on_the_project_and_changes_no_session(in_review):
    in_review.check("passed")
    in_review.run(310)
    before = in_review.status()
    in_review.forge.trouble = "The forge said 502"
    in_review.run(200)

    conditions = {each.type: each for each in in_review.cluster.projects[key("shop")].status.conditions}
    assert (conditions["Ready"].status, conditions["Ready"].message) == ("False", "The forge said 502")
    assert in_review.status() == before

    in_review.forge.trouble = None
    in_review.run(70)
    assert {each.status for each in in_review.cluster.projects[key("shop")].status.conditions} == {"True"}


def test_a_broken_receiver_delays_nothing_and_is_notified_once_it_works(working):
    working.notifier.broken = True
    working.ask()
    working.run()
    working.send("m1", request=working.status().activity.request.id, answer="allow")
    working.run()
    assert working.state() == "working/task_in_progress"

    working.crash()
    working.notifier.broken = False
    working.run()
    [(title, text)] = working.notifier.received.values()
    assert title == "team/task: The agent asks for permission"
    assert text == "Run it?\nkubectl agent answer -n team task allow"


def test_all_complete_is_sent_once_when_the_last_session_completes(world):
    names = ["a", "b", "c"]
    for name in names:
        world.apply(name, doneWhen="TurnEnds")
    world.run()
    for name in names:
        world.end_turn(name)
    world.run(10)

    assert [title.partition(": ")[2] for title in world.notifier.titles] == [
        "Every session of project shop is complete"
    ]


def test_a_pull_request_that_cannot_be_opened_shows_in_the_status_and_later_notifies_once(
    working, monkeypatch
):
    def refuse(new):
        raise ForgeError("The token may not open pull requests")

    monkeypatch.setattr(working.forge, "open", refuse)
    working.end_turn()
    working.run()
    assert working.state() == "idle/pr_not_opened"
    assert working.status().session.message.endswith("The token may not open pull requests")

    working.run(1800)
    working.crash()
    working.run()
    assert working.notifier.titles == ["team/task: The agent is stuck (pr_not_opened)"]

    monkeypatch.undo()
    working.run(10)
    assert (working.state(), working.status().pr.state) == ("idle/turn_ended", "open")
