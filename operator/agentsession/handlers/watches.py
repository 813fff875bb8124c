"""Registers a `kopf.on.event` handler for each of the four kinds that the operator watches.

`on.event` writes nothing, unlike `on.create` and `on.update`, which store their progress in annotations.
"""

from typing import Any

import kopf

from agentsession.adapters.kubernetes.claims import CLAIMS
from agentsession.domain.names import GROUP, VERSION
from agentsession.handlers.events import PODS, PROJECTS, SESSIONS
from agentsession.handlers.tracker import WatchTracker

GROUPS = {PROJECTS: (GROUP, VERSION), SESSIONS: (GROUP, VERSION), PODS: ("", "v1"), CLAIMS: ("", "v1")}
"""The API group and version of each watched kind, by its plural name."""


def watch_registry(tracker: WatchTracker) -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()

    async def on_event(event: Any, param: Any = None, **_: Any) -> None:
        tracker.on_event(param, event["object"], deleted=event["type"] == "DELETED")

    for plural, group in GROUPS.items():
        kopf.on.event(*group, plural, id=plural, param=plural, registry=registry)(on_event)
    return registry
