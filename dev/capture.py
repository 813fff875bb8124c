"""`python -m dev.capture RELEASE`: fills tests/formats/RELEASE with what the local cluster's version stores.

It drives real sessions into each state, so that later versions are tested on data that a release wrote.
"""

import gzip
import io
import json
import os
import secrets
import shutil
import sys
import tarfile
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from dev import accounts, project, services
from dev.cluster import choose
from dev.gitea import Repository
from dev.kubectl import Kubectl
from dev.layout import MACHINE, ROOT, TOOLS
from dev.process import DevError, run, say, step
from tests.cluster.harness.objects import Object
from tests.cluster.harness.sessions import PAUSE, Project, Session, commit, model_key
from tests.cluster.harness.turns import PATIENT, after_push

FORMATS = ROOT / "tests" / "formats"
BRANCH = "agent/work"  # The runner's tests push to this branch too, so they can start from a saved volume.
JOURNAL = ".agentsession/journal.json"
MANY_SETTINGS = {
    "agent": {
        "env": [{"name": "CI", "value": "true"}],
        "instructions": "Keep changes small.",
        "permissions": "ask",
    },
    "intake": {"label": "agent"},
    "limits": {"costUSD": 12.5},
    "notify": {"secretName": "absent"},  # So that notices stay in the status.
    "podTemplate": {"spec": {"tolerations": [{"key": "agents", "operator": "Exists"}]}},
    "pullRequest": {"reviewBots": ["linter"], "titlePrefix": "[agent] "},
    "reactions": {"ci-failed": {"attempts": 3, "escalateAfter": "1h30m"}},
    "repository": {"allowedBranches": ["agent/*", "fix/*"], "baseBranch": "main"},
    "setup": {"once": "true", "everyStart": "true"},
    "timing": PATIENT,
}


class Capture:
    """Makes projects in one namespace, and saves what their sessions store."""

    def __init__(self, kubectl: Kubectl, folder: Path) -> None:
        self._kubectl = kubectl
        self._folder = folder
        self._users = accounts.load()
        key = model_key(kubectl)
        self._private = [*vars(self._users).values(), key, str(ROOT), str(MACHINE)]
        kubectl.apply(*project.surroundings(kubectl.namespace, self._users, project.scripted_model(key)))

    def new_project(self, name: str, **spec: Any) -> Project:
        repository = project.create_repository(self._users, f"{self._kubectl.namespace}-{name}")
        made = Project(self._kubectl, name, repository, spec)
        made.apply()
        return made

    def save_object(self, name: str, stored: Object) -> None:
        self._save_json(name, stored.get())

    def save_journal(self, name: str, session: Session) -> None:
        self._save_json(f"journal-{name}", json.loads(self._on_volume(session, f"cat {JOURNAL}")))

    def save_volume(self, name: str, session: Session) -> None:
        """Waits for the pod to end, then saves the volume and the remote as they are at that moment."""
        session.pod.wait_until_gone()
        whole = b64decode(self._on_volume(session, "tar --create --sort=name . | base64"))
        archive = _without_caches(whole)
        self._reject_private_data(f"volume-{name}", archive)
        (self._folder / f"volume-{name}.tar.gz").write_bytes(gzip.compress(archive, mtime=0))
        self._bundle(session.project.repository, self._folder / f"volume-{name}.bundle")

    def _save_json(self, name: str, value: object) -> None:
        content = f"{json.dumps(value, indent=2)}\n".encode()
        self._reject_private_data(name, content)
        (self._folder / f"{name}.json").write_bytes(content)

    def _reject_private_data(self, name: str, content: bytes) -> None:
        if any(text.encode() in content for text in self._private):
            raise DevError(f"{name} holds a credential or a path of this machine, so nothing was saved.")

    def _on_volume(self, session: Session, script: str) -> str:
        """Runs a script in the session's volume, on the node, since the session may have no pod."""
        volume = Object(self._kubectl, "PersistentVolume", session.claim.get()["spec"]["volumeName"]).get()
        path = (volume["spec"].get("local") or volume["spec"]["hostPath"])["path"]
        return choose().on_node("bash", "-eo", "pipefail", "-c", f'cd "$0"; {script}', path)

    def _bundle(self, repository: Repository, target: Path) -> None:
        env = {
            "PATH": f"{TOOLS}:{os.defpath}",
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "http.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: token {self._users.reviewer_token}",
        }
        with TemporaryDirectory() as mirror:
            run("git", "clone", "--mirror", f"{services.GITEA_URL}/{repository}.git", mirror, env=env)
            run("git", "-C", mirror, "bundle", "create", target, "--all", env=env)


def _without_caches(whole: bytes) -> bytes:
    result = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(whole)) as source, tarfile.open(fileobj=result, mode="w") as target:
        for member in source:
            if _is_kept(PurePosixPath(member.name).parts):
                member.uname = member.gname = ""  # They would be the node's names for the pod's ids.
                file = source.extractfile(member) if member.isfile() else None
                if file and member.name.endswith(".jsonl"):
                    messages = b"".join(line for line in file if _is_a_message(line))
                    file, member.size = io.BytesIO(messages), len(messages)
                target.addfile(member, file)
    return result.getvalue()


def _is_a_message(line: bytes) -> bool:
    """Returns False for the lines with Claude Code's own prompts, which we may not redistribute."""
    return json.loads(line)["type"] in ("user", "assistant")


def _is_kept(path: tuple[str, ...]) -> bool:
    match path:
        case () | (".agentsession", "reserve") | ("home", ".cache" | ".npm", *_):
            return False
        case ("home", ".claude.json"):  # It has a machine id, and Claude Code recreates it.
            return False
        case ("home", ".claude", folder, *_):
            return folder == "projects"  # The conversations.
        case _:
            return True


def _done_and_needs_input(capture: Capture) -> None:
    app = capture.new_project("app", **MANY_SETTINGS)
    survey = app.start("say: Totals are rounded in prices.py.", "survey", allowEmpty=True, ttlAfterEnd="168h")
    session = app.start(commit(), "rounding", dependsOn=["survey"])
    request = session.wait_for(session="needs_input")["activity"]["request"]["id"]
    session.send(request=request, answer="allow")
    session.wait_for(session="idle/turn_ended", pr="open")
    app.repository.review(session.pull_number, "REQUEST_CHANGES", "say: It is needed for refunds.")
    session.wait(lambda found: "refunds" in found["status"]["result"]["summary"], "an answer to the review")
    session.set_check("failure", commit(text="fixed"))
    session.wait_for(session="needs_input", message="echo fixed")
    capture.save_object("session-needs-input", session)
    capture.save_journal("needs-input", session)

    survey.wait_for(session="done/nothing_to_change", workspace="retained")
    survey.claim.wait(lambda found: "inspectedAt" in str(found["metadata"]["annotations"]), "the inspection")
    capture.save_object("session-ended-done", survey)
    capture.save_object("claim-retained", survey.claim)
    capture.save_object("project", app)


def _pushed(capture: Capture) -> None:
    app = capture.new_project("pushed", timing={"hibernateAfter": "1s"})
    session = app.start(commit("pushed.txt", "pushed"), "work", branch=BRANCH)
    session.wait_for(session="idle/turn_ended", pr="open", runtime="exited/hibernated")
    capture.save_volume("pushed", session)
    capture.save_object("session-hibernated", session)
    capture.save_object("claim-in-use", session.claim)
    capture.save_journal("finished", session)


def _cut_off(capture: Capture) -> None:
    session = capture.new_project("cut-off").start(commit("pushed.txt", "pushed"), "draft", branch=BRANCH)
    after_push(session, 1)
    edits = "$ echo changed >> README.md && echo untracked > untracked.txt"
    session.send(f"{commit('unpushed.txt', 'unpushed')}\n{edits}\n{PAUSE}")
    session.wait_until_paused()
    capture.save_object("session-working", session)
    session.patch(state="Killed")
    session.wait_for(session="terminated/manually_killed", workspace="kept")
    capture.save_volume("cut-off", session)
    capture.save_object("session-ended-killed", session)
    capture.save_object("claim-kept", session.claim)
    capture.save_journal("cut-off", session)


def _merged(capture: Capture) -> None:
    app = capture.new_project("merged")
    session = app.start(f"{commit('first.txt')}\n{commit('second.txt')}", "landed", branch=BRANCH)
    head = after_push(session, 1)["work"]["head"]
    app.repository.merge(session.pull_number, "squash")
    session.wait(lambda found: found["status"]["work"]["mergedHead"] == head, "the runner to see the merge")
    app.patch(timing={"hibernateAfter": "1s"})
    session.wait_for(session="idle/merged_waiting_decision", runtime="exited/hibernated")
    capture.save_volume("merged", session)
    capture.save_object("session-merged", session)
    capture.save_journal("merged", session)


def _blocked(capture: Capture) -> None:
    app = capture.new_project("blocked", limits={"workingTime": "3s"})
    session = app.start(f"{PAUSE}\n{commit()}", "slow")
    session.wait_for(session="stuck/limit_reached", activity="blocked")
    capture.save_object("session-blocked", session)
    capture.save_journal("blocked", session)


def main(release: str) -> None:
    folder = FORMATS / release
    if folder.exists():
        raise DevError(f"{folder} exists, and what a release stored never changes. Name a new release.")
    kubectl = Kubectl(f"shop-{secrets.token_hex(4)}")
    with TemporaryDirectory() as draft, step("Running the sessions"):
        capture = Capture(kubectl, Path(draft))
        try:
            with ThreadPoolExecutor() as pool:
                scenarios = (_done_and_needs_input, _pushed, _cut_off, _merged, _blocked)
                for result in [pool.submit(scenario, capture) for scenario in scenarios]:
                    result.result()
        finally:
            kubectl("delete", "namespace", kubectl.namespace, "--wait=false")
        folder.mkdir()  # Created last, so that a failed run leaves no partial folder.
        for path in Path(draft).iterdir():
            shutil.move(path, folder)
    say(f"Saved in {folder.relative_to(ROOT)}.")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except DevError as error:
        sys.exit(f"error: {error}")
