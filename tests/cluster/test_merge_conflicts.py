"""A conflict with the base branch goes to the agent."""

from tests.cluster.harness.sessions import commit
from tests.cluster.harness.turns import (
    PATIENT,
    after_escalation,
    after_push,
    conversation,
    event_messages,
    pending_reactions,
)

RESOLVE = "$ git merge origin/main; printf 'theirs\\nours\\n' > change.txt && git commit -am 'Merge main'"


def test_the_agent_resolves_a_conflict_and_one_that_it_leaves_is_escalated(new_project):
    project = new_project(reactions={"merge-conflicts": {"attempts": 1}}, timing=PATIENT)
    repository, session = project.repository, project.start(commit(text="ours"))
    number = after_push(session, 1)["pr"]["number"]

    # The scripted model needs commands. Holding the session puts a comment with them in the same message.
    session.patch(state="Held")
    session.wait_for(session="idle/held")
    repository.commit("main", {"change.txt": "theirs\n"})
    repository.comment(number, RESOLVE)
    session.wait(
        lambda found: len(pending_reactions(found["status"])) == 2, "a conflict and a comment to be owed"
    )
    session.patch(state="Running")
    after_push(session, 2)
    assert "Your pull request conflicts with `main`" in conversation(project)[1]
    assert session.read("change.txt") == "theirs\nours\n"
    session.set_check("success")
    session.wait_for(pr="open/merge_ready")

    repository.commit("main", {"change.txt": "theirs, again\n"})
    given_up = after_escalation(session, "merge-conflicts")
    assert (given_up["pr"]["reason"], given_up["delivered"]["count"]) == ("merge_conflicts", 3)
    assert "conflicts with its base" in event_messages(session, "Escalated")[0]
