"""Turns a project's labelled issues into sessions and keeps their comments true, a few issues at a time."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from agentsession.decide.project import intake
from agentsession.decide.project.intake import ISSUE_LABEL, ORIGIN, Case, Origin, Say, Source, Start
from agentsession.domain.forge import LabelledIssue, Lookup
from agentsession.domain.names import Key
from agentsession.domain.resources.session import AgentSession, DesiredState, SessionSpec
from agentsession.domain.states import PrState
from agentsession.domain.text import clip, digest, quote
from agentsession.lifecycle.cache import Cache
from agentsession.lifecycle.chore import Chore
from agentsession.lifecycle.connection import Connection
from agentsession.lifecycle.queue import backoff
from agentsession.ports import Forge, PortError, Ports, explain
from agentsession.session.prompts import MAX_ISSUE, QUOTED

log = logging.getLogger(__name__)

TTL_AFTER_END = timedelta(days=7)
# In each round, this many new issues and as many known ones, so that neither kind starves the other.
ISSUES_PER_ROUND = 10
KILLS_PER_ROUND = 50
_LONGEST_ROUND = timedelta(seconds=15)
_LONGEST_BACKOFF = 900.0


@dataclass(slots=True)
class _Progress:
    comment: str | None = None
    """None until the forge has been asked."""
    failures: int = 0
    problem: str | None = None
    not_before: datetime | None = None


@dataclass
class Intake:
    source: Source
    ports: Ports
    cache: Cache
    connection: Connection
    _listed: Sequence[LabelledIssue] = ()
    _listed_at: datetime | None = None
    """None while the list is wanted."""
    _round_began_at: datetime | None = None
    _hinted: bool = False
    _failure: str | None = None
    _progress: dict[int, _Progress] = field(default_factory=dict)
    _allowance: dict[bool, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._work = Chore(f"The intake of {self.source.project}", self._run)
        self._comment_key = f"intake-{digest(*self.source.project)}"

    @property
    def problem(self) -> str | None:
        found = self._failure or next(
            (each.problem for each in self._progress.values() if each.problem), None
        )
        return found and f"Intake: {found}"

    def hurry(self) -> None:
        """From the next tick on, so that a flood of webhooks costs one look a second."""
        self._hinted = True

    def tick(self, poll_every: timedelta) -> None:
        now, pace = self.ports.now(), self.connection.pace
        began_at, hinted, self._hinted = self._round_began_at, self._hinted, False
        if hinted or (self._listed_at and now >= self._listed_at + poll_every * pace):
            self._listed_at = None
        if began_at is None or now >= began_at + min(poll_every, _LONGEST_ROUND) * pace:
            self._round_began_at, self._allowance = now, dict.fromkeys((True, False), ISSUES_PER_ROUND)
            self._work.kick()
        elif hinted and pace == 1:
            self._work.kick()

    def cancel(self) -> None:
        self._work.cancel()

    async def _run(self) -> None:
        """Not through the connection: a credential that can't read issues must still follow pull requests."""
        forge = self.connection.forge
        if forge is None or not self.connection.is_usable:
            return
        try:
            if self._listed_at is None:
                self._listed_at = self._round_began_at
                self._listed = await forge.labelled(self.source.label)
            await self._withdraw(forge, self._cases())
        except Exception as error:
            self._listed_at, self._failure = None, explain(error)
            raise
        self._failure = None
        await self._serve(forge, self._cases())

    def _cases(self) -> Mapping[int, Case]:
        sessions = self.cache.sessions_of(self.source.project)
        return intake.cases(self.source, self._listed, sessions)

    async def _withdraw(self, forge: Forge, cases: Mapping[int, Case]) -> None:
        every = [each for case in cases.values() for each in intake.withdrawn(self.source, case)]
        due = {Lookup(s.branch, s.status.pr.number): (s, origin) for s, origin in every[:KILLS_PER_ROUND]}
        # A merge closes the issue, and that may be seen before the merge is.
        found = await forge.read([*due], fresh=True) if due else {}
        for lookup, pr in found.items():
            session, origin = due[lookup]
            state = None if pr and pr.state == PrState.MERGED else DesiredState.KILLED
            released = _annotation(origin.replace(released=True))
            self.cache.saw_session(await self.ports.store.amend(session, released, state))

    async def _serve(self, forge: Forge, cases: Mapping[int, Case]) -> None:
        self._progress = {number: self._progress.get(number) or _Progress() for number in cases}
        # What is known to be out of date goes before what only needs checking after a restart.
        for number in sorted(cases, key=lambda number: self._progress[number].comment is None):
            case, progress = cases[number], self._progress[number]
            is_new, now = intake.is_unserved(self.source, case), self.ports.now()
            if not self._allowance[is_new] or (progress.not_before and now < progress.not_before):
                continue
            if progress.comment is None or intake.next_step(self.source, case, progress.comment):
                self._allowance[is_new] -= 1
                await self._attempt(forge, number, case, progress)
            else:
                progress.problem = None

    async def _attempt(self, forge: Forge, number: int, case: Case, progress: _Progress) -> None:
        try:
            await self._advance(forge, number, case, progress)
            progress.failures, progress.problem = 0, None
        except Exception as error:
            progress.failures += 1
            pause = timedelta(seconds=backoff(progress.failures + 2, _LONGEST_BACKOFF))
            progress.not_before = self.ports.now() + pause
            # One that is no longer listed may have been deleted, which nobody can mend.
            progress.problem = f"issue #{number}: {explain(error)}" if case.issue else None
            unexpected = not isinstance(error, PortError)
            log.warning("Issue #%d of %s: %s", number, self.source.project, error, exc_info=unexpected)

    async def _advance(self, forge: Forge, number: int, case: Case, progress: _Progress) -> None:
        if progress.comment is None:
            progress.comment = await forge.comment_text(number, self._comment_key) or ""
        step = intake.next_step(self.source, case, progress.comment)
        if isinstance(step, Start):
            session = await self._create(step)
            progress.comment = intake.remembering(step.origin.labelling)
            case = Case(case.issue, {step.origin.labelling: (session, step.origin)})
            step = intake.next_step(self.source, case, progress.comment)
        if isinstance(step, Say) and not (step.unless_exists and await self._exists(step.unless_exists)):
            await forge.comment(number, self._comment_key, step.text)
            progress.comment = step.text

    async def _exists(self, name: str) -> bool:
        return await self.ports.store.read(Key(self.source.project.namespace, name)) is not None

    async def _create(self, start: Start) -> AgentSession:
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


def _annotation(origin: Origin) -> dict[str, str]:
    return {ORIGIN: origin.model_dump_json()}
