"""Simulates each session's user, and defines the state that the session must end up in."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from typing import assert_never

from agentsession.adapters.kubernetes.api import path_of
from agentsession.domain.base import Json
from agentsession.domain.names import RETENTION, SESSION_LABEL
from dev.chaos import real_sessions
from dev.chaos.plan import MESSAGES, Scenario, SessionPlan, marker
from dev.simulation.api import Informer, until
from dev.simulation.environment import SESSIONS, Simulation, has_condition, status_field

PROJECT = "simulated"
_TASKS = {Scenario.KILLED: "dirty", Scenario.DELETED: "commit hang"}


@dataclass
class User:
    session_plan: SessionPlan
    simulation: Simulation
    namespace: str
    sessions: Informer
    claims: Informer
    progress: Callable[[], float]
    messages: list[Json] = field(default_factory=list)
    has_acted: bool = False

    @property
    def session(self) -> Json | None:
        return self.sessions.objects.get(self.session_plan.name)

    async def act(self) -> None:
        await self._wait_for_action(0)
        await self._create()
        match self.session_plan.scenario:
            case Scenario.MERGED | Scenario.REAL:
                await self._converse()
            case Scenario.RESTORED:
                await self._wait(lambda: self._is("done"))
                await self._wait_for_action(1)
                await self._send(restores=1)
            case Scenario.KILLED:
                await self._wait_for_unsaved_work()
                await self.simulation.client.call_with_retry(
                    "PATCH", self._path, {"spec": {"state": "Killed"}}
                )
            case Scenario.DELETED:
                await self._wait_for_unsaved_work()
                await self.simulation.client.call_with_retry(
                    "DELETE", self._path, {"propagationPolicy": "Foreground"}
                )
            case Scenario.FAILING:
                pass
            case _ as unreachable:
                assert_never(unreachable)
        self.has_acted = True

    def has_converged(self) -> bool:
        session, name = self.session, self.session_plan.name
        if not self.has_acted or (session or {}).get("status", {}).get("outbox"):
            return False
        claims = [c for c in self.claims.objects.values() if c["metadata"]["labels"][SESSION_LABEL] == name]
        is_kept = any('"kept"' in claim["metadata"]["annotations"].get(RETENTION, "") for claim in claims)
        is_hibernated = status_field(session, "runtime").get("reason") == "hibernated"
        is_escalated = status_field(session, "reactions").get("ci-failed", {}).get("escalated", False)
        return {
            Scenario.MERGED: has_condition(session, "Complete") and is_hibernated,
            Scenario.FAILING: is_escalated and is_hibernated,
            Scenario.RESTORED: self._is("done") and self._has_handled_all_messages() and not claims,
            Scenario.KILLED: self._is("terminated") and is_kept,
            Scenario.DELETED: session is None and is_kept,
            Scenario.REAL: self._is("idle")
            and self._has_handled_all_messages()
            and "number" in status_field(session, "pr"),
        }[self.session_plan.scenario]

    async def _create(self) -> None:
        name, scenario = self.session_plan.name, self.session_plan.scenario
        spec = {"project": PROJECT, "prompt": f"{_TASKS.get(scenario, 'commit')} {marker(name, 0)}"}
        if scenario == Scenario.RESTORED:
            spec["doneWhen"] = "TurnEnds"
        if scenario == Scenario.REAL:
            spec = {"project": real_sessions.PROJECT, "prompt": real_sessions.script(name, 0)}
        await self.simulation.add_session(self.namespace, name, spec)

    async def _converse(self) -> None:
        for number in range(1, MESSAGES + 1):
            await self._wait_for_action(number)
            await self._send()
        if self.session_plan.scenario == Scenario.MERGED:
            await self._wait(
                lambda: (
                    self._is("idle")
                    and self._has_handled_all_messages()
                    and "number" in status_field(self.session, "pr")
                )
            )
            self.simulation.forge.merge(
                self.simulation.forge.pulls[status_field(self.session, "pr")["number"] - 1]
            )

    async def _send(self, **spec: object) -> None:
        number, write = (
            len(self.messages) + 1,
            real_sessions.script if self.session_plan.scenario == Scenario.REAL else marker,
        )
        self.messages.append({"id": f"m{number}", "text": write(self.session_plan.name, number)})
        await self.simulation.client.call_with_retry(
            "PATCH", self._path, {"spec": {"messages": self.messages, **spec}}
        )

    async def _wait_for_unsaved_work(self) -> None:
        await self._wait_for_action(1)
        volumes = self.simulation.runners.volumes.values()
        await self._wait(
            lambda: any(each.session == self.session_plan.name and each.unsaved for each in volumes)
        )

    async def _wait_for_action(self, number: int) -> None:
        await self._wait(lambda: self.progress() >= self.session_plan.action_times[number])

    async def _wait(self, condition: Callable[[], bool]) -> None:
        """Waits without a timeout, because the whole run has one."""
        await until(condition, self.session_plan.name, timeout_seconds=inf, every=0.1)

    def _is(self, state: str) -> bool:
        return status_field(self.session, "session").get("state") == state

    def _has_handled_all_messages(self) -> bool:
        delivered = len(status_field(self.session, "delivered").get("messages", ())) == len(self.messages)
        return delivered and "endedAt" in status_field(self.session, "turn")

    @property
    def _path(self) -> str:
        return path_of(SESSIONS, self.namespace, self.session_plan.name)
