"""One run: two replicas, the users, the storm, and the referee's verdict once all has come to rest."""

import asyncio
import sys
from contextlib import suppress
from pathlib import Path

import aiohttp

from agentsession.adapters.kubernetes.claims import CLAIMS
from dev import process
from dev.chaos.api_server import ApiServer
from dev.chaos.plan import FULL, Plan, Story, draw
from dev.chaos.referee import ATTEMPTS, Breach, Referee, Rule
from dev.chaos.relay import Relay
from dev.chaos.storm import Storm
from dev.chaos.users import PROJECT, User
from dev.kubectl import Kubectl
from dev.process import DevError, say
from dev.simulation.api import Address, until
from dev.simulation.serving import serving
from dev.simulation.world import SESSIONS, WITH_FORGE, World, axis, simulate

_HASTY = {
    "timing": {"probeEvery": "1s", "pollEvery": "2s", "hibernateAfter": "2s", "checksGrace": "1s"},
    "workspace": {"retainFor": "2s"},
    "notify": {"secretName": PROJECT},
    "reactions": {name: {"attempts": ATTEMPTS} for name in ("ci-failed", "agent-idle")},
}


async def run(plan: Plan, kubectl: Kubectl, api_server: ApiServer) -> set[Breach]:
    """In kubectl's namespace, on a cluster whose own operator has stood down."""
    namespace, address = kubectl.namespace, Address.of(kubectl.kubeconfig)
    async with simulate(kubectl, turn_seconds=1) as world:
        world.forge.verdict = lambda branch: (
            "failure" if branch.startswith(f"agent/{Story.RED}-") else "success"
        )
        relay = Relay(address, await world.stack.enter_async_context(aiohttp.ClientSession()))
        relayed = Address(
            await world.stack.enter_async_context(serving(relay.application())), address.authority
        )
        settings = world.settings([namespace], relayed)
        replicas = tuple(world.replica(name, settings) for name in ("chaos-a", "chaos-b"))
        await world.send_webhooks(namespace, PROJECT, *replicas)
        await world.add_project(
            namespace, PROJECT, WITH_FORGE, _HASTY, {"limits": {"running": plan.size.running}}
        )

        pods = await world.run_pods(namespace)
        sessions, claims = await world.stack.enter_async_context(world.mirrors(namespace, SESSIONS, CLAIMS))
        parts = {part.name: part for part in plan.parts}
        referee = Referee(parts, world.runners, world.forge, pods.objects, plan.size.running)
        pods.listeners.append(referee.saw_pod)
        sessions.listeners.append(referee.saw_session)
        claims.listeners.append(referee.saw_claim)

        storm = Storm(plan, world, replicas, relay, api_server, pods, referee.deleted_pods)
        users = [
            User(part, world, namespace, sessions, claims, lambda: storm.progress) for part in plan.parts
        ]
        for work in (storm.supervise(), *(user.act() for user in users)):
            world.stack.callback(world.tasks.create_task(work).cancel)  # Before the replicas are stopped.
        await storm.rage()
        with suppress(DevError):
            await until(lambda: all(user.is_at_rest() for user in users), "rest", plan.size.patience)
        _summarize(world, storm, referee, users)
        sent = {user.part.name: len(user.messages) for user in users}
        restless = {_restless(user) for user in users if not user.is_at_rest()}
        return restless | referee.conclude(sent, world.receiver.titles)


def announce(breaches: set[Breach], sessions: str, rules: tuple[Rule, ...] = tuple(Rule)) -> bool:
    for rule in rules:
        found = sorted(breach.detail for breach in breaches if breach.rule == rule)
        say("\n    ".join([f"{'BROKEN' if found else 'held':7}{rule} ({sessions})", *found]))
    return not breaches


def _restless(user: User) -> Breach:
    axes = {name: axis(user.session, name) for name in ("session", "runtime", "pr", "workspace", "reactions")}
    return Breach(Rule.CONVERGED, f"{user.part.name} did not come to rest: {axes}")


def _summarize(world: World, storm: Storm, referee: Referee, users: list[User]) -> None:
    """So that a run in which little happened can't pass for a hard one."""
    figures = {
        "sessions": len(users),
        "messages": sum(len(user.messages) for user in users),
        "turns": sum(len(volume.prompts) for volume in world.runners.volumes.values()),
        "pods at most": referee.most_running,
        "pods deleted": len(storm.deleted_pods),
        "watches answered with 410": storm.relay.expiries,
        "forge requests failed": world.forge.failed_requests,
        "notifications failed": world.receiver.failed_requests,
        "notifications": len(world.receiver.titles),
        "tracebacks logged": sum(replica.log.read_text().count("Traceback") for replica in storm.replicas),
    }
    for counts in (storm.done, figures):
        say(", ".join(f"{what}: {count}" for what, count in counts.items()))


if __name__ == "__main__":  # Inside the native node.
    kubeconfig, namespace, seed = sys.argv[1:]
    verdict = run(draw(int(seed), FULL), Kubectl(namespace, Path(kubeconfig)), ApiServer(process.run))
    sys.exit(not announce(asyncio.run(verdict), "all sessions"))
