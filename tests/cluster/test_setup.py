"""The project's setup scripts, and the Secret that only `setup.once` gets."""

from tests.cluster.harness.sessions import commit
from tests.cluster.harness.turns import after_push
from tests.cluster.test_branch_protection import FIND

TOKEN = "the-registry-token"
ONCE = 'echo "Logging in with $NPM_TOKEN"\r\ntest -e ~/registry-is-up\r\necho ${#NPM_TOKEN} >>~/once\r\n'


def test_only_setup_once_gets_the_secret_and_its_failure_shows_until_it_is_fixed(new_project):
    setup = {"once": ONCE, "everyStart": 'echo "Starting with [$NPM_TOKEN]"', "secretName": "npm"}
    project = new_project(apply=False, setup=setup)
    project.set_secret("npm", NPM_TOKEN=f"{TOKEN}\n")
    project.apply()
    session = project.start(commit())

    failed = session.wait_for(session="not_started/setup_failed", message="setup.once exited with code 1")
    assert "Logging in with [redacted]" in failed["session"]["message"]
    session.pod.exec("touch ~/registry-is-up", container="setup")
    after_push(session, 1)
    assert session.pod.exec(FIND, stdin=TOKEN) == ""

    project.change(setup={"everyStart": "echo No database; false"})
    session.send(commit("more.txt"))
    failed = session.wait_for(session="not_started/setup_failed", message="setup.everyStart exited")
    assert "No database" in failed["session"]["message"]
    assert "npm" not in [
        each.get("secret", {}).get("secretName") for each in session.pod.get()["spec"]["volumes"]
    ]
    assert session.exec("cat ~/once") == f"{len(TOKEN)}\n"
    transcript = session.pod.logs()
    for words in ("Logging in with [redacted]", "Starting with []", "No database"):
        assert words in transcript


def test_a_secret_that_is_added_after_setup_has_failed_reaches_it(new_project):
    project = new_project(setup={"once": 'test -n "$NPM_TOKEN"\necho ${#NPM_TOKEN} >>~/once'})
    session = project.start(commit())
    session.wait_for(session="not_started/setup_failed", message="setup.once exited with code 1")

    project.set_secret("npm", NPM_TOKEN=TOKEN)
    project.change(setup={"secretName": "npm"})

    after_push(session, 1)
    assert session.exec("cat ~/once") == f"{len(TOKEN)}\n"
    assert session.pod.exec(FIND, stdin=TOKEN) == ""
