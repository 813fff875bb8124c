"""Tests of `run` and `wait`."""

import json
import subprocess

import pytest
import yaml

from agentsession.domain.limits import MAX_PROMPT
from agentsession.domain.resources.session import SessionSpec
from tests.cli.samples import asking, claim, pod, project, serve_readers, session


@pytest.fixture(autouse=True)
def shop(api):
    api.put("agentprojects", project("shop", {"team": "payments"}))


def test_each_run_gets_a_new_name_and_a_ttl_of_a_week(api, agent):
    for _ in range(2):
        assert agent("run", "Fix the róunding of totals, and of everything else too.").out.endswith(
            " created\n"
        )
    first, second = api.all()
    assert (
        first["metadata"]["name"][:-5] == second["metadata"]["name"][:-5] == "fix-the-rounding-of-totals-and-"
    )
    assert first["spec"].keys() == {"project", "prompt", "ttlAfterEnd"}
    assert first["spec"]["ttlAfterEnd"] == "7d"


def test_every_option_reaches_the_manifest_and_a_dry_run_creates_nothing(api, agent):
    options = (
        "--issue #412 --name Fix --done-when turn-ends --allow-empty --depends-on a,b --depends-on c "
        "--ttl never --branch agent/x --base-branch next --requested-by reviewer "
        "--label team=payments --dry-run"
    )
    ran = agent("run", *options.split())
    manifest = yaml.safe_load(ran.out)
    assert manifest["metadata"] == {"name": "fix", "namespace": "demo", "labels": {"team": "payments"}}
    assert manifest["spec"] == {
        "project": "shop",
        "issue": 412,
        "branch": "agent/x",
        "baseBranch": "next",
        "doneWhen": "TurnEnds",
        "allowEmpty": True,
        "requestedBy": "reviewer",
        "dependsOn": ["a", "b", "c"],
    }
    assert SessionSpec.model_validate(manifest["spec"]).to_json().items() >= manifest["spec"].items()
    assert "no session a yet" in ran.err
    assert api.all() == []


def test_a_piped_prompt_is_the_task_up_to_the_limit(api, agent):
    assert "longer than" in agent("run", stdin=b"x" * (MAX_PROMPT + 1)).err
    agent("run", stdin="修正する\r\n".encode())
    [made] = api.all()
    assert (made["spec"]["prompt"], made["metadata"]["name"][:5]) == ("修正する", "task-")


def test_among_several_projects_run_chooses_that_of_the_current_clone(api, agent):
    api.put("agentprojects", project("docs", ready="False"))
    assert "docs, shop" in agent("run", "Task").err
    for command in ("init -q", "remote add origin git@forge.example:Acme/Docs.git"):
        subprocess.run(["git", *command.split()], check=True)
    assert "Renew the token" in agent("run", "Task").err
    assert api.all()[0]["spec"]["project"] == "docs"


@pytest.mark.parametrize("by_selector", [True, False])
def test_one_task_over_several_projects_is_one_batch(api, agent, by_selector):
    long = ["x" * 70 + "a", "x" * 70 + "b"]
    api.put("agentprojects", project("docs"), *(project(name, {"team": "payments"}) for name in long))
    ran = agent(
        "run", "Upgrade", *(["-l", "team=payments"] if by_selector else ["-p", "shop", "-p", ",".join(long)])
    )
    assert sorted(each["spec"]["project"] for each in api.all()) == ["shop", *long]
    assert max(len(each["metadata"]["name"]) for each in api.all()) <= 63
    assert len(agent("ls", "-l", ran.err.split()[-1], "-o", "name").rows) == 3


@pytest.mark.parametrize(
    ("phase", "pr", "skipped"),
    [
        ("working/task_in_progress", None, True),
        ("idle/turn_ended", "open/review_pending", True),
        ("done/turn_complete", "open/review_pending", True),
        ("done/nothing_to_change", None, False),
        ("idle/merged_waiting_decision", "merged/merged", False),
        ("idle/pr_closed", "closed/closed_unmerged", False),
    ],
)
def test_skip_if_active_skips_while_a_session_is_live_or_its_pull_request_is_open(
    api, agent, phase, pr, skipped
):
    api.add(session("yesterday", phase, pr, labels={"job": "nightly"}))
    ran = agent("run", "Upgrade", "--skip-if-active", "job=nightly")
    assert (ran.code, "Skipped" in ran.err, len(api.all())) == (0, skipped, 1 if skipped else 2)


def test_skip_if_active_counts_an_earlier_run_only_in_the_same_project(api, agent):
    api.put("agentprojects", project("docs"))
    for projects in ("shop", "shop", "shop,docs"):
        agent("run", "Upgrade", "--skip-if-active", "job=nightly", "-p", projects)
    assert [each["spec"]["project"] for each in api.all()] == ["shop", "docs"]


def test_a_job_needs_no_permission_to_read_projects(api, agent):
    api.forbidden.add(("list", "agentprojects"))
    assert agent("run", "Upgrade", "-p", "shop").code == 0


def test_following_prints_the_conversation_and_exits_as_wait_does(api, agent, meanwhile):
    def work():
        api.until(lambda: api.get("task"))
        serve_readers(api, transcript="hello\n")
        api.put("persistentvolumeclaims", claim())
        api.log("task-1a2b3c4d", "agent", "hello\n")
        api.put("pods", pod())
        api.add(session())
        api.until(lambda: api.followed)
        api.add(session("task", "terminated/runtime_lost"))
        api.remove("task-1a2b3c4d", "pods")

    meanwhile(work)
    ran = agent("run", "Task", "--name", "task", "--follow")
    assert (ran.code, ran.out.splitlines()[1:]) == (3, ["hello"])
    assert ran.err.endswith("task: killed (runtime_lost)\n")


@pytest.mark.parametrize(
    ("names", "code"),
    [
        ("done", 0),
        ("killed", 3),
        ("asks", 4),
        ("busy", 5),
        ("done busy", 5),
        ("busy asks", 4),
        ("asks killed", 3),
    ],
)
def test_waits_exit_code_is_that_of_the_worst_outcome(api, agent, names, code):
    api.add(
        session("done", "done/turn_complete"),
        session("killed", "terminated/manually_killed"),
        asking("asks"),
        session("busy"),
    )
    assert agent("wait", *names.split(), "--timeout", "0").code == code


def test_wait_times_out_quietly(api, agent):
    api.add(session())
    assert agent("wait", "task", "--timeout", "1s") == (
        5,
        "task   timed out   working (task_in_progress)\n",
        "",
    )


def test_wait_after_send_ignores_the_old_status_and_survives_an_outage(api, agent, meanwhile):
    def work():
        api.until(lambda: api.watches == 1)
        api.change("task", {"status": {"observedGeneration": 2}})
        api.failures.append((503, "restarting"))
        api.expire_watches()
        api.until(lambda: api.watches == 2)
        done = session("task", "done/turn_complete", "open/approved", result={"summary": "Fixed."})
        api.change("task", {"status": done["status"] | {"observedGeneration": 2}})

    api.add(session("task", "idle/no_changes"))
    agent("send", "task", "Try again.")
    meanwhile(work)
    ran = agent("wait", "task", "-o", "json")
    result = json.loads(ran.out)
    assert (ran.code, result["outcome"], result["summary"], result["pr"]["number"]) == (
        0,
        "complete",
        "Fixed.",
        57,
    )


def test_wait_waits_for_a_whole_batch_and_counts_a_deletion_as_a_failure(api, agent, meanwhile):
    def work():
        api.until(lambda: api.watches)
        api.add(session("a", "done/turn_complete", labels={"batch": "1"}))
        api.remove("a")
        api.remove("b")

    api.add(*(session(name, labels={"batch": "1"}) for name in "ab"), session("other"))
    meanwhile(work)
    ran = agent("wait", "-l", "batch=1")
    assert (ran.code, [row[:3] for row in ran.rows]) == (
        3,
        [["a", "complete", "done"], ["b", "failed", "deleted"]],
    )
