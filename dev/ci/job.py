"""Runs in the CI Job: checks out a commit, runs its tests, and reports a status that links to the log."""

import json
import os
import subprocess
import sys
from urllib.request import Request, urlopen

GITEA, REPOSITORY, COMMIT, TOKEN, HINT = (
    os.environ[name] for name in ("GITEA", "REPOSITORY", "COMMIT", "TOKEN", "HINT")
)
API = f"{GITEA}/api/v1/repos/{REPOSITORY}"
REMOTE = f"{GITEA}/{REPOSITORY}"


def git(*arguments: str, stdin: str = "") -> str:
    settings = {
        "GIT_CONFIG_PARAMETERS": f"'http.extraHeader=Authorization: token {TOKEN}' "
        "'user.name=ci' 'user.email=ci@example.com'"
    }
    done = subprocess.run(
        ["git", *arguments], input=stdin, capture_output=True, text=True, env=os.environ | settings
    )
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout.strip()


def report(state: str, description: str, url: str = "") -> None:
    status = {"context": "tests", "state": state, "description": description, "target_url": url}
    headers = {"Authorization": f"token {TOKEN}", "Content-Type": "application/json"}
    urlopen(Request(f"{API}/statuses/{COMMIT}", json.dumps(status).encode(), headers), timeout=60).close()


def publish(log: str) -> str:
    """Stores the log in the repository, outside any branch, and returns its URL.

    It outlives the Job there.
    """
    tree = git("mktree", stdin=f"100644 blob {git('hash-object', '-w', '--stdin', stdin=log)}\ttests.log\n")
    kept = git("commit-tree", "-m", f"Test {COMMIT}", tree)
    git("push", "--quiet", "--force", REMOTE, f"{kept}:refs/ci/{COMMIT}")
    return f"{API}/raw/tests.log?ref={kept}"


if __name__ == "__main__":
    report("pending", "The tests are running")
    git("init", "--quiet", "--initial-branch=main", "checkout")
    os.chdir("checkout")
    git("fetch", "--quiet", REMOTE, COMMIT)
    git("checkout", "--quiet", COMMIT)
    tests = subprocess.run([sys.executable, "-m", "unittest"], env={}, capture_output=True, text=True)
    print(tests.stderr)
    verdict = tests.stderr.splitlines()[-1]
    if tests.returncode:
        report("failure", f"{verdict}\n{HINT}".strip(), publish(tests.stderr))
    else:
        report("success", verdict)
