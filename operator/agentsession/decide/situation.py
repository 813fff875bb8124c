"""The value that passes from decider to decider: the inputs, and the decision so far."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Self

from agentsession.decide.findings import Findings
from agentsession.domain.effects import Effect, Event
from agentsession.domain.facts import Facts, Link, Pod, Policy, Role
from agentsession.domain.protocol.conversation import Work
from agentsession.domain.protocol.link import Report
from agentsession.domain.resources.project import ForgeType, ProjectSpec, Timing
from agentsession.domain.resources.session import AgentSession, DesiredState, SessionSpec
from agentsession.domain.resources.status import SessionAxis, SessionStatus
from agentsession.domain.states import STICKY, ActivityState, RuntimeReason, RuntimeState

_NO_WORK = Work()
_NO_FINDINGS = Findings()
_DEFAULT_TIMING = Timing()


class Situation(NamedTuple):  # A decision copies it many times, and a dataclass is slower to copy.
    """Each decider takes a Situation, named `s`, and returns a changed copy."""

    session: AgentSession
    """The session as it is stored. `session.status` is the status before this decision."""
    policy: Policy | None
    """None if the session's project does not exist."""
    facts: Facts
    now: datetime
    status: SessionStatus
    """The next status, as far as it has been decided."""
    findings: Findings = _NO_FINDINGS
    effects: tuple[Effect, ...] = ()
    events: tuple[Event, ...] = ()
    refresh: bool = False
    requeue_at: datetime | None = None

    @property
    def spec(self) -> SessionSpec:
        return self.session.spec

    @property
    def known_policy(self) -> Policy:
        """The policy, for deciders that run only if the project exists."""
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
    def session_axis(self) -> SessionAxis:
        """`status.session`: the session's state and reason, as `set_session_state` last set them."""
        assert self.status.session is not None
        return self.status.session

    @property
    def work(self) -> Work:
        return self.status.work or _NO_WORK

    @property
    def agent_stopped_at(self) -> datetime | None:
        """When the latest turn ended, or when it began to wait for background work."""
        turn = self.status.turn
        return turn.ended_at or turn.stopped_at if turn else None

    @property
    def progress_at(self) -> datetime | None:
        return self.link.progress_at if self.link else None

    @property
    def activity(self) -> ActivityState | None:
        return self.status.activity.state if self.status.activity else None

    @property
    def waits_for_person(self) -> bool:
        """Whether the agent asks for a permission or is blocked."""
        return self.activity in STICKY

    @property
    def held(self) -> bool:
        return self.spec.state == DesiredState.HELD

    @property
    def own_pod(self) -> Pod | None:
        """This session's agent pod. An inspection or an earlier session's pod can have the same name."""
        pod = self.facts.pod
        return pod if pod and pod.role == Role.AGENT and pod.serves == self.session.metadata.uid else None

    @property
    def link(self) -> Link | None:
        """The link to the session's own pod, unless that pod is stopping and the session has left it."""
        pod, link, runtime = self.own_pod, self.facts.link, self.status.runtime
        if pod and pod.stopping and (runtime.stopped or runtime.reason == RuntimeReason.STARTING):
            return None
        return link if pod and link and link.pod_uid == pod.uid else None

    @property
    def report(self) -> Report | None:
        """The runner's latest report, if the link is up and the agent has started."""
        link = self.link
        return link.report if link and link.report and not link.error and not link.report.starting else None

    def with_status(self, **changes: object) -> Self:
        assert "session" not in changes, "record a finding instead: only set_session_state sets the state"
        return self._replace(status=self.status.replace(**changes))

    def with_findings(self, **changes: Any) -> Self:
        return self._replace(findings=replace(self.findings, **changes))

    def with_runtime(self, state: RuntimeState, reason: RuntimeReason, **changes: object) -> Self:
        """Sets the runtime axis. Its `since` moves only if the reason differs from the stored one."""
        stored = self.session.status.runtime
        since = stored.since if stored.reason == reason else self.now
        return self.with_status(
            runtime=self.status.runtime.replace(state=state, reason=reason, since=since, **changes)
        )

    def add_effect(self, *effects: Effect) -> Self:
        return self._replace(effects=(*self.effects, *effects))

    def add_event(self, *events: Event) -> Self:
        return self._replace(events=(*self.events, *events))

    def request_forge_read(self) -> Self:
        return self._replace(refresh=True)

    def has_elapsed(self, start: datetime | None, duration: timedelta) -> bool:
        """Whether `duration` has passed since `start`. Without a `start` it has not."""
        return start is not None and self.now >= start + duration

    def requeue_after(self, start: datetime | None, duration: timedelta = timedelta(0)) -> Self:
        """Asks for another decision `duration` after `start`, if that time is still to come."""
        if start is None or self.has_elapsed(start, duration):
            return self
        return self._replace(requeue_at=min(start + duration, self.requeue_at or start + duration))
