"""What kopf doesn't tell: the end of the first lists, a deletion in a gap, and a watch that keeps failing."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import orjson
import pytest
from aiohttp import web
from yarl import URL

from agentsession.adapters.kubernetes.api import path_of
from agentsession.domain.names import Key
from agentsession.handlers.endpoints import STUCK_AFTER, Endpoints, Leading
from agentsession.handlers.observe import SESSIONS
from agentsession.handlers.streams import DEAD_AFTER, WATCH_FOR, Streams
from agentsession.lifecycle.queue import WorkQueue
from tests.handlers.rig import body

pytestmark = pytest.mark.looptime


class Kopf:
    """Makes kopf's requests, in kopf's order."""

    def __init__(self, rig, *namespaces):
        self.rig, self.streams = rig, Streams(AsyncMock(return_value={}), rig.eyes, (SESSIONS,), namespaces)
        rig.lifecycle.start = self.start = Mock()

    async def ask(self, namespace, query, ok, answer=None):
        response = SimpleNamespace(ok=ok, read=AsyncMock(return_value=orjson.dumps(answer)))
        path = path_of(SESSIONS, namespace) if namespace else f"/apis/agentsession.dev/v1alpha1/{SESSIONS}"
        request = SimpleNamespace(url=URL(path).with_query(query), headers={})
        await self.streams(request, AsyncMock(return_value=response))

    async def page(self, *names, namespace="", first=True, last=True, ok=True, **fields):
        items = [body(SESSIONS, name, namespace or "team", **fields) for name in names]
        answer = {"metadata": {"continue": "" if last else "more"}, "items": items}
        await self.ask(namespace, {} if first else {"continue": "more"}, ok, answer)

    def deliver(self, name, namespace="team", deleted=False, **fields):
        self.streams.deliver(SESSIONS, body(SESSIONS, name, namespace, **fields), deleted=deleted)
        return Key(namespace, name)

    async def watch(self, namespace="", ok=True):
        await self.ask(namespace, {"watch": "true"}, ok)
        await asyncio.sleep(WATCH_FOR)


async def test_nothing_is_decided_until_every_page_of_every_list_has_been_delivered(rig):
    kopf = Kopf(rig, "team", "bank")
    await kopf.page(namespace="bank")
    await kopf.page("first", namespace="team", last=False)
    kopf.deliver("first")
    await kopf.page("second", "unreadable", namespace="team", first=False)
    await kopf.watch("team")
    kopf.deliver("second")
    kopf.start.assert_not_called()

    kopf.deliver("unreadable", doneWhen="Soon")
    kopf.start.assert_called_once()


async def test_an_empty_cluster_is_started_with_its_last_list(rig):
    kopf = Kopf(rig, "team", "bank")
    await kopf.page(namespace="team")
    await kopf.page(namespace="bank", ok=False)
    kopf.start.assert_not_called()
    await kopf.page(namespace="bank")
    kopf.start.assert_called_once()


async def test_a_deletion_between_a_watch_and_the_next_list_is_found_by_that_list(rig):
    kopf = Kopf(rig)
    gone, *others = map(kopf.deliver, ("gone", "first", "second"))

    await kopf.page("first", last=False)
    await kopf.page("second", first=False)

    assert rig.cache.session(gone) is None
    assert all(map(rig.cache.session, others))


async def test_a_list_that_breaks_off_proves_nothing_and_counts_nothing_towards_the_next(rig):
    kopf = Kopf(rig)
    keys = [kopf.deliver("first"), kopf.deliver("second")]
    await kopf.page("first", last=False)
    await kopf.page(first=False, ok=False)
    assert all(map(rig.cache.session, keys))

    await kopf.page()
    assert not any(map(rig.cache.session, keys))


async def test_a_session_made_anew_in_the_gap_outlives_its_predecessor(rig):
    kopf = Kopf(rig)
    key = kopf.deliver("task", uid="old")
    await kopf.page("task", uid="new", version=2)
    kopf.deliver("task", uid="new", version=2)
    assert rig.cache.session(key).metadata.uid == "new"


async def test_one_namespaces_list_casts_no_doubt_on_another(rig):
    kopf = Kopf(rig, "team", "bank")
    key = kopf.deliver("task", "bank")
    await kopf.page(namespace="team")
    assert rig.cache.session(key)


async def probes(kopf, *, lease_in_sight=True, leading=True):
    lease = SimpleNamespace(is_in_sight=lambda: lease_in_sight)
    endpoints = Endpoints(lease, None, None, Leading(kopf.rig.lifecycle, kopf.streams) if leading else None)

    async def ask(probe):
        try:
            return (await probe()).status
        except web.HTTPServiceUnavailable as failure:
            return failure.text.strip()

    return await ask(endpoints.health), await ask(endpoints.readiness)


async def test_a_watch_that_keeps_failing_fails_both_probes_until_it_works(rig):
    kopf = Kopf(rig)
    for _ in range(5):
        await kopf.watch()
        assert await probes(kopf) == (200, 200)
    for _ in range(int(DEAD_AFTER // WATCH_FOR)):
        await kopf.watch(ok=False)
    assert await probes(kopf) == ("no watch of agentsessions",) * 2
    await kopf.watch()
    assert await probes(kopf) == (200, 200)


async def test_a_replica_that_lacks_a_watch_or_the_lease_is_alive_but_not_ready(rig):
    kopf = Kopf(rig, "team", "bank")
    await kopf.watch("team")
    assert await probes(kopf) == (200, "no watch yet of agentsessions in bank")
    assert await probes(kopf, leading=False) == (200, 200)
    assert await probes(kopf, leading=False, lease_in_sight=False) == (200, "the Lease can't be read")


async def test_a_pass_that_never_ends_fails_both_probes(rig):
    kopf, rig.lifecycle.queue = Kopf(rig), WorkQueue(lambda key: asyncio.Event().wait())
    rig.lifecycle.queue.open()
    rig.lifecycle.queue.add(kopf.deliver("task"))
    await kopf.watch()
    assert await probes(kopf) == (200, 200)
    await kopf.ask("", {"watch": "true"}, ok=True)
    await asyncio.sleep(STUCK_AFTER)
    assert await probes(kopf) == ("the queue is stuck",) * 2
