"""`kubectl agent` under the chart's roles. The tests are few and long, as each pod takes seconds to start."""

import json
import subprocess

from dev import project as manifests
from dev import services
from tests.cli.user import User, service_account
from tests.cluster.harness.objects import Object, Pod
from tests.cluster.harness.sessions import FOR_TESTS, Session, commit, model_key


def session_named(project, name):
    return Session(project, {"metadata": {"name": name}})


def wait_for_turns(session, count):
    session.wait(
        lambda found: found["status"]["turn"]["number"] == count and found["status"]["turn"]["endedAt"]
    )


def test_each_role_runs_only_its_own_verbs_from_run_to_cleanup(kubectl, new_project, tmp_path):
    project = new_project(reactions={"agent-idle": {"action": "none"}})
    viewer, author, admin = (
        User(kubectl, tmp_path, role) for role in ("viewer", "session-author", "project-admin")
    )
    author("run", "--name", "task", f"$ printf 'dos\\r\\n' >dos.txt && git add .\n{commit('first.txt')}")
    session = session_named(project, "task")
    session.wait_for(session="idle", pr="open")

    with viewer.start("logs", "task", "--follow") as follower:
        try:
            assert any("first.txt" in line for line in follower.stdout)
            assert viewer("ls").rows[1][0::5] == ["task", "#1"]
            assert "PullRequestOpened" in viewer("show", "task").out
            assert "cannot patch" in viewer("kill", "task", code=1).err
            assert "project-admin" in author("shell", "task", code=1).err

            author("suspend", "task")
            session.pod.wait_until_gone()
            with author.start("diff", "task") as diff:
                assert {b"+changed\n", b"+dos\r\n"} < {*diff.stdout.buffer}
            assert "first.txt" in author("logs", "task").out
            assert session.pod.get() is None

            senders = [author.start("send", "task", f"Note number {n}.") for n in range(2)]
            assert all("once resumed" in sender.communicate()[1] for sender in senders)
            author("resume", "task")
            wait_for_turns(session, 3)
            assert (
                admin("shell", "task", "--", "sh", "-c", "touch notes.txt; pwd; exit 7", code=7).out
                == "/workspace/repo\n"
            )
            wait_for_turns(session, 4)

            author("kill", "task")
            author("wait", "task", code=3)
            rest = follower.stdout.read()
        finally:
            follower.terminate()
    assert [rest.count(f"Note number {n}.") for n in range(2)] == [1, 1]
    assert rest.count("A person has just worked in your workspace") == 1

    session.wait_for(workspace="kept")
    assert "notes.txt" in viewer("workspaces").out
    assert "kept" in admin("cleanup", "task", code=1).out
    assert "cannot delete" in author("cleanup", "--discard", "task", "--yes", code=1).err
    admin("cleanup", "--discard", "task", stdin="task\n")
    assert "is gone" in author("logs", "task", code=1).err


def test_from_a_clone_to_a_finished_task_without_any_yaml(kubectl, accounts, tmp_path):
    repository = manifests.create_repository(accounts, kubectl.namespace)
    owner = User(kubectl, tmp_path)
    for command in (
        ["init", "-q"],
        ["remote", "add", "origin", f"{services.GITEA_URL_IN_CLUSTER}/{repository}.git"],
    ):
        subprocess.run(["git", *command], cwd=tmp_path, env=owner.env, check=True)
    owner.env |= manifests.scripted_model(model_key(kubectl)) | {"GITEA_TOKEN": accounts.agent_token}
    owner("init", "app", "--forge", "gitea", "--agent-env", "ANTHROPIC_BASE_URL")
    project = Object(kubectl, "AgentProject", "app")
    project.patch(**FOR_TESTS)
    project.wait(lambda found: found["status"]["observedGeneration"] == 2)
    project.wait_for_condition("Ready")
    assert "Project app is ready" in owner("doctor").out

    ran = owner("run", "--name", "task", "--done-when", "TurnEnds", "--follow", stdin=commit())
    assert "\n  done\n" in ran.out
    assert json.loads(owner("wait", "task", "-o", "json").out)["pr"]["state"] == "open"
    Object(kubectl, "AgentSession", "task").wait(
        lambda found: found["status"]["workspace"]["state"] == "retained"
    )
    assert owner("cleanup").out.endswith(" reclaimed\n")


def test_a_job_starts_a_batch_once_and_a_selector_steers_it(kubectl, new_project, operator, tmp_path):
    projects = [new_project(name, webhook=False, limits={"running": 0}) for name in ("api", "web")]
    run = "kubectl agent run Upgrade --name nightly -p api,web --skip-if-active job=nightly --allow-empty"
    container = {
        "name": "job",
        "image": operator.get()["spec"]["template"]["spec"]["containers"][0]["image"],
        "command": ["sh", "-ec", f"{run}; {run}"],
        "resources": {"requests": {"cpu": "200m"}},  # Without a request it starves on a busy node.
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    spec = {
        "serviceAccountName": service_account(kubectl, "session-author"),
        "restartPolicy": "Never",
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
    }
    kubectl.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "job"}, "spec": spec})
    job = Pod(kubectl, "job")
    phase = job.wait(lambda found: found["status"]["phase"] in ("Succeeded", "Failed"))["status"]["phase"]
    said = job.logs("job")
    assert (phase, said.count(" created"), said.count("Skipped")) == ("Succeeded", 2, 2), said

    author = User(kubectl, tmp_path, "session-author")
    author("run", "Release", "--name", "release", "-p", "api", "--depends-on", "nightly-api,nightly-web")
    assert "├─ nightly-api  spawning\n  └─ nightly-web  spawning" in author("show", "release").out
    assert len(author("send", "-l", "job=nightly", "Keep the lock file.").rows) == 2
    author("wait", "-l", "job=nightly", "--timeout", "1s", code=5)
    author("kill", "-l", "job=nightly")
    author("wait", "-l", "job=nightly", code=3)
    session_named(projects[0], "release").wait_for(session="stuck/dependency_failed")
    author("wait", "release", code=4)
    author("restore", "nightly-api")
    assert (
        session_named(projects[0], "nightly-api").wait_for(session="not_started")["handled"]["restores"] == 1
    )
    assert "valid git branch" in author("run", "Task", "-p", "api", "--branch", "agent/a..b", code=1).err


def test_shell_works_while_the_start_fails_so_a_clone_without_its_git_folder_can_be_fixed(
    kubectl, project, tmp_path
):
    admin, session = User(kubectl, tmp_path, "project-admin"), project.start(commit())
    session.wait_for(session="idle", pr="open")
    session.exec("rm -rf .git")
    admin("suspend", "task")
    session.pod.wait_until_gone()

    admin(
        "shell",
        "task",
        "--silent",
        "--",
        "sh",
        "-c",
        "mkdir ~/saved && find . -mindepth 1 -maxdepth 1 -exec mv {} ~/saved \\;",
    )

    admin("resume", "task")
    session.send(commit("later.txt"))
    session.wait_for_push("later.txt")
    assert session.read("change.txt") == "changed\n"
