"""Registers the `kopf.timer` that runs the reaper and the forge poll once a second.

A kopf timer belongs to an object. This one belongs to the operator's own Lease, which exists whenever a
replica leads. So there is one timer, however many projects and sessions there are.
"""

import asyncio
from collections.abc import Callable
from typing import Any

import kopf

LEASES = ("coordination.k8s.io", "v1", "leases")
INTERVAL = 1.0
STALLED_AFTER = 30
"""Seconds without a successful tick, after which the health probe fails."""


class TickHandler:
    """Runs each tick, and remembers when the last one succeeded so that the probes can check the timer."""

    def __init__(self, tick: Callable[[], None]) -> None:
        self._tick, self._clock = tick, asyncio.get_running_loop().time
        self._deadline = self._clock() + STALLED_AFTER
        self.has_ticked = False

    @property
    def is_stalled(self) -> bool:
        return self._clock() > self._deadline

    def on_tick(self) -> None:
        self._tick()
        self.has_ticked, self._deadline = True, self._clock() + STALLED_AFTER


def timer_registry(handler: TickHandler) -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()

    # Without `backoff`, an exception would pause the timer for a minute.
    @kopf.timer(*LEASES, id="tick", interval=INTERVAL, backoff=INTERVAL, registry=registry)
    async def tick(**_: Any) -> None:
        handler.on_tick()  # Return nothing: kopf would write a result to the Lease.

    return registry
