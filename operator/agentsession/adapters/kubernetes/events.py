"""Posts Kubernetes Events in the background."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from agentsession.adapters.kubernetes.api import Api, path_of
from agentsession.domain.base import Json
from agentsession.domain.effects import Event
from agentsession.domain.names import API_VERSION, GROUP
from agentsession.domain.text import digest
from agentsession.ports import ConflictError, PortError, Subject

log = logging.getLogger(__name__)

_MAX_NOTE_BYTES = 1024
_LONGEST_PREFIX = 200
_BACKLOG = 10_000
_SENDERS = 4


class KubernetesEvents:
    def __init__(self, api: Api, instance: str, now: Callable[[], datetime]) -> None:
        self._api, self._instance, self._now = api, instance, now
        self._backlog = asyncio.Queue[Json](_BACKLOG)

    def record(self, subject: Subject, event: Event) -> None:
        namespace, name = subject.key
        # The name is derived from the content, so recording the same Event twice creates only one.
        event_name = f"{name[:_LONGEST_PREFIX].rstrip('.-')}.{digest(subject, event, length=16)}"
        body = {
            "metadata": {"namespace": namespace, "name": event_name},
            "eventTime": self._now().isoformat(timespec="microseconds"),
            "reportingController": f"{GROUP}/operator",
            "reportingInstance": self._instance,
            "action": "Reconcile",
            "type": "Warning" if event.warning else "Normal",
            "reason": event.reason,
            "note": event.note.strip().encode()[:_MAX_NOTE_BYTES].decode(errors="ignore"),
            "regarding": {
                "apiVersion": API_VERSION if subject.kind in ("AgentSession", "AgentProject") else "v1",
                "kind": subject.kind,
                "namespace": namespace,
                "name": name,
                "uid": subject.uid,
            },
        }
        with suppress(asyncio.QueueFull):
            self._backlog.put_nowait(body)

    async def run(self) -> None:
        await asyncio.gather(*(self._send() for _ in range(_SENDERS)))

    async def _send(self) -> None:
        while True:
            body = await self._backlog.get()
            try:
                await self._api.call("POST", path_of("events", body["metadata"]["namespace"]), body)
            except ConflictError:
                pass
            except PortError as error:
                log.info("Event %s was not recorded: %s", body["reason"], error)
