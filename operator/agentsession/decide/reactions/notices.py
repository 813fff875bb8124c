"""The outbox: a notice is stored in the same write as its cause, and dropped once it has arrived."""

from agentsession.decide.situation import Situation
from agentsession.domain.effects import Event, PostNotice
from agentsession.domain.protocol.link import Turn
from agentsession.domain.resources.status import Notice
from agentsession.domain.states import Reaction
from agentsession.domain.text import camel, clip, digest

_CAPACITY = 20
_GOOD_NEWS = frozenset({Reaction.APPROVED_AND_GREEN, Reaction.ALL_COMPLETE})


def event_for(name: Reaction, note: str) -> Event:
    return Event(camel(name), note, warning=name not in _GOOD_NEWS)


def tell_people(s: Situation, event: Event, command: str) -> Situation:
    """`command` is the verb of `kubectl agent` to type next, with `{}` for the session."""
    s = s.add_event(event)
    if s.policy is None or s.policy.spec.notify is None:
        return s
    key = s.session.key
    headline, _, detail = event.note.partition("\n")
    lines = (
        clip(detail, 1500),
        s.spec.requester and f"Requested by {s.spec.requester}",
        s.status.pr.url,
        "kubectl agent " + command.replace("{}", f"-n {key.namespace} {key.name}"),
    )
    notice = Notice(
        id=digest(s.session.metadata.uid, event.reason, event.note, s.now),
        to="people",
        title=clip(f"{key}: {headline}", 250),
        text="\n".join(filter(None, lines)),
        since=s.now,
    )
    return _add(s, notice)


def answer_on_pull_request(s: Situation, turn: Turn) -> Situation:
    # Named without the UID, so that a session applied again updates its answer and doesn't repeat it.
    name = digest(s.session.identity, turn.number, turn.summary)
    return _add(s, Notice(id=name, to="pull-request", text=turn.summary, since=s.now))


def empty_outbox(s: Situation) -> Situation:
    if not s.status.outbox or s.policy is None:
        return s
    reachable = {"people": s.project.notify is not None, "pull-request": s.has_forge}
    waiting = tuple(n for n in s.status.outbox if n.id not in s.facts.acknowledged and reachable[n.to])
    posts = (PostNotice(n, may_start=n.to == "people" or s.status.pr.number is not None) for n in waiting)
    return s.with_status(outbox=waiting).add_effect(*posts)


def _add(s: Situation, notice: Notice) -> Situation:
    return s.with_status(outbox=(*s.status.outbox, notice)[-_CAPACITY:])
