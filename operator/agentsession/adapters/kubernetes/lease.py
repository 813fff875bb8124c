"""Elects the leader through a Kubernetes Lease. A leader stops acting well before another can take over."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from math import inf

from agentsession.adapters.kubernetes.api import Api, path_of
from agentsession.domain.base import Json
from agentsession.domain.names import GROUP, Key
from agentsession.ports import PortError

log = logging.getLogger(__name__)

DURATION = 15
"""Seconds for which the Lease must stay unchanged before a standby takes it."""
RENEW_DEADLINE = 10.0
"""Seconds for which the leader may act, counted from when it sent its last successful renewal."""
_RETRY_EVERY = 1.0
_RENEW_EVERY = 2.0
# If one renewal hangs for this long, there is still time for another before the deadline.
_REQUEST_TIMEOUT = 4.0
_ADDRESS_ANNOTATION = f"{GROUP}/address"


class Lease:
    """One replica's side of the election.

    It measures time only with its own monotonic clock. It ignores the times written in the Lease, because
    the clocks of different nodes can disagree.
    """

    def __init__(self, api: Api, key: Key, identity: str, address: str, now: Callable[[], datetime]) -> None:
        self._api, self.key, self._identity, self._address, self._now = api, key, identity, address, now
        self._path = path_of("leases", *key)
        self._body: Json | None = None
        self._holder = ""
        self._changed_at = self._read_at = self._held_until = -inf

    def is_held(self) -> bool:
        return _clock() < self._held_until

    def is_readable(self) -> bool:
        """Returns whether this replica holds the Lease or has read it recently, and so is able to lead."""
        return self.is_held() or _clock() < self._read_at + DURATION

    @property
    def holder_address(self) -> str | None:
        """The leader's URL, if another replica leads."""
        if self._body is None or not self._other_holder:
            return None
        address: str | None = self._body["metadata"].get("annotations", {}).get(_ADDRESS_ANNOTATION)
        return address

    async def acquire(self) -> None:
        """Waits until the Lease is free or has expired, and takes it."""
        while True:
            try:
                await self._read()
                previous = self._other_holder
                if not previous or _clock() > self._changed_at + DURATION:
                    await self._write(self._identity)
                    log.info("Leading: the Lease %s", f"of {previous} ran out" if previous else "was free")
                    return
            except PortError as error:
                log.info("The Lease can't be taken yet: %s", error)
            await asyncio.sleep(_RETRY_EVERY)

    async def keep(self) -> None:
        """Keeps renewing the Lease. Returns when this replica can no longer be sure that it holds it."""
        with suppress(TimeoutError):
            async with asyncio.timeout_at(self._held_until) as deadline:
                await asyncio.sleep(_RENEW_EVERY)
                while not self._other_holder:
                    renewed = await self._renew()
                    deadline.reschedule(self._held_until)
                    if not self._other_holder:
                        await asyncio.sleep(_RENEW_EVERY if renewed else _RETRY_EVERY)
        self._held_until = -inf

    async def release(self) -> None:
        """Frees the Lease, so that a standby can take it at once. Call it after all work has stopped."""
        self._held_until = -inf
        if self._holder != self._identity:
            return
        try:
            async with asyncio.timeout(_REQUEST_TIMEOUT):
                await self._read()
                if not self._other_holder:
                    await self._write("")
        except (PortError, TimeoutError) as error:
            log.warning("The Lease could not be released, so a standby must wait until it expires: %r", error)

    @property
    def _other_holder(self) -> str:
        """The name of the holder. It is empty if the Lease is free or this replica holds it."""
        return "" if self._holder == self._identity else self._holder

    async def _renew(self) -> bool:
        try:
            async with asyncio.timeout(_REQUEST_TIMEOUT):
                try:
                    await self._write(self._identity)
                except PortError:
                    # The Lease was taken, edited or deleted, or the response to a renewal was lost.
                    await self._read()
                    if not self._other_holder:
                        await self._write(self._identity)
        except (PortError, TimeoutError) as error:
            log.warning("The Lease could not be renewed: %r", error)
            return False
        return not self._other_holder

    async def _read(self) -> None:
        body = await self._api.get(self._path)
        self._read_at = _clock()
        if body != self._body:
            self._body, self._changed_at = body, self._read_at
        if body:  # A deleted Lease's holder may still be acting, so it counts as the holder until expiry.
            self._holder = body["spec"].get("holderIdentity") or ""

    async def _write(self, holder: str) -> None:
        started, known = _clock(), self._body
        metadata = {"name": self.key.name, "annotations": {_ADDRESS_ANNOTATION: self._address}}
        renewed = self._now().isoformat(timespec="microseconds")
        spec = {"holderIdentity": holder, "leaseDurationSeconds": DURATION, "renewTime": renewed}
        if known:
            metadata["resourceVersion"] = known["metadata"]["resourceVersion"]
        method, path = ("PUT", self._path) if known else ("POST", path_of("leases", self.key.namespace))
        self._body = await self._api.call(method, path, {"metadata": metadata, "spec": spec})
        self._holder, self._held_until = holder, started + RENEW_DEADLINE if holder else -inf


def _clock() -> float:
    return asyncio.get_running_loop().time()
