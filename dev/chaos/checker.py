"""Checks the rules of a chaos run against what happened to volumes, pods and the forge.

A session's status can show that a rule was broken, but is never taken as proof that one held.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from agentsession.domain.base import Json
from agentsession.domain.names import SESSION_LABEL
from dev.chaos.plan import Scenario, SessionPlan, marker
from dev.simulation.environment import status_field
from dev.simulation.forge import Forge
from dev.simulation.kubelet import is_agent, is_simulated, is_stopping
from dev.simulation.runners import Runners

ATTEMPTS = 2
_DEAD = ("crashed", "out_of_memory", "disrupted", "pod_gone")
_STOPPED_BY_USERS = (Scenario.KILLED, Scenario.DELETED)


class Rule(StrEnum):
    WORK = "no work lost"
    DEATH = "no false death"
    SECOND_AGENT = "no second agent on a workspace"
    MESSAGES = "no message lost or delivered twice"
    BUDGETS = "no budget exceeded"
    CONVERGED = "all converged"


class Violation(NamedTuple):
    rule: Rule
    detail: str


@dataclass
class Checker:
    session_plans: Mapping[str, SessionPlan]
    runners: Runners
    forge: Forge
    pods: Mapping[str, Json]
    running_limit: int
    deleted_pods: set[str] = field(default_factory=set)
    """The UIDs of the pods that a fault deleted."""
    violations: set[Violation] = field(default_factory=set)
    max_running: int = 0

    def saw_session(self, session: Json, gone: bool) -> None:
        name, state, runtime = (
            session["metadata"]["name"],
            status_field(session, "session"),
            status_field(session, "runtime"),
        )
        if state.get("state") == "terminated" and self.session_plans[name].scenario != Scenario.KILLED:
            self._record(Rule.DEATH, f"{name} was terminated: {state['reason']}")
        if runtime.get("crashes") and self.session_plans[name].scenario != Scenario.REAL:
            self._record(Rule.DEATH, f"{name} is reported to have crashed")
        if runtime.get("reason") in _DEAD and runtime.get("podUid") in self.runners.running:
            self._record(Rule.DEATH, f"{name} was declared {runtime['reason']} while its agent ran")

    def saw_pod(self, pod: Json, gone: bool) -> None:
        name, uid = pod["metadata"]["labels"][SESSION_LABEL], pod["metadata"]["uid"]
        runner = self.runners.running.get(uid)
        is_intended = uid in self.deleted_pods or self.session_plans[name].scenario in _STOPPED_BY_USERS
        if (gone or is_stopping(pod)) and runner and runner.volume.journal.open_turn and not is_intended:
            self._record(Rule.DEATH, f"the operator stopped the pod of {name} in the middle of a turn")
        running = sum(
            is_simulated(each) and is_agent(each) and not is_stopping(each) for each in self.pods.values()
        )
        self.max_running = max(self.max_running, running)

    def saw_claim(self, claim: Json, gone: bool) -> None:
        volume = self.runners.volumes.get(claim["metadata"]["uid"])
        if volume and (gone or is_stopping(claim)) and (volume.unsaved or volume.agents):
            found = " and ".join(volume.unsaved) or "an agent at work"
            self._record(Rule.WORK, f"the claim of {volume.session} was deleted with {found}")

    def final_violations(self, sent: Mapping[str, int], notifications: Sequence[str]) -> set[Violation]:
        """Runs the last checks, and returns all violations.

        `sent` is the number of messages to each session.
        """
        if self.max_running > self.running_limit:
            self._record(
                Rule.BUDGETS, f"{self.max_running} pods ran at once, under a limit of {self.running_limit}"
            )
        for name, session_plan in self.session_plans.items():
            if session_plan.scenario != Scenario.REAL:
                self._check_volumes(name, sent[name])
            if session_plan.scenario == Scenario.FAILING and not any(
                f"/{name}: " in title for title in notifications
            ):
                self._record(Rule.MESSAGES, f"nobody was told that the checks of {name} fail")
        pulls = Counter(pull.branch for pull in self.forge.pulls)
        for branch in (branch for branch in self.forge.commits if pulls[branch] != 1):
            self._record(Rule.CONVERGED, f"{branch} has {pulls[branch]} pull requests")
        return self.violations

    def _check_volumes(self, name: str, sent: int) -> None:
        volumes = [volume for volume in self.runners.volumes.values() if volume.session == name]
        prompts = [prompt for volume in volumes for prompt in volume.prompts]
        text, wanted = "".join(prompt.text for prompt in prompts), [marker(name, n + 1) for n in range(sent)]
        received = [each for each in re.findall(r"=\S+?=", text) if each != marker(name, 0)]
        if received != wanted:
            self._record(Rule.MESSAGES, f"{name} was sent {wanted} and got {received}")
        # A new volume has a new conversation, which needs the task too.
        if not 1 <= (tasks := text.count(marker(name, 0))) <= len(volumes):
            self._record(Rule.MESSAGES, f"{name} got its task {tasks} times on {len(volumes)} volumes")
        if (automatic := sum(not prompt.by_person for prompt in prompts)) > ATTEMPTS:
            self._record(Rule.BUDGETS, f"{name} had {automatic} attempts, under a limit of {ATTEMPTS}")
        if any(volume.max_mounts > 1 for volume in volumes):
            self._record(Rule.SECOND_AGENT, f"two pods used the volume of {name} at once")

    def _record(self, rule: Rule, detail: str) -> None:
        self.violations.add(Violation(rule, detail))
