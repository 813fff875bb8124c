"""The pull request is opened as the project and the session ask."""

from tests.cluster.harness.sessions import commit
from tests.cluster.harness.turns import after_poll, after_push, conversation


def test_an_issue_becomes_a_labelled_draft_on_its_base_that_is_done_once_mergeable(new_project):
    project = new_project(pullRequest={"draft": True, "labels": ["Agent-Made"], "titlePrefix": "[agent]"})
    repository = project.repository
    repository.new_label("agent-made")
    repository.call("POST", "/branches", {"new_branch_name": "release/1"})
    repository.commit("main", {"later.txt": "Only on main."})
    issue = repository.open_issue("Totals are off by one", f"See the basket.\r\n{commit()}")

    session = project.start(
        "Keep it short.", issue=issue, baseBranch="release/1", requestedBy="@reviewer", doneWhen="Mergeable"
    )

    number = after_push(session, 1)["pr"]["number"]
    [task], pull = conversation(project), repository.pull(number)
    assert "> Totals are off by one\n> \n> See the basket." in task
    assert task.endswith("Keep it short.")
    assert (pull["title"], pull["draft"]) == ("WIP: [agent] Totals are off by one", True)
    assert f"Closes #{issue}" in pull["body"]
    assert [label["name"] for label in pull["labels"]] == ["agent-made"]
    assert pull["assignee"]["login"] == "reviewer"
    assert (pull["base"]["ref"], session.read("later.txt")) == ("release/1", None)

    green_draft = after_poll(session)
    assert (green_draft["session"]["state"], green_draft["pr"]["reason"]) == ("idle", "in_progress")

    repository.call("PATCH", f"/pulls/{number}", {"title": "Totals are off by one"})
    session.wait_for(session="done/mergeable", pr="open/merge_ready")
    session.wait_for_condition("Complete")

    repository.merge(number)
    session.wait_for(session="done/mergeable", pr="merged")
