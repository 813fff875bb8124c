"""The outbox of notifications and of answers to reviewers.

A notice is stored in the same status write as its cause, and removed once it has arrived.
"""

from dataclasses import replace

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


def notify_people(s: Situation, event: Event, command: str) -> Situation:
    """Adds the Event, and a notification if the project has receivers.

    The first line of the Event's note is the notification's title, and the rest is its detail. The Event gets
    both on one line. `command` is what to type after `kubectl agent`, with `{}` for the session.
    """
    headline, _, detail = event.note.partition("\n")
    s = s.add_event(replace(event, note=f"{headline}: {detail}" if detail else headline))
    if s.policy is None or s.policy.spec.notify is None:
        return s
    key = s.session.key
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
    # The id leaves out the UID, so a session that is applied again edits its comment and adds no second one.
    name = digest(s.session.identity, turn.number, turn.summary)
    return _add(s, Notice(id=name, to="pull-request", text=turn.summary, since=s.now))


def post_notices(s: Situation) -> Situation:
    """Drops the notices that have arrived or have nowhere to go, and lists an effect for each other one."""
    if not s.status.outbox or s.policy is None:
        return s
    reachable = {"people": s.project.notify is not None, "pull-request": s.has_forge}
    waiting = tuple(n for n in s.status.outbox if n.id not in s.facts.sent_notices and reachable[n.to])
    has_address = {"people": True, "pull-request": s.status.pr.number is not None}
    posts = (PostNotice(n, may_start=has_address[n.to] and not s.policy.loading) for n in waiting)
    return s.with_status(outbox=waiting).add_effect(*posts)


def _add(s: Situation, notice: Notice) -> Situation:
    return s.with_status(outbox=(*s.status.outbox, notice)[-_CAPACITY:])
