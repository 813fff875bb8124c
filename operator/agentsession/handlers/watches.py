"""kopf's part: watch four kinds, and hand each event over. It writes nothing to any object."""

from typing import Any

import aiohttp
import kopf

from agentsession.adapters.kubernetes.claims import CLAIMS
from agentsession.domain.names import GROUP, MANAGED_BY, MANAGER, VERSION
from agentsession.handlers.observe import OWNED, PODS, PROJECTS, SESSIONS
from agentsession.handlers.streams import WATCH_FOR, Streams

GROUPS = {PROJECTS: (GROUP, VERSION), SESSIONS: (GROUP, VERSION), PODS: ("", "v1"), CLAIMS: ("", "v1")}


class _NoDiffs(kopf.DiffBaseStorage):
    """kopf would copy and compare every object for handlers of kinds that we don't use."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


def kopf_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True
    settings.persistence.diffbase_storage = _NoDiffs()
    # An idle worker holds on to its object, and after a list there is one for every object.
    settings.queueing.idle_timeout = 0.1
    settings.networking.request_timeout = 60
    settings.watching.connect_timeout = 10
    settings.watching.server_timeout = WATCH_FOR
    settings.watching.client_timeout = WATCH_FOR + 10
    settings.watching.chunk_size = 500
    for plural in OWNED:
        settings.watching.label_selectors["v1", plural] = f"{MANAGED_BY}={MANAGER}"
    return settings


def kopf_registry(streams: Streams, server: str, http: aiohttp.ClientSession) -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()

    @kopf.on.login(registry=registry)
    async def login(**_: Any) -> kopf.AiohttpSession:
        return kopf.AiohttpSession(server=server, aiohttp_session=http)

    async def deliver(event: Any, param: Any = None, **_: Any) -> None:
        streams.deliver(param, event["object"], deleted=event["type"] == "DELETED")

    for plural, group in GROUPS.items():
        kopf.on.event(*group, plural, id=plural, param=plural, registry=registry)(deliver)
    return registry
