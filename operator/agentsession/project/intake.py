"""Intake: turns a project's labelled issues into sessions, and keeps a status comment on each issue."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Protocol

from agentsession.background import CoalescingTask, log_failure
from agentsession.decide.project import intake
from agentsession.decide.project.intake import (
    ISSUE_LABEL,
    ORIGIN,
    CreateSession,
    IssueOrigin,
    IssueSource,
    IssueState,
    UpdateComment,
)
from agentsession.domain.backoff import Backoff
from agentsession.domain.forge import LabelledIssue, Lookup
from agentsession.domain.names import Key
from agentsession.domain.resources.session import AgentSession, DesiredState, SessionSpec
from agentsession.domain.states import PrState
from agentsession.domain.text import clip, digest, quote
from agentsession.ports import Forge, Observer, Ports, explain
from agentsession.project.connection import ForgeConnection
from agentsession.session.prompts import MAX_ISSUE, QUOTED

TTL_AFTER_END = timedelta(days=7)
# A round handles this many new issues, and as many that have a session, so neither kind starves the other.
ISSUES_PER_ROUND = 10
KILLS_PER_ROUND = 50
_LONGEST_ROUND = timedelta(seconds=15)
_BACKOFF = Backoff(2, 900)


class SessionCache(Observer, Protocol):
    """The part of the lifecycle's cache that a project uses."""

    def sessions_of(self, project: Key) -> list[AgentSession]: ...


@dataclass(slots=True)
class _Progress:
    """How far intake has got with one issue."""

    comment: str | None = None
    """The text of the operator's comment on the issue. None until the forge has been asked."""
    failures: int = 0
    problem: str | None = None
    not_before: datetime | None = None


@dataclass
class Intake:
    source: IssueSource
    ports: Ports
    cache: SessionCache
    connection: ForgeConnection
    _listed: Sequence[LabelledIssue] = ()
    _listed_at: datetime | None = None
    """When the labelled issues were last listed. None if they should be listed again."""
    _round_began_at: datetime | None = None
    _hinted: bool = False
    _failure: str | None = None
    _progress: dict[int, _Progress] = field(default_factory=dict)
    _allowance: dict[bool, int] = field(default_factory=dict)
    """How many more issues this round may handle, by whether they are new."""

    def __post_init__(self) -> None:
        self._work = CoalescingTask(f"The intake of {self.source.project}", self._run)
        self._comment_key = f"intake-{digest(*self.source.project)}"

    @property
    def problem(self) -> str | None:
        found = self._failure or next(
            (each.problem for each in self._progress.values() if each.problem), None
        )
        return found and f"Intake: {found}"

    def list_soon(self) -> None:
        """Lists the issues at the next tick. So a flood of webhooks costs at most one request a second."""
        self._hinted = True

    def tick(self, poll_every: timedelta) -> None:
        now, slowdown = self.ports.now(), self.connection.slowdown
        began_at, hinted, self._hinted = self._round_began_at, self._hinted, False
        if hinted or (self._listed_at and now >= self._listed_at + poll_every * slowdown):
            self._listed_at = None
        if began_at is None or now >= began_at + min(poll_every, _LONGEST_ROUND) * slowdown:
            self._round_began_at, self._allowance = now, dict.fromkeys((True, False), ISSUES_PER_ROUND)
            self._work.request()
        elif hinted and slowdown == 1:
            self._work.request()

    def cancel(self) -> None:
        self._work.cancel()

    async def _run(self) -> None:
        """Runs one round.

        It bypasses the connection's backoff, so that failing to read issues delays no pull request.
        """
        forge = self.connection.forge
        if forge is None or not self.connection.is_usable:
            return
        try:
            if self._listed_at is None:
                self._listed_at = self._round_began_at
                self._listed = await forge.labelled(self.source.label)
            await self._kill_withdrawn(forge, self._issue_states())
        except Exception as error:
            self._listed_at, self._failure = None, explain(error)
            raise
        self._failure = None
        await self._advance_issues(forge, self._issue_states())

    def _issue_states(self) -> Mapping[int, IssueState]:
        sessions = self.cache.sessions_of(self.source.project)
        return intake.issue_states(self.source, self._listed, sessions)

    async def _kill_withdrawn(self, forge: Forge, states: Mapping[int, IssueState]) -> None:
        every = [each for state in states.values() for each in intake.withdrawn(self.source, state)]
        due = {Lookup(s.branch, s.status.pr.number): (s, origin) for s, origin in every[:KILLS_PER_ROUND]}
        # A merge closes the issue too, and the session may not know of it yet. A merged one is not killed.
        found = await forge.read([*due], fresh=True) if due else {}
        for lookup, pr in found.items():
            session, origin = due[lookup]
            wish = None if pr and pr.state == PrState.MERGED else DesiredState.KILLED
            released = _annotation(origin.replace(released=True))
            self.cache.saw_session(await self.ports.store.amend(session, released, wish))

    async def _advance_issues(self, forge: Forge, states: Mapping[int, IssueState]) -> None:
        self._progress = {number: self._progress.get(number) or _Progress() for number in states}
        # Comments that are known to be out of date go before those that are only unread since a restart.
        for number in sorted(states, key=lambda number: self._progress[number].comment is None):
            state, progress = states[number], self._progress[number]
            is_new, now = intake.lacks_session(self.source, state), self.ports.now()
            if not self._allowance[is_new] or (progress.not_before and now < progress.not_before):
                continue
            if progress.comment is None or intake.next_step(self.source, state, progress.comment):
                self._allowance[is_new] -= 1
                await self._attempt(forge, number, state, progress)
            else:
                progress.problem = None

    async def _attempt(self, forge: Forge, number: int, state: IssueState, progress: _Progress) -> None:
        try:
            await self._advance(forge, number, state, progress)
            progress.failures, progress.problem = 0, None
        except Exception as error:
            progress.failures += 1
            pause = timedelta(seconds=_BACKOFF.after(progress.failures))
            progress.not_before = self.ports.now() + pause
            # An issue that is no longer listed may have been deleted. Nobody can fix that, so it isn't shown.
            progress.problem = f"issue #{number}: {explain(error)}" if state.issue else None
            log_failure(f"The intake of issue #{number} for {self.source.project}", error)

    async def _advance(self, forge: Forge, number: int, state: IssueState, progress: _Progress) -> None:
        if progress.comment is None:
            progress.comment = await forge.comment_text(number, self._comment_key) or ""
        step = intake.next_step(self.source, state, progress.comment)
        if isinstance(step, CreateSession):
            session = await self._create(step)
            progress.comment = intake.comment_text(step.origin.labelling)
            state = IssueState(state.issue, {step.origin.labelling: (session, step.origin)})
            step = intake.next_step(self.source, state, progress.comment)
        if isinstance(step, UpdateComment) and not (
            step.unless_exists and await self._exists(step.unless_exists)
        ):
            await forge.comment(number, self._comment_key, step.text)
            progress.comment = step.text

    async def _exists(self, name: str) -> bool:
        return await self.ports.store.read(Key(self.source.project.namespace, name)) is not None

    async def _create(self, start: CreateSession) -> AgentSession:
        issue, project = start.issue, self.source.project
        text = quote(clip(f"{issue.title}\n\n{issue.body}".strip(), MAX_ISSUE))
        spec = SessionSpec(
            project=project.name,
            prompt=f"Resolve issue #{issue.number}, quoted here as it stood when labelled.\n{QUOTED}\n{text}",
            issue=issue.number,
            requested_by=issue.labelled_by,
            ttl_after_end=TTL_AFTER_END,
        )
        key = Key(project.namespace, start.origin.session_name(project.name))
        labels = {ISSUE_LABEL: str(issue.number)}
        session = await self.ports.store.create(key, spec, labels, _annotation(start.origin))
        self.cache.saw_session(session)
        return session


def _annotation(origin: IssueOrigin) -> dict[str, str]:
    return {ORIGIN: origin.model_dump_json()}
