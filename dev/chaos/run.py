"""Does one chaos run: starts two replicas and the users, injects the faults, and checks the rules."""

import asyncio
import sys
from contextlib import suppress
from pathlib import Path

import aiohttp

from agentsession.adapters.kubernetes.claims import CLAIMS
from dev import process
from dev.chaos.api_proxy import ApiProxy
from dev.chaos.api_server import ApiServer
from dev.chaos.checker import ATTEMPTS, Checker, Rule, Violation
from dev.chaos.faults import FaultInjector
from dev.chaos.plan import FULL, Plan, Scenario, generate_plan
from dev.chaos.users import PROJECT, User
from dev.kubectl import Kubectl
from dev.process import DevError, say
from dev.simulation.api import Address, until
from dev.simulation.environment import SESSIONS, WITH_FORGE, Simulation, simulate, status_field
from dev.simulation.serving import serving

_SHORT_TIMINGS = {
    "timing": {"probeEvery": "1s", "pollEvery": "2s", "hibernateAfter": "2s", "checksGrace": "1s"},
    "workspace": {"retainFor": "2s"},
    "notify": {"secretName": PROJECT},
    "reactions": {name: {"attempts": ATTEMPTS} for name in ("ci-failed", "agent-idle")},
}


async def run(plan: Plan, kubectl: Kubectl, api_server: ApiServer) -> set[Violation]:
    """Runs the plan in kubectl's namespace. The cluster's own operator must be scaled to zero."""
    namespace, address = kubectl.namespace, Address.of(kubectl.kubeconfig)
    async with simulate(kubectl, turn_seconds=1) as simulation:
        simulation.forge.check_state = lambda branch: (
            "failure" if branch.startswith(f"agent/{Scenario.FAILING}-") else "success"
        )
        proxy = ApiProxy(address, await simulation.stack.enter_async_context(aiohttp.ClientSession()))
        proxied = Address(
            await simulation.stack.enter_async_context(serving(proxy.application())), address.authority
        )
        settings = simulation.settings([namespace], proxied)
        replicas = tuple(simulation.replica(name, settings) for name in ("chaos-a", "chaos-b"))
        await simulation.send_webhooks(namespace, PROJECT, *replicas)
        await simulation.add_project(
            namespace, PROJECT, WITH_FORGE, _SHORT_TIMINGS, {"limits": {"running": plan.size.running}}
        )

        pods = await simulation.run_pods(namespace)
        sessions, claims = await simulation.stack.enter_async_context(
            simulation.informers(namespace, SESSIONS, CLAIMS)
        )
        session_plans = {session_plan.name: session_plan for session_plan in plan.session_plans}
        checker = Checker(
            session_plans, simulation.runners, simulation.forge, pods.objects, plan.size.running
        )
        pods.listeners.append(checker.saw_pod)
        sessions.listeners.append(checker.saw_session)
        claims.listeners.append(checker.saw_claim)

        injector = FaultInjector(plan, simulation, replicas, proxy, api_server, pods, checker.deleted_pods)
        users = [
            User(session_plan, simulation, namespace, sessions, claims, lambda: injector.progress)
            for session_plan in plan.session_plans
        ]
        for work in (injector.supervise(), *(user.act() for user in users)):
            # Cancelled before the replicas stop.
            simulation.stack.callback(simulation.tasks.create_task(work).cancel)
        await injector.inject_all()
        with suppress(DevError):
            await until(lambda: all(user.has_converged() for user in users), "convergence", plan.size.timeout)
        _summarize(simulation, injector, checker, users)
        sent = {user.session_plan.name: len(user.messages) for user in users}
        unconverged = {_not_converged(user) for user in users if not user.has_converged()}
        return unconverged | checker.final_violations(sent, simulation.receiver.titles)


def print_verdict(violations: set[Violation], sessions: str, rules: tuple[Rule, ...] = tuple(Rule)) -> bool:
    for rule in rules:
        found = sorted(violation.detail for violation in violations if violation.rule == rule)
        say("\n    ".join([f"{'BROKEN' if found else 'held':7}{rule} ({sessions})", *found]))
    return not violations


def _not_converged(user: User) -> Violation:
    axes = {
        name: status_field(user.session, name)
        for name in ("session", "runtime", "pr", "workspace", "reactions")
    }
    return Violation(Rule.CONVERGED, f"{user.session_plan.name} did not converge: {axes}")


def _summarize(simulation: Simulation, injector: FaultInjector, checker: Checker, users: list[User]) -> None:
    """Prints how much happened, so that a run with little activity is not mistaken for a hard test."""
    figures = {
        "sessions": len(users),
        "messages": sum(len(user.messages) for user in users),
        "turns": sum(len(volume.prompts) for volume in simulation.runners.volumes.values()),
        "pods at most": checker.max_running,
        "pods deleted": len(injector.deleted_pods),
        "watches answered with 410": injector.proxy.expiries,
        "forge requests failed": simulation.forge.failed_requests,
        "notifications failed": simulation.receiver.failed_requests,
        "notifications": len(simulation.receiver.titles),
        "tracebacks logged": sum(replica.log.read_text().count("Traceback") for replica in injector.replicas),
    }
    for counts in (injector.done, figures):
        say(", ".join(f"{what}: {count}" for what, count in counts.items()))


if __name__ == "__main__":  # Inside the native node.
    kubeconfig, namespace, seed = sys.argv[1:]
    outcome = run(
        generate_plan(int(seed), FULL), Kubectl(namespace, Path(kubeconfig)), ApiServer(process.run)
    )
    sys.exit(not print_verdict(asyncio.run(outcome), "all sessions"))
