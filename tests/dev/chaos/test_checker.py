"""The checker notices a violation of each rule, and a plan depends only on its seed."""

import pytest

from agentsession.domain.names import ROLE_LABEL, SESSION_LABEL
from agentsession.domain.protocol.launch import Remote, RunnerConfig
from agentsession.domain.resources.agent import Agent
from agentsession.runner.state.journal import StoredTurn
from dev.chaos.checker import Checker, Rule
from dev.chaos.plan import FULL, Fault, Scenario, SessionPlan, generate_plan, marker
from dev.simulation.forge import Forge, Pull
from dev.simulation.kubelet import POD_TEMPLATE
from dev.simulation.runners import Prompt, Runners

NAME = "task"
CONFIG = RunnerConfig(
    session=f"chaos/{NAME}",
    token_hash="hash",
    remote=Remote(url="http://forge/app", branch="agent/task"),
    agent=Agent(),
    working_seconds_limit=60,
    cost_usd_limit=1,
)
DELETED = {"deletionTimestamp": "2030-01-01T00:00:00Z"}


def pod(uid="pod", **metadata):
    labels = {SESSION_LABEL: NAME, ROLE_LABEL: "agent"}
    return {"metadata": {"uid": uid, "labels": labels, **metadata}, "spec": POD_TEMPLATE["spec"]}


class Run:
    """A session that got its task and two messages, and whose escalation reached a person."""

    def __init__(self):
        self.forge, self.pods, self.notifications = Forge(), {"pod": pod()}, [f"chaos/{NAME}: Checks fail"]
        self.runners = Runners(self.forge, turn_seconds=60)
        self.checker = Checker(
            {NAME: SessionPlan(NAME, Scenario.FAILING, ())}, self.runners, self.forge, self.pods, 1
        )
        self.runners.start("pod", "claim", CONFIG)
        self.volume = self.runners.volumes["claim"]
        self.volume.prompts += [Prompt(marker(NAME, number), True, 0) for number in range(3)]
        self.forge.push("agent/task", 1)
        self.forge.pulls.append(Pull(1, "agent/task"))
        self.checker.saw_pod(pod(), gone=False)

    def broken(self):
        return {violation.rule for violation in self.checker.final_violations({NAME: 2}, self.notifications)}

    def report(self, **status):
        self.checker.saw_session({"metadata": {"name": NAME}, "status": status}, gone=False)

    def delete_claim(self, **state):
        vars(self.volume).update(state)
        self.checker.saw_claim({"metadata": {"uid": "claim", **DELETED}}, gone=False)

    def stop_pod_mid_turn(self):
        self.volume.journal = self.volume.journal.replace(turn=StoredTurn(number=1))
        self.checker.saw_pod(pod(**DELETED), gone=False)

    def add_pod(self):
        self.pods["other"] = pod("other")
        self.checker.saw_pod(pod("other"), gone=False)


VIOLATIONS = {
    "a claim is deleted with a file": (
        Rule.WORK,
        lambda r: r.delete_claim(agents=0, has_untracked_file=True),
    ),
    "a claim is deleted with a commit": (Rule.WORK, lambda r: r.delete_claim(agents=0, commits=1)),
    "a claim is deleted under its agent": (Rule.WORK, lambda r: r.delete_claim()),
    "a session is ended": (Rule.DEATH, lambda r: r.report(session={"state": "terminated", "reason": "x"})),
    "a crash is counted": (Rule.DEATH, lambda r: r.report(runtime={"crashes": 1})),
    "a live pod is gone": (Rule.DEATH, lambda r: r.report(runtime={"reason": "pod_gone", "podUid": "pod"})),
    "a pod is stopped mid-turn": (Rule.DEATH, Run.stop_pod_mid_turn),
    "a second agent starts": (Rule.SECOND_AGENT, lambda r: r.runners.start("twin", "claim", CONFIG)),
    "an inspection joins the agent": (Rule.SECOND_AGENT, lambda r: r.runners.inspect("claim")),
    "a message is lost": (Rule.MESSAGES, lambda r: r.volume.prompts.pop()),
    "a message is repeated": (Rule.MESSAGES, lambda r: r.volume.prompts.append(r.volume.prompts[-1])),
    "messages change places": (Rule.MESSAGES, lambda r: r.volume.prompts.reverse()),
    "the task is repeated": (Rule.MESSAGES, lambda r: r.volume.prompts.append(r.volume.prompts[0])),
    "a notification is lost": (Rule.MESSAGES, lambda r: r.notifications.clear()),
    "a third attempt is made": (Rule.BUDGETS, lambda r: r.volume.prompts.extend([Prompt("", False, 0)] * 3)),
    "one pod too many runs": (Rule.BUDGETS, Run.add_pod),
    "a pull request is missing": (Rule.CONVERGED, lambda r: r.forge.pulls.clear()),
    "a pull request is doubled": (Rule.CONVERGED, lambda r: r.forge.pulls.append(Pull(2, "agent/task"))),
}


@pytest.mark.parametrize("case", VIOLATIONS)
def test_each_violation_breaks_its_own_rule_and_no_other(case):
    rule, violate = VIOLATIONS[case]
    run = Run()
    assert run.broken() == set()
    violate(run)
    assert run.broken() == {rule}


def test_deleting_a_saved_claim_or_a_pod_that_a_fault_chose_breaks_no_rule():
    run = Run()
    run.checker.deleted_pods.add("pod")
    run.stop_pod_mid_turn()
    run.delete_claim(agents=0)
    assert run.broken() == set()


def test_the_full_plan_depends_only_on_its_seed_and_has_every_fault():
    plan = generate_plan(7, FULL)
    assert plan == generate_plan(7, FULL) != generate_plan(8, FULL)
    assert (len(plan.session_plans), set(plan.faults)) == (200, set(Fault))
    assert plan.faults.count(Fault.KILL_LEADER) + plan.faults.count(Fault.LOSE_LEADER) >= 20
