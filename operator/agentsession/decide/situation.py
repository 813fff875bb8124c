"""The value that passes from decider to decider: the inputs, and the decision so far."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self

from agentsession.domain.effects import Effect, Event
from agentsession.domain.facts import Cause, Facts, Link, Pod, Policy, Role
from agentsession.domain.protocol.conversation import MAX_NOTE, Work
from agentsession.domain.protocol.link import Report
from agentsession.domain.resources.project import ForgeType, ProjectSpec, Timing
from agentsession.domain.resources.session import AgentSession, DesiredState, SessionSpec
from agentsession.domain.resources.status import SessionAxis, SessionStatus
from agentsession.domain.states import STICKY, ActivityState, RuntimeReason, RuntimeState, SessionState
from agentsession.domain.text import clip

_NO_WORK = Work()
_DEFAULT_TIMING = Timing()


@dataclass(frozen=True, slots=True)
class Situation:
    session: AgentSession
    policy: Policy | None
    facts: Facts
    now: datetime
    status: SessionStatus
    effects: tuple[Effect, ...] = ()
    events: tuple[Event, ...] = ()
    refresh: bool = False
    look_again_at: datetime | None = None

    @property
    def spec(self) -> SessionSpec:
        return self.session.spec

    @property
    def known_policy(self) -> Policy:
        """For the deciders that run only once the project is known to exist."""
        assert self.policy is not None
        return self.policy

    @property
    def project(self) -> ProjectSpec:
        return self.known_policy.spec

    @property
    def timing(self) -> Timing:
        return self.policy.spec.timing if self.policy else _DEFAULT_TIMING

    @property
    def has_forge(self) -> bool:
        return self.policy is not None and self.policy.spec.forge_type != ForgeType.NONE

    @property
    def base_branch(self) -> str | None:
        return (
            self.status.pr.base
            or self.spec.base_branch
            or self.project.repository.base_branch
            or self.known_policy.default_branch
        )

    @property
    def axis(self) -> SessionAxis:
        """The session axis, which the first decider always sets."""
        assert self.status.session is not None
        return self.status.session

    @property
    def work(self) -> Work:
        return self.status.work or _NO_WORK

    @property
    def turn_ended_at(self) -> datetime | None:
        """Or when the agent stopped, while the turn waits for background work."""
        turn = self.status.turn
        return turn.ended_at or turn.stopped_at if turn else None

    @property
    def progress_at(self) -> datetime | None:
        return self.link.progress_at if self.link else None

    @property
    def activity(self) -> ActivityState | None:
        return self.status.activity.state if self.status.activity else None

    @property
    def sticky(self) -> bool:
        return self.activity in STICKY

    @property
    def held(self) -> bool:
        return self.spec.state == DesiredState.HELD

    @property
    def own_pod(self) -> Pod | None:
        pod = self.facts.pod
        return pod if pod and pod.role == Role.AGENT and pod.serves == self.session.metadata.uid else None

    @property
    def link(self) -> Link | None:
        """Only the current pod is listened to."""
        pod, link = self.own_pod, self.facts.link
        if pod and pod.stopping and self.status.runtime.reason == RuntimeReason.STARTING:
            return None
        return link if pod and link and link.pod_uid == pod.uid else None

    @property
    def report(self) -> Report | None:
        """What a runner whose agent has started says right now."""
        link = self.link
        return link.report if link and link.report and not link.error and not link.report.starting else None

    def with_status(self, **changes: object) -> Self:
        return replace(self, status=self.status.replace(**changes))

    def enter(self, state: SessionState, cause: Cause) -> Self:
        stored = self.session.status.session
        since = stored.since if stored and stored.state == state else self.now
        message = cause.message and clip(cause.message, MAX_NOTE)
        return self.with_status(
            session=SessionAxis(state=state, reason=cause.reason, since=since, message=message)
        )

    def with_runtime(self, state: RuntimeState, reason: RuntimeReason, **changes: object) -> Self:
        stored = self.session.status.runtime
        since = stored.since if stored.reason == reason else self.now
        return self.with_status(
            runtime=self.status.runtime.replace(state=state, reason=reason, since=since, **changes)
        )

    def add_effect(self, *effects: Effect) -> Self:
        return replace(self, effects=(*self.effects, *effects))

    def add_event(self, *events: Event) -> Self:
        return replace(self, events=(*self.events, *events))

    def refreshing(self) -> Self:
        return replace(self, refresh=True)

    def passed(self, start: datetime | None, duration: timedelta) -> bool:
        return start is not None and self.now >= start + duration

    def look_again(self, start: datetime | None, duration: timedelta = timedelta(0)) -> Self:
        """Asks for another pass when that time has passed. A clock that is not running asks for none."""
        if start is None or self.passed(start, duration):
            return self
        return replace(self, look_again_at=min(start + duration, self.look_again_at or start + duration))
