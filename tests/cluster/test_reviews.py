"""Reviews reach the agent from those who may steer it, and its answers reach the pull request."""

from dev.process import wait_until
from tests.cluster.harness.people import add_collaborator
from tests.cluster.harness.sessions import commit
from tests.cluster.harness.turns import (
    after_escalation,
    after_poll,
    after_push,
    after_turn,
    conversation,
    event_messages,
    pending_reactions,
)


def wait_for_answers(repository, number, count):
    def posted():
        found = [each["body"] for each in repository.comments(number) if each["user"]["login"] == "agent"]
        return [body.splitlines()[-1] for body in found] if len(found) >= count else None

    return wait_until(posted, f"{count} answers", every=0.5)


def test_writers_and_listed_bots_steer_the_agent_and_each_is_answered_once(new_project):
    project = new_project(pullRequest={"reviewBots": ["Review-Bot"]})
    repository, session = project.repository, project.start(commit(text="task"))
    stranger, bot = (
        add_collaborator(repository, "stranger", "read"),
        add_collaborator(repository, "review-bot", "read"),
    )
    drafter = add_collaborator(repository, "maintainer", "write")
    number = after_push(session, 1)["pr"]["number"]

    stranger.comment(number, commit(text="stranger"))
    stranger.review(number, "REQUEST_CHANGES", commit(text="stranger"))
    drafter.review(number, "PENDING", "Not submitted", {("change.txt", 1): commit(text="draft")})
    ignored = after_poll(session)
    assert (ignored["delivered"]["count"], pending_reactions(ignored)) == (1, [])
    assert ignored["pr"]["reason"] != "changes_requested"

    remark = f"Say more.\r\n{commit(text='review')}\r\nsay: I said more."
    repository.review(number, "REQUEST_CHANGES", "Nearly there.", {("change.txt", 1): remark})
    assert after_push(session, 2)["pr"]["reason"] == "changes_requested"
    _, review = conversation(project)
    assert "reviewer requests changes:\n> Nearly there." in review
    assert "> On change.txt, line 1:\n> Say more." in review
    assert wait_for_answers(repository, number, 1) == ["I said more."]

    bot.comment(number, f"{commit(text='bot')}\nsay: I did as the bot says.")
    after_push(session, 3)
    assert "Say more." not in conversation(project)[-1]
    wait_for_answers(repository, number, 2)
    settled = after_poll(session)
    assert (settled["delivered"]["count"], pending_reactions(settled)) == (3, [])
    assert wait_for_answers(repository, number, 2) == ["I said more.", "I did as the bot says."]
    assert session.read("change.txt").split() == ["task", "review", "bot"]

    # If the agent does not act on a request for changes, the reaction escalates after `escalateAfter`.
    repository.review(number, "REQUEST_CHANGES", "say: I would rather not.")
    after_turn(session, 4)
    project.patch(reactions={"changes-requested": {"escalateAfter": "1s"}})
    after_escalation(session, "changes-requested")
    assert event_messages(session, "Escalated") == [
        "The agent could not fix a problem (changes-requested): Feedback from reviewer has not been addressed"
    ]

    repository.close(number)
    session.wait_for(session="idle/pr_closed", pr="closed")
    assert event_messages(session, "PRClosed") == [f"Pull request #{number} was closed without a merge"]
