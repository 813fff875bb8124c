import os
import time
from dataclasses import replace

import pytest

from agentsession.domain.names import CA_VARIABLE, CONFIG_VARIABLE
from agentsession.domain.resources.agent import Agent
from agentsession.runner import commands, volume
from agentsession.runner.git.clone.cloner import UNFINISHED_CLONE
from tests.gate.forge import BRANCH, sh
from tests.runner.pods import SHORT_DELAYS, commit, eventually, fake_agent


async def launch_until_failure(session, stage, **config):
    await session.launch(**config)
    return (await session.until(lambda report: report.starting == stage)).message


async def comes_up(session):
    return await session.until(lambda report: not report.starting)


async def test_a_branch_that_is_already_pushed_is_checked_out(session, forge):
    tip = forge.push_file(BRANCH, "earlier")
    work = (await session.start()).work
    assert (work.head, work.commits, work.push) == (tip, 1, "ok")


async def test_a_missing_base_branch_is_reported_until_it_exists(session, forge):
    session.layout = replace(session.layout, delays=replace(SHORT_DELAYS, progress=3600))
    assert "has no branch release" in await launch_until_failure(
        session, "clone_failed", base_branch="release"
    )
    since, asked = len(session.reports), len(forge.requests)
    await eventually(lambda: len(forge.requests) > asked + 4)
    tip = forge.push_file("release", "fix")
    work = (await comes_up(session)).work
    assert (work.head, work.commits) == (tip, 0)
    assert "cloning" not in [report.starting for report in session.reports[since:]]


@pytest.mark.parametrize("base", [None, "main"])
async def test_an_empty_repository_is_reported(session, forge, base):
    sh("git update-ref -d refs/heads/main", forge.bare())
    assert "is empty. Push a first commit" in await launch_until_failure(
        session, "clone_failed", base_branch=base
    )


async def test_a_persons_edits_during_a_failing_setup_are_not_taken_for_the_scripts(session):
    await launch_until_failure(
        session, "setup_failed", setup_once="touch ~/waiting; sleep 0.1; test -e fixed"
    )
    await session.guide(paused=True)
    (session.layout.home / "waiting").unlink()
    await session.agent_waits()
    await session.exec("touch fixed")
    assert (await comes_up(session)).work.uncommitted == "?? fixed"


async def test_the_default_branch_is_refused(session, forge):
    forge.push_file("release", "fix")
    remote = session.config.remote.replace(branch="main")
    assert "default or base" in await launch_until_failure(
        session, "clone_failed", remote=remote, base_branch="release"
    )


async def test_a_wrong_token_is_reported_until_it_is_fixed(session, forge, git_secret):
    forge.token = "the-right-token"
    message = await launch_until_failure(session, "clone_failed")
    assert "the token was rejected" in message
    assert f":{session.layout.gate_port}" not in message
    (git_secret / "token").write_text(forge.token)
    await comes_up(session)


async def test_a_half_finished_clone_is_redone_and_a_finished_one_kept(session, forge):
    (session.layout.state / UNFINISHED_CLONE / ".git").mkdir(parents=True)
    await session.start()
    await session.exec("echo mine >README; touch .git/index.lock")
    forge.outage = 503
    assert (await session.start()).work.uncommitted == " M README"
    await session.exec("git commit -qam 'No stale lock is in the way'")


async def test_files_without_a_repository_are_left_alone(session):
    (session.layout.clone / "notes").touch()
    assert "files but no repository" in await launch_until_failure(session, "clone_failed")


async def test_a_second_runner_waits_for_the_volume(session):
    with volume.locked(session.layout):
        assert "Another pod" in await launch_until_failure(session, "start_failed")
    await comes_up(session)


async def test_a_partial_clone_and_its_submodules_come_through_the_gate(session, forge):
    forge.create("lib")
    forge.work(
        "git -c protocol.file.allow=always submodule -q add ../lib.git; git commit -qm Lib; git push -q"
    )
    await session.start(submodules=True, filter="blob:none")
    assert await session.exec("cat lib/README; git config remote.origin.promisor") == "one\ntrue"
    assert await session.exec("git ls-remote --get-url git@127.0.0.1:acme/lib.git") == (
        f"http://127.0.0.1:{session.layout.gate_port}/{forge.url('lib').removeprefix('http://')}"
    )
    assert await session.unsaved() == ()


async def test_lfs_objects_are_pushed_and_come_back_in_a_new_clone(session, forge):
    await session.start(lfs=True)
    await session.turn(f"$ git lfs track '*.bin' && {commit('a.bin', 'large')}")
    await session.exec(f"{commit('b.bin', 'larger')}; git push")
    assert sorted(forge.lfs.values()) == [b"large\n", b"larger\n"]
    await session.exec("touch -d yesterday a.bin")
    assert await session.unsaved() == ()
    await session.exec(commit("c.bin", "largest"))
    assert (await session.unsaved())[1].startswith("LFS objects not pushed (1)")
    await session.start()
    await session.turn("Anything.")
    assert await session.unsaved() == ()
    sh("rm -rf repo", session.layout.volume)
    await session.start()
    assert await session.exec("cat a.bin c.bin") == "large\nlargest"
    await session.exec("echo LARGE >a.bin")
    assert await session.unsaved() == ("changed files (1): a.bin",)


async def test_once_runs_once_and_every_start_may_leave_a_server_running(session):
    every_start = "echo start >>../log\r\ncat ../gate-keeper &\r\necho Started.\r\n"
    os.mkfifo(session.layout.volume / "gate-keeper")
    await session.start(setup_once="echo once >>../log", setup_every_start=every_start)
    await session.start()
    assert await session.exec("cat ../log; : >../gate-keeper") == "once\nstart\nstart"
    assert session.transcript.count("  Started.") == 2


async def test_a_failing_setup_shows_its_output_until_it_is_fixed(session):
    script = "echo No such package; test -e ../fixed; echo Installed"
    assert "No such package" in await launch_until_failure(session, "setup_failed", setup_once=script)
    (session.layout.volume / "fixed").touch()
    await comes_up(session)
    assert "Installed" in session.transcript


async def test_a_retry_that_outlasts_the_failed_attempt_is_no_longer_shown_as_failed(session):
    await launch_until_failure(
        session, "setup_failed", setup_once="test -e ../fixed; while echo Busy; do sleep 0.05; done"
    )
    (session.layout.volume / "fixed").touch()
    assert (await session.until(lambda report: report.starting == "setup")).message == ""


async def test_the_output_of_a_setup_that_fails_again_is_not_progress(session):
    session.layout = replace(session.layout, delays=replace(SHORT_DELAYS, progress=3600))
    await launch_until_failure(session, "setup_failed", setup_once="echo Trying; echo >>../tries; false")
    await session.connect()
    first, since = await session.until(bool), time.monotonic()
    tries = session.layout.volume / "tries"
    enough = tries.stat().st_size + 3
    await eventually(lambda: tries.stat().st_size > enough)
    waited = time.monotonic() - since
    await session.connect()
    assert (await session.until(bool)).quiet_seconds >= round(first.quiet_seconds + waited, 3) - 0.002


async def test_prepare_gives_its_secret_only_to_the_base_branch_and_only_before_any_agent(session, forge):
    tip = forge.push_file(BRANCH, "by-an-agent")
    (session.layout.setup_secret / "NPM_TOKEN").write_text("the-setup-secret\n")
    session.configure(setup_once='ls >>../seen; echo "$NPM_TOKEN" | tee -a ../seen')
    assert await commands.prepare(session.pod_layout()) == 0
    assert (await session.start()).work.head == tip
    assert "NPM_TOKEN" not in session.agent_requests("initialize")[0]["env"]
    await session.stop()
    (session.layout.state / "setup-once-done").unlink()
    assert await commands.prepare(session.pod_layout()) == 0
    assert await session.exec("cat ../seen") == "README\nthe-setup-secret"
    assert "the-setup-secret" not in session.transcript


NEEDS_TOKEN = 'test -n "$NPM_TOKEN"; echo "$NPM_TOKEN" >>../runs'


async def prepare_with_a_secret(session):
    """Replaces the pod, as the operator does when the project gains `setup.secretName`."""
    await session.stop()
    (session.layout.setup_secret / "NPM_TOKEN").write_text("the-setup-secret")
    assert await commands.prepare(session.pod_layout()) == 0


async def test_once_that_failed_without_a_secret_runs_once_when_the_project_adds_one(session):
    await launch_until_failure(session, "setup_failed", setup_once=NEEDS_TOKEN)
    await prepare_with_a_secret(session)
    assert await session.exec("cat ../runs") == "the-setup-secret"
    await prepare_with_a_secret(session)
    await session.start()
    assert await session.exec("cat ../runs") == "the-setup-secret"


async def test_once_that_has_succeeded_does_not_run_again_when_the_project_adds_a_secret(session):
    await launch_until_failure(
        session, "setup_failed", setup_once='echo "ran$NPM_TOKEN" >>../runs', setup_every_start="false"
    )
    await prepare_with_a_secret(session)
    await session.start(setup_every_start="")
    assert await session.exec("cat ../runs") == "ran"


async def test_a_secret_that_is_added_later_is_withheld_if_once_has_run_on_pushed_work(session, forge):
    forge.push_file(BRANCH, "by-an-agent")
    await launch_until_failure(session, "setup_failed", setup_once=NEEDS_TOKEN)
    await prepare_with_a_secret(session)
    assert not (session.layout.volume / "runs").exists()
    assert "setup.once does not get its Secret" in session.transcript


async def test_a_secret_that_is_added_later_is_withheld_if_an_agent_has_started(session):
    await session.start()
    session.configure(setup_once=NEEDS_TOKEN)
    await prepare_with_a_secret(session)
    assert not (session.layout.volume / "runs").exists()


@pytest.mark.parametrize(
    ("command", "expected"),
    [(["no-such-agent"], "no-such-agent"), (["sh", "-c", "echo Oh >&2; exit 3"], "Oh")],
)
async def test_an_agent_that_cannot_start_is_explained(session, command, expected):
    assert expected in await launch_until_failure(
        session, "start_failed", agent=Agent(type="custom", command=command)
    )


async def test_node_uses_the_proxy_and_its_password_is_redacted(session):
    session.layout.environment["HTTPS_PROXY"] = "http://robot:pass%40word@proxy.invalid:3128"
    await session.start(setup_every_start="echo $HTTPS_PROXY pass@word $NODE_USE_ENV_PROXY")
    assert "http://robot:[redacted]@proxy.invalid:3128 [redacted] 1" in session.transcript


async def test_the_agent_gets_its_environment_model_and_servers(session):
    session.layout.environment.update(
        {CA_VARIABLE: "OUR AUTHORITY", "NO_PROXY": ".corp", "AO_SESSION_ID": "s"}
    )
    (session.layout.agent_secret / "KEY").write_text("the-model-key\r\n")
    server = {"name": "docs", "url": "https://docs.example", "headers": [{"name": "A", "value": "a ${KEY}"}]}
    await session.start(
        agent=fake_agent(model="m", env=[{"name": "MODE", "value": "ci"}], mcp_servers=[server])
    )
    (new,) = session.agent_requests("session/new")
    env = new["env"]
    assert (env["KEY"], env["MODE"], env["AO_SESSION_ID"]) == ("the-model-key", "ci", "s")
    assert env["PATH"].startswith(session.layout.environment["PATH"].split(":")[0])
    assert env["PATH"].endswith(f":{session.layout.tools}/bin")
    assert {".corp", "127.0.0.1"} < set(env["no_proxy"].split(","))
    assert CONFIG_VARIABLE not in env
    assert "OUR AUTHORITY" in await session.exec(f"cat {env['NODE_EXTRA_CA_CERTS']}")
    assert new["params"]["mcpServers"][0]["headers"] == [{"name": "A", "value": "a the-model-key"}]
    assert session.agent_requests("session/set_model")[0]["params"]["modelId"] == "m"
