"""Between the cache and `decide`: gathers a session's facts, and enters its decision in the roster."""

from dataclasses import dataclass, replace

from agentsession.decide.admission import Want, branch_want, slot_want, ticket
from agentsession.decide.dependencies import as_dependency, find_cycle
from agentsession.domain.facts import Facts, Link, Pod, Role
from agentsession.domain.names import Key, reader_pod_name
from agentsession.domain.protocol.conversation import MAX_NOTE, MAX_SUMMARY
from agentsession.domain.resources.session import AgentSession
from agentsession.domain.resources.status import SessionStatus
from agentsession.domain.text import Redactor, clip
from agentsession.lifecycle.cache import Cache
from agentsession.lifecycle.errands import Errands
from agentsession.lifecycle.project import Project
from agentsession.lifecycle.roster import Roster
from agentsession.lifecycle.vigil import Vigil


@dataclass(frozen=True, slots=True)
class Census:
    cache: Cache
    roster: Roster
    vigil: Vigil
    errands: Errands

    def facts(self, session: AgentSession, project: Project | None) -> Facts:
        key, name, entry = session.key, session.identity, self.cache.entries[session.key]
        facts = Facts(
            pod=entry.pods.get(name),
            pod_read=entry.pod_read,
            link=entry.link,
            claim=entry.claims.get(name),
            reader=entry.pods.get(reader_pod_name(name)),
            refusal=entry.refusals.get(name),
            outage=self.vigil.is_blind(),
            forge=entry.forge,
            has_dependents=bool(self.roster.dependents[key]),
            acknowledged=entry.arrived,
            failures=self.errands.failures(key),
        )
        if project is None or project.policy is None:
            return facts
        place, spec = ticket(session, session.status), project.policy.spec
        rival = self.roster.branches.rival(_branch(session, project), place, 1)
        unfinished, waits_for = self.roster.unfinished[session.project_key], _waits_for(session)
        found = {each: self.cache.session(Key(key.namespace, each)) for each in waits_for}
        return replace(
            facts,
            link=entry.link and _redacted(entry.link, project.credentials.redact),
            pod=facts.pod and _redacted_death(facts.pod, project.credentials.redact),
            tick=project.probed_at,
            slot_free=self.roster.slots.rival(session.project_key, place, spec.limits.running) is None,
            branch_rival=None if rival is None else _name_for(key, rival),
            others_unfinished=len(unfinished) > (key in unfinished),
            dependencies={each: as_dependency(other) for each, other in found.items() if other},
            dependency_cycle=self._cycle(key) if waits_for else (),
        )

    def enrol(
        self, session: AgentSession, status: SessionStatus, project: Project | None, *, stored: bool
    ) -> None:
        """Before a status is stored, only what it takes counts. What it gives up counts afterwards."""
        key, home, roster = session.key, session.project_key, self.roster
        roster.unfinished.place(key, [] if status.ended or status.complete else [home])
        roster.in_doubt.place(key, [home] if status.detecting else [])
        roster.dependents.place(key, (Key(key.namespace, name) for name in _waits_for(session)))
        pod, place = self.cache.entries[key].pods.get(session.identity), ticket(session, status)
        slot = slot_want(status, has_pod=pod is not None and pod.role == Role.AGENT)
        if stored or slot == Want.HOLDS:
            roster.slots.stand(home, place, slot, project.resource.spec.limits.running if project else 0)
        branch = branch_want(status)
        if project and (stored or branch == Want.HOLDS):
            roster.branches.stand(_branch(session, project), place, branch, 1)
        elif stored and branch == Want.NOTHING:
            roster.branches.leave(key)

    def affected_dependents(self, key: Key) -> set[Key]:
        """Those to whom the session means something else than when this was last asked."""
        session, entry = self.cache.session(key), self.cache.entries[key]
        before = entry.meaning, entry.waits_for
        entry.meaning, entry.waits_for = as_dependency(session) if session else None, _waits_for(session)
        affected = set(self.roster.dependents[key]) if entry.meaning != before[0] else set()
        # A change of what it waits for can make or break a cycle, which each session in it names.
        unvisited, reached = [key] if entry.waits_for != before[1] else [], set[Key]()
        while unvisited:
            found = self.roster.dependents[unvisited.pop()].keys() - reached
            reached |= found
            unvisited += found
        return affected | reached

    def _cycle(self, key: Key) -> tuple[str, ...]:
        return find_cycle(key.name, lambda name: _waits_for(self.cache.session(Key(key.namespace, name))))


def _branch(session: AgentSession, project: Project) -> tuple[str, str]:
    return project.resource.spec.repository.address.identity, session.branch


def _waits_for(session: AgentSession | None) -> tuple[str, ...]:
    if session is None or session.status.holds_branch or session.status.ended:
        return ()
    return session.spec.depends_on


def _name_for(reader: Key, rival: Key) -> str:
    return (
        f"session {rival.name}" if rival.namespace == reader.namespace else "a session in another namespace"
    )


def _redacted_death(pod: Pod, redact: Redactor) -> Pod:
    return replace(pod, death=replace(pod.death, message=redact(pod.death.message))) if pod.death else pod


def _redacted(link: Link, redact: Redactor) -> Link:
    """The runner hides the secrets that it holds. The agent may have come by others."""
    report = link.report
    if report is None:
        return link

    def note(text: str) -> str:
        return clip(redact(text), MAX_NOTE)

    turn, request, work = report.turn, report.request, report.work
    report = report.replace(
        message=note(report.message),
        turn=turn and turn.replace(summary=clip(redact(turn.summary), MAX_SUMMARY)),
        request=request and request.replace(title=note(request.title)),
        work=work.replace(
            subject=note(work.subject), uncommitted=note(work.uncommitted), push_error=note(work.push_error)
        ),
    )
    return replace(link, report=report)
