"""Takes one session from `kubectl apply`, through a failed check and a review, to a merged pull request."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from dev import accounts, ci, project, services
from dev.demo_output import SessionWatcher, heading, show, show_manifest
from dev.gitea import Repository
from dev.kubectl import Kubectl, Manifest
from dev.process import DevError, say, wait_until
from dev.up import REAL_KEY

kubectl = Kubectl("demo")

# The scripted model's script for each turn. A real model gets none.
_CHANGE = """\
$ printf 'def discounted(cents, off):\\n    return cents * (100 - off) // 100\\n' > {module}
$ sed -i 's/sum(prices)/sum(prices[1:], prices[0])/' prices.py
$ git add . && git commit -m 'Add a discount function'
say: I added discounted(), and tidied total() on the way.
"""
_FIX = """\
$ git checkout origin/main prices.py && python -m unittest
$ git commit -m 'Keep an empty basket free'
say: My change to total() broke the empty basket. I took it back.
"""
_REVISION = """\
$ sed -i 's/(100 - off)/max(100 - off, 0)/' {module}
$ git commit -am 'Never discount below zero'
say: Done: a discount above 100% now gives a price of zero.
"""


def main() -> None:
    repository = Repository(accounts.load().reviewer, accounts.ORGANISATION, "app")
    demo = Demo(repository, secrets.token_hex(2))
    demo.apply_session()
    demo.test_until_green()
    demo.let_it_hibernate()
    demo.ask_for_a_change()
    demo.test_until_green()
    demo.merge()
    say(f"\nThe pull request is at {services.GITEA_URL}/{repository}/pulls/{demo.number}")
    say("Sign in as reviewer, with GITEA_PASSWORD from .dev/env. `make down` removes the cluster.")


class Demo:
    def __init__(self, repository: Repository, run_id: str) -> None:
        """Each run adds a module of its own, so the demo can be repeated."""
        self.repository = repository
        self.name, self.module = f"add-discount-{run_id}", f"discount_{run_id}.py"
        self.session = SessionWatcher(kubectl, self.name)
        self.status: Manifest = {}

    @property
    def number(self) -> int:
        return int(self.status["pr"]["number"])

    def apply_session(self) -> None:
        task = f"Add a discount function\n\nWrite discounted(cents, off) in {self.module}, and commit.\n"
        manifest = project.session(self.name, {"project": "demo", "prompt": task + self._script(_CHANGE)})
        heading("You apply a session", "kubectl apply -f -")
        show_manifest(manifest)
        if self._script(_CHANGE):
            say("\n   The agent is the real Claude Code, but its model is scripted: it runs the `$` lines of")
            say("   each message. So the task, the failed check and the review each include some.")
        kubectl.apply(manifest)
        heading("The operator starts the agent in a pod, and opens a pull request when it has pushed")
        self._await_turn("the pull request")

    def test_until_green(self) -> None:
        while True:
            commit = self.status["pr"]["headSha"]
            heading(f"A CI job checks out {commit[:10]} and runs the repository's tests")
            passed, output = ci.check(kubectl, self.repository, commit, self._script(_FIX))
            show(output)
            if passed:
                return
            heading("The failure goes back to the agent, in the same conversation")
            self._await_turn("the agent's fix")

    def let_it_hibernate(self) -> None:
        pod = self.status["runtime"]["podName"]
        heading("The conversation so far", f"kubectl agent logs {self.name}")
        show(kubectl("logs", pod, "--container=agent"))
        heading("Nobody reviews at once, so the session hibernates (here after 2s, by default after 10m)")
        with self._hibernating_soon():
            self.session.until("hibernation", lambda status: status["runtime"]["reason"] == "hibernated")
        kubectl("wait", "--for=delete", f"pod/{pod}", "--timeout=2m")
        show("The pod is gone. The volume keeps the clone and the conversation.")

    def ask_for_a_change(self) -> None:
        remark = "A discount above 100% must not give a negative price."
        heading(f"The reviewer asks for a change in {self.module}: {remark}")
        lines = {(self.module, 2): f"{remark}\n{self._script(_REVISION)}"}
        self.repository.review(self.number, "REQUEST_CHANGES", "One thing.", lines)
        self._await_turn("the agent's revision")
        heading("The agent woke and made the change. Its answer is on the pull request")
        answers = wait_until(lambda: self.repository.comments(self.number), "the agent's answer")
        show(answers[-1]["body"].partition("-->")[2].strip())

    def merge(self) -> None:
        heading(f"The reviewer approves and merges #{self.number}")
        self.repository.review(self.number, "APPROVED")
        self.session.until("the approval", lambda status: status["pr"]["reason"] == "merge_ready")
        self.repository.merge(self.number)
        if (merged := self.repository.read(self.module)) is None:
            raise DevError(f"#{self.number} is merged, but main has no {self.module}.")
        show(f"{self.module} is on main:\n\n{merged}")
        heading("A pipeline would wait for this", f"kubectl wait --for=condition=Complete ags/{self.name}")
        show(kubectl("wait", "--for=condition=Complete", f"ags/{self.name}", "--timeout=2m"))

    def _await_turn(self, what: str) -> None:
        before = self.status.get("pr", {}).get("headSha")

        def pushed(status: Manifest) -> bool:
            at_rest = status["session"]["state"] == "idle"
            return bool(at_rest and before != status["pr"]["headSha"] == status["work"]["head"])

        self.status = self.session.until(what, pushed)

    def _script(self, lines: str) -> str:
        return "" if os.environ.get(REAL_KEY) else lines.format(module=self.module)

    @contextmanager
    def _hibernating_soon(self) -> Iterator[None]:
        """Shortens the project's `hibernateAfter` for the block.

        It applies the project as `make up` does, so `make up` undoes the change if the demo is killed.
        """
        usual = project.project("demo", self.repository)
        kubectl.apply(usual | {"spec": usual["spec"] | {"timing": {"hibernateAfter": "2s"}}})
        try:
            yield
        finally:
            kubectl.apply(usual)
