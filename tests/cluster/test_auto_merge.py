"""`auto-merge` merges only a commit that passed its checks and that a person approved."""

from tests.cluster.harness.people import add_collaborator
from tests.cluster.harness.sessions import commit
from tests.cluster.harness.turns import after_poll, after_push, event_messages

AUTO_MERGE = {"approved-and-green": {"action": "auto-merge"}}


def test_auto_merge_is_off_by_default_and_waits_for_every_guard(new_project):
    project = new_project(pullRequest={"reviewBots": ["review-bot"], "mergeMethod": "merge"})
    repository, session = project.repository, project.start(commit(text="first"))
    others = [
        add_collaborator(repository, "stranger", "read"),
        add_collaborator(repository, "review-bot", "write"),
    ]
    number = after_push(session, 1)["pr"]["number"]

    def assert_unmerged(reason):
        session.wait_for(pr=f"open/{reason}")
        assert after_poll(session)["pr"]["state"] == "open"
        assert not repository.pull(number)["merged"]

    repository.review(number, "APPROVED")
    session.set_check("success")
    assert_unmerged("merge_ready")
    assert event_messages(session, "ApprovedAndGreen")[0].startswith(
        f"Pull request #{number} is ready to merge"
    )

    # The reviewer approved an earlier commit. Only a reader and a bot approve the new one.
    session.send(commit(text="second"))
    head = after_push(session, 2)["pr"]["headSha"]
    project.patch(reactions=AUTO_MERGE)
    for other in others:
        other.review(number, "APPROVED")
    session.set_check("success")
    assert_unmerged("merge_ready")

    session.set_check("pending")
    repository.review(number, "APPROVED")
    assert_unmerged("approved")

    session.set_check("success")
    session.wait_for_condition("Complete")
    merge = repository.call("GET", f"/git/commits/{repository.head('main')}")
    assert repository.pull(number)["merged_by"]["login"] == "agent"
    assert merge["parents"][1]["sha"] == head
