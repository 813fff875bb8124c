"""Runs the real kopf against a fake API server. A failure after an upgrade of kopf shows what it changed."""

import asyncio
import time
from contextlib import AsyncExitStack
from itertools import pairwise
from unittest.mock import AsyncMock, Mock

import kopf
import pytest

from agentsession.domain.names import MANAGED_BY, MANAGER, Key
from agentsession.handlers import timer
from agentsession.handlers.events import OWNED, PROJECTS, SESSIONS
from agentsession.handlers.tracker import WatchTracker
from agentsession.handlers.watches import GROUPS
from agentsession.process import kopf_internals
from agentsession.process.kopf_runner import KopfRunner
from tests.handlers.rig import body
from tests.process.api_server import EXPIRED, Request, until

INTERVAL = 0.05
LEASE = Key("ops", "agentsession")
DELETING = {"deletionTimestamp": "2030-01-01T00:00:00Z"}


def lease(namespace=LEASE.namespace, name=LEASE.name, **metadata):
    return {"metadata": {"namespace": namespace, "name": name, **metadata}, "spec": {}}


def running_timers():
    return [task for task in asyncio.all_tasks() if task.get_name() == "runner of tick"]


class Operator:
    """Both instances of kopf, with a mock for the `EventHandler` and a record of the ticks."""

    def __init__(self, api, stack):
        self.api, self.handler, self.ticks, self.errors = api, Mock(), [], []
        self.runner = KopfRunner(stack, api.url, None, AsyncMock(return_value={}), on_signal=Mock())

    async def start(self, *namespaces):
        self.tracker = WatchTracker(self.handler, GROUPS, namespaces)
        await self.runner.start_watches(self.tracker, namespaces)
        self.timer = await self.runner.start_timer(timer.TickHandler(self._tick), LEASE)
        await until(lambda: len(self.api.watches) == len(GROUPS) * len(namespaces or [""]) + 1)

    def _tick(self):
        self.ticks.append(time.monotonic())
        if self.errors:
            raise self.errors.pop()

    async def keeps_ticking(self):
        """Waits for several more ticks. Fails if any two ticks so far were less than an interval apart."""
        wanted = len(self.ticks) + 6
        await until(lambda: len(self.ticks) >= wanted)
        assert min(later - earlier for earlier, later in pairwise(self.ticks)) > 0.9 * INTERVAL


@pytest.fixture
async def operator(api, monkeypatch):
    """After each test, checks that kopf neither failed nor wrote anything, and that no timer is left."""
    monkeypatch.setattr(timer, "INTERVAL", INTERVAL)
    api.put("leases", lease())
    async with AsyncExitStack() as stack:
        operator = Operator(api, stack)
        yield operator
        assert [task for task in operator.runner.tasks if task.done()] == []
    assert {request.verb for request in api.requests} == {"list", "watch"}
    assert running_timers() == []


@pytest.mark.parametrize("namespaces", [(), ("team", "bank")], ids=["cluster-wide", "in two namespaces"])
async def test_kopf_requests_only_the_four_kinds_and_the_operators_own_lease(api, operator, namespaces):
    for other in (lease(name="another"), lease(namespace="team")):
        api.put("leases", other)
    await operator.start(*namespaces)
    await operator.keeps_ticking()

    scopes = [
        (plural, namespace, f"{MANAGED_BY}={MANAGER}" if plural in OWNED else "")
        for plural in GROUPS
        for namespace in namespaces or [""]
    ]
    scopes.append(("leases", "ops", "metadata.name=agentsession"))
    assert set(api.requests) == {Request(verb, *scope) for scope in scopes for verb in ("list", "watch")}


async def test_renewals_of_the_lease_add_no_ticks(api, operator):
    await operator.start()
    for _ in range(3):
        api.put("leases", lease())
        await operator.keeps_ticking()


async def test_ticks_continue_while_the_api_server_is_unreachable_and_afterwards(api, operator):
    await operator.start()
    api.is_down = True
    api.end_watches()
    await operator.keeps_ticking()
    api.is_down = False
    await until(lambda: len(api.watches) == len(GROUPS) + 1)
    await operator.keeps_ticking()


async def test_ticks_continue_after_a_410(api, operator):
    await operator.start()
    api.end_watches(EXPIRED)
    await until(lambda: len(api.watches) == len(GROUPS) + 1)
    await operator.keeps_ticking()


@pytest.mark.parametrize("is_deletion_seen", [True, False], ids=["watched", "between two watches"])
async def test_one_timer_runs_after_the_lease_is_deleted_and_created_again(api, operator, is_deletion_seen):
    await operator.start()
    for _ in range(2):
        await operator.keeps_ticking()
        [old] = running_timers()
        if not is_deletion_seen:
            api.end_watches(EXPIRED)
        api.delete("leases", *LEASE)
        await operator.keeps_ticking()
        api.put("leases", lease())
        await until(old.done)
    await operator.keeps_ticking()
    assert len(running_timers()) == 1


async def test_ticks_resume_after_a_deletion_that_a_finalizer_delayed(api, operator):
    await operator.start()
    await operator.keeps_ticking()
    api.put("leases", lease(finalizers=["foregroundDeletion"], **DELETING))
    await until(lambda: not running_timers())
    api.delete("leases", *LEASE)
    api.put("leases", lease())
    await operator.keeps_ticking()


async def test_a_tick_that_raises_is_logged_and_does_not_pause_the_timer(operator, caplog):
    operator.errors.append(RuntimeError("a bug"))
    await operator.start()
    await operator.keeps_ticking()
    assert "a bug" in caplog.text


async def test_a_stopped_timer_never_ticks_again_even_for_a_new_lease(api, operator):
    await operator.start()
    await operator.keeps_ticking()
    operator.timer.stop()
    ticks = len(operator.ticks)
    api.delete("leases", *LEASE)
    api.put("leases", lease())
    await asyncio.sleep(6 * INTERVAL)
    assert (len(operator.ticks), running_timers()) == (ticks, [])


async def test_a_timer_whose_lease_is_gone_stops_with_kopf(api, operator):
    await operator.start()
    api.delete("leases", *LEASE)
    await operator.keeps_ticking()
    assert len(running_timers()) == 1  # The fixture checks that it is gone afterwards.


async def test_another_kopf_operators_finalizer_is_not_removed(api, operator):
    project = body(PROJECTS, "shop")
    project["metadata"]["finalizers"] = [kopf.OperatorSettings().persistence.finalizer]
    api.put(PROJECTS, project)
    await operator.start()
    await until(lambda: operator.handler.on_change.called)
    await operator.keeps_ticking()
    assert "patch" not in {request.verb for request in api.requests}


async def test_the_lifecycle_starts_only_after_every_page_of_the_first_lists_is_handled(api, operator):
    for number in range(5):
        api.put(SESSIONS, body(SESSIONS, f"task-{number}"))
    await operator.start()
    await until(lambda: operator.handler.lifecycle.start.called)
    assert [name for name, *_ in operator.handler.mock_calls] == ["on_change"] * 5 + ["lifecycle.start"]
    await until(lambda: not operator.tracker.pending)


async def test_a_refused_list_or_watch_is_not_reported_to_the_tracker(api, operator):
    api.forbidden = {("list", SESSIONS), ("watch", PROJECTS)}
    starting = asyncio.create_task(operator.start())
    await until(lambda: api.forbidden <= {(request.verb, request.plural) for request in api.requests})
    await until(lambda: len(operator.tracker.pending) == 2)
    await operator.keeps_ticking()
    assert (operator.tracker.pending, operator.handler.lifecycle.start.called) == (
        [PROJECTS, SESSIONS],
        False,
    )
    api.forbidden = set()
    await starting
    await until(lambda: operator.handler.lifecycle.start.called and not operator.tracker.pending)


@pytest.mark.parametrize("is_deletion_seen", [True, False], ids=["watched", "between two watches"])
async def test_a_deletion_reaches_the_handler_once(api, operator, is_deletion_seen):
    gone, *_ = (api.put(SESSIONS, body(SESSIONS, name)) for name in ("gone", "a", "b", "c"))
    await operator.start("team")
    await until(lambda: operator.handler.lifecycle.start.called)
    if not is_deletion_seen:
        api.end_watches(EXPIRED)
    api.delete(SESSIONS, "team", "gone")
    await until(lambda: operator.handler.on_deletion.called)
    await operator.keeps_ticking()
    operator.handler.on_deletion.assert_called_once_with(SESSIONS, ("team", "gone"), gone["metadata"]["uid"])


async def test_kopf_copies_objects_only_through_the_storage_that_does_nothing(api, operator, monkeypatch):
    monkeypatch.setattr(kopf.DiffBaseStorage, "build", copying := Mock())
    monkeypatch.setattr(kopf_internals.NoDiffStorage, "build", skipping := Mock(return_value={}))
    api.put(SESSIONS, body(SESSIONS, "task"))
    await operator.start()
    await until(lambda: operator.handler.on_change.called)
    assert (skipping.called, copying.called) == (True, False)
