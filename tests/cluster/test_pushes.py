"""The agent shares its branch with people and keeps using it after a merge, and nobody's commit is lost."""

from pathlib import Path

from tests.cluster.harness.reviewer import Reviewer
from tests.cluster.harness.sessions import PAUSE, commit, tool
from tests.cluster.harness.turns import after_push, conversation

GO = "/workspace/home/go"


def test_a_persons_commits_are_kept_and_reported_to_the_agent_even_if_pushed_during_a_turn(project):
    repository, session = project.repository, project.start(commit(text="task"))
    after_push(session, 1)

    before = repository.commit(session.branch, {"before.txt": "Mine."}, "Add a file by hand")
    wait = f"$ touch {GO}.waiting; until [ -e {GO} ]; do sleep 0.2; done"
    session.send(f"$ cp before.txt seen.txt && git add . && git commit -m 'Copy it'\n{wait}")
    session.exec(f"timeout 100 sh -c 'until [ -e {GO}.waiting ]; do sleep 0.2; done'")
    during = repository.commit(session.branch, {"during.txt": "Mine too."}, "Add another by hand")
    session.exec(f"touch {GO}")

    number = after_push(session, 2)["pr"]["number"]
    assert "Add a file by hand" in conversation(project)[1]
    assert session.read("seen.txt") == "Mine."
    assert {before, during} <= {each["sha"] for each in repository.call("GET", f"/pulls/{number}/commits")}

    session.send(f"$ git reset --hard origin/main\n{commit('anew.txt')}")
    refusal = session.wait(lambda found: found["status"]["work"]["pushError"], "a refusal")["status"]["work"]
    assert "Add another by hand" in refusal["pushError"]
    assert session.read("anew.txt") is None
    session.send(f"$ {refusal['pushError'].split('`')[1]} --no-edit")
    session.wait_for_push("anew.txt")
    assert (session.read("before.txt"), session.read("during.txt")) == ("Mine.", "Mine too.")


def test_a_push_that_the_token_may_not_make_is_shown_and_tried_again_without_the_agent(project):
    repository = project.repository
    repository.allow("agent", "read")
    session = project.start(commit())

    failed = session.wait_for(session="idle/push_failed")
    assert "permission denied" in failed["session"]["message"]
    assert repository.head(session.branch) is None
    repository.allow("agent", "write")
    assert session.wait_for(session="idle/turn_ended", pr="open")["delivered"]["count"] == 1


def test_work_after_a_merge_gets_a_pull_request_with_only_the_new_commits(project):
    repository, session = project.repository, project.start(commit("first.txt"))
    first = session.pull_number

    repository.merge(first)
    session.wait_for_condition("Complete")
    session.send(commit("second.txt"))
    found = session.wait(lambda found: found["status"]["pr"]["number"] != first, "a second pull request")
    second = found["status"]["pr"]["number"]
    session.wait_for_condition("Complete", "False")
    assert [each["filename"] for each in repository.call("GET", f"/pulls/{second}/files")] == ["second.txt"]
    assert len(repository.call("GET", f"/pulls/{second}/commits")) == 1
    assert repository.pull(second)["title"] == "Change second.txt"
    assert len(conversation(project)) == 2


def test_a_session_on_a_long_history_that_a_reviewer_rewrites_merges_exactly_the_right_changes(
    project, tmp_path
):
    repository, reviewer = project.repository, Reviewer(project.repository, tmp_path)
    reviewer(f"git fetch -q '{Path(__file__).parents[2]}' HEAD; git push -qf origin FETCH_HEAD:main")
    assert int(reviewer("git rev-list --count origin/main")) > 100
    subagent_task = "\n".join(
        [PAUSE, commit("docs/cli.md", "subagent"), f"say: {commit('README.md', 'reported')}"]
    )
    session = project.start(
        "\n".join(
            [
                commit("README.md", "first"),
                commit("leak.env"),
                tool("Agent", description="Go on", prompt=subagent_task),
            ]
        )
    )
    session.wait_for(session="working", message="background work", pr="open")

    repository.commit("main", {"NEWS": "Meanwhile.\n"})
    reviewer.rewrite(
        session.branch,
        "git reset --hard HEAD~; git rebase origin/main; echo reviewer >>Makefile; git commit -qam Mine",
    )
    session.proceed()
    after_push(session, 1)
    session.set_check("failure", commit("pyproject.toml", "fixed"))
    after_push(session, 2)
    assert "removed or changed these commits" in project.conversation("pyproject.toml")
    session.set_check("success")
    session.wait_for(pr="open/merge_ready")
    base = repository.head("main")
    repository.merge(session.pull_number, "merge")
    session.wait_for_condition("Complete")

    patch = reviewer(f"git fetch -q; git diff --unified=0 {base} origin/main").splitlines()
    assert [line for line in patch if line[0] in "+-" and not line.startswith("---")] == [
        *("+++ b/Makefile", "+reviewer"),
        *("+++ b/README.md", "+first", "+reported"),
        *("+++ b/docs/cli.md", "+subagent"),
        *("+++ b/pyproject.toml", "+fixed"),
    ]
    assert reviewer(f"git log --reverse --no-merges --format=%s {base}..origin/main").splitlines() == [
        *("Change README.md", "Mine", "Change docs/cli.md", "Change README.md", "Change pyproject.toml")
    ]
    project.change(workspace={"retainFor": "1s"})
    session.patch(state="Killed")
    session.wait_for(workspace="reclaimed")


def test_a_retargeted_pull_request_moves_the_base_for_the_agent_and_for_a_follow_up(project):
    name = "agent/añadir(x)#$(HOME)%20"
    repository, session = project.repository, project.start(commit("first.txt"), branch=name)
    first = session.pull_number
    repository.call("POST", "/branches", {"new_branch_name": "release"})
    repository.commit("release", {"release.txt": "Only here."})
    repository.call("PATCH", f"/pulls/{first}", {"base": "release"})
    session.wait(lambda found: found["status"]["pr"]["base"] == "release", "the new base")

    repository.merge(first)
    session.wait_for_condition("Complete")
    session.send("$ cp release.txt second.txt && git add . && git commit -m 'Copy it'")
    second = session.wait(lambda found: found["status"]["pr"]["number"] != first, "a second pull request")
    pull = repository.pull(second["status"]["pr"]["number"])
    assert (pull["head"]["ref"], pull["base"]["ref"]) == (name, "release")
    assert [each["filename"] for each in repository.call("GET", f"/pulls/{pull['number']}/files")] == [
        "second.txt"
    ]


def test_no_setting_lets_the_agent_overwrite_a_person_and_an_emptied_pull_request_says_so(project):
    repository, session = project.repository, project.start(commit())
    after_push(session, 1)
    theirs = repository.commit(session.branch, {"theirs.txt": "Mine."}, "Add a file by hand")

    force = "git -c core.hooksPath=.husky push --force --no-verify origin HEAD~:$(git branch --show-current)"
    session.send(f"$ {force}")
    session.wait_for(turn=2)
    assert "would drop commits that others pushed" in project.outputs()[0]
    assert repository.head(session.branch) == theirs

    session.send("$ git remote set-url origin /tmp; echo >~/.gitconfig; git revert --no-edit HEAD HEAD~")
    session.wait_for(session="idle/no_changes", pr="open/no_changes")


def test_a_session_stops_when_its_project_names_an_unrelated_repository(project, new_project):
    session = project.start(commit())
    after_push(session, 1)
    other = new_project("other", files={"OTHER": "Unrelated."}, apply=False)

    project.change(repository=other.manifest["spec"]["repository"])
    session.patch(state="Suspended")
    session.pod.wait_until_gone()
    session.patch(state="Running")
    session.send(commit("later.txt"))

    session.wait_for(session="stuck/repository_changed", message="Nothing was pushed there")
    assert other.repository.head(session.branch) is None
