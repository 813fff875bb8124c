"""Records an Event in the operator's log and in the cluster."""

import logging

from agentsession.domain.effects import Event
from agentsession.ports import Ports, Subject

log = logging.getLogger(__name__)


def record_event(ports: Ports, subject: Subject, event: Event) -> None:
    log.info("%s: %s", event.reason, event.note, extra={"session": subject.key})
    ports.events.record(subject, event)
