"""What people do to each session, and the state in which it must come to rest."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from typing import assert_never

from agentsession.adapters.kubernetes.api import path_of
from agentsession.domain.base import Json
from agentsession.domain.names import RETENTION, SESSION_LABEL
from dev.chaos import real
from dev.chaos.plan import MESSAGES, Part, Story, marker
from dev.simulation.api import Mirror, until
from dev.simulation.world import SESSIONS, World, axis, holds

PROJECT = "simulated"
_TASKS = {Story.KILLED: "scribble", Story.DELETED: "commit hang"}


@dataclass
class User:
    part: Part
    world: World
    namespace: str
    sessions: Mirror
    claims: Mirror
    progress: Callable[[], float]
    messages: list[Json] = field(default_factory=list)
    has_acted: bool = False

    @property
    def session(self) -> Json | None:
        return self.sessions.objects.get(self.part.name)

    async def act(self) -> None:
        await self._cue(0)
        await self._create()
        match self.part.story:
            case Story.MERGED | Story.REAL:
                await self._converse()
            case Story.RESTORED:
                await self._wait(lambda: self._is("done"))
                await self._cue(1)
                await self._send(restores=1)
            case Story.KILLED:
                await self._wait_for_unsaved_work()
                await self.world.client.insist("PATCH", self._path, {"spec": {"state": "Killed"}})
            case Story.DELETED:
                await self._wait_for_unsaved_work()
                await self.world.client.insist("DELETE", self._path, {"propagationPolicy": "Foreground"})
            case Story.RED:
                pass
            case _ as unreachable:
                assert_never(unreachable)
        self.has_acted = True

    def is_at_rest(self) -> bool:
        session, name = self.session, self.part.name
        if not self.has_acted or (session or {}).get("status", {}).get("outbox"):
            return False
        claims = [c for c in self.claims.objects.values() if c["metadata"]["labels"][SESSION_LABEL] == name]
        is_kept = any('"kept"' in claim["metadata"]["annotations"].get(RETENTION, "") for claim in claims)
        is_asleep = axis(session, "runtime").get("reason") == "hibernated"
        is_escalated = axis(session, "reactions").get("ci-failed", {}).get("escalated", False)
        return {
            Story.MERGED: holds(session, "Complete") and is_asleep,
            Story.RED: is_escalated and is_asleep,
            Story.RESTORED: self._is("done") and self._has_heard_all() and not claims,
            Story.KILLED: self._is("terminated") and is_kept,
            Story.DELETED: session is None and is_kept,
            Story.REAL: self._is("idle") and self._has_heard_all() and "number" in axis(session, "pr"),
        }[self.part.story]

    async def _create(self) -> None:
        name, story = self.part.name, self.part.story
        spec = {"project": PROJECT, "prompt": f"{_TASKS.get(story, 'commit')} {marker(name, 0)}"}
        if story == Story.RESTORED:
            spec["doneWhen"] = "TurnEnds"
        if story == Story.REAL:
            spec = {"project": real.PROJECT, "prompt": real.script(name, 0)}
        await self.world.add_session(self.namespace, name, spec)

    async def _converse(self) -> None:
        for number in range(1, MESSAGES + 1):
            await self._cue(number)
            await self._send()
        if self.part.story == Story.MERGED:
            await self._wait(
                lambda: self._is("idle") and self._has_heard_all() and "number" in axis(self.session, "pr")
            )
            self.world.forge.merge(self.world.forge.pulls[axis(self.session, "pr")["number"] - 1])

    async def _send(self, **spec: object) -> None:
        number, write = len(self.messages) + 1, real.script if self.part.story == Story.REAL else marker
        self.messages.append({"id": f"m{number}", "text": write(self.part.name, number)})
        await self.world.client.insist("PATCH", self._path, {"spec": {"messages": self.messages, **spec}})

    async def _wait_for_unsaved_work(self) -> None:
        await self._cue(1)
        volumes = self.world.runners.volumes.values()
        await self._wait(lambda: any(each.session == self.part.name and each.unsaved for each in volumes))

    async def _cue(self, number: int) -> None:
        await self._wait(lambda: self.progress() >= self.part.cues[number])

    async def _wait(self, condition: Callable[[], bool]) -> None:
        """The run as a whole has a limit."""
        await until(condition, self.part.name, patience=inf, every=0.1)

    def _is(self, state: str) -> bool:
        return axis(self.session, "session").get("state") == state

    def _has_heard_all(self) -> bool:
        heard = len(axis(self.session, "delivered").get("messages", ())) == len(self.messages)
        return heard and "endedAt" in axis(self.session, "turn")

    @property
    def _path(self) -> str:
        return path_of(SESSIONS, self.namespace, self.part.name)
