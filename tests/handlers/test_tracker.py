"""The tracker finds the end of the first lists, and the deletions that no watch delivered."""

from unittest.mock import Mock

from agentsession.domain.names import Key
from agentsession.handlers.events import SESSIONS
from agentsession.handlers.tracker import WatchTracker
from tests.handlers.rig import body


class Kopf:
    """Calls a tracker as kopf's requests and events would."""

    def __init__(self, rig, *namespaces):
        self.tracker = WatchTracker(rig.handler, (SESSIONS,), namespaces)
        rig.lifecycle.start = self.start = Mock()

    def page(self, *names, namespace="", first=True, last=True, **fields):
        items = [body(SESSIONS, name, namespace or "team", **fields) for name in names]
        page = {"metadata": {"continue": "" if last else "more"}, "items": items}
        self.tracker.on_list_page(SESSIONS, namespace, page, first=first)

    def deliver(self, name, namespace="team", **fields):
        self.tracker.on_event(SESSIONS, body(SESSIONS, name, namespace, **fields), deleted=False)
        return Key(namespace, name)


async def test_nothing_is_decided_until_every_page_of_every_list_has_been_delivered(rig):
    kopf = Kopf(rig, "team", "bank")
    kopf.page(namespace="bank")
    kopf.page("first", namespace="team", last=False)
    kopf.deliver("first")
    kopf.page("second", "unreadable", namespace="team", first=False)
    kopf.tracker.on_watch_accepted(SESSIONS, "team")
    kopf.deliver("second")
    kopf.start.assert_not_called()

    kopf.deliver("unreadable", doneWhen="Soon")
    kopf.start.assert_called_once()


async def test_in_an_empty_cluster_the_lifecycle_starts_after_the_last_list(rig):
    kopf = Kopf(rig, "team", "bank")
    kopf.page(namespace="team")
    kopf.start.assert_not_called()
    kopf.page(namespace="bank")
    kopf.start.assert_called_once()


async def test_a_deletion_between_a_watch_and_the_next_list_is_found_by_that_list(rig):
    kopf = Kopf(rig)
    gone, *others = map(kopf.deliver, ("gone", "first", "second"))

    kopf.page("first", last=False)
    kopf.page("second", first=False)

    assert rig.cache.session(gone) is None
    assert all(map(rig.cache.session, others))


async def test_an_unfinished_list_deletes_nothing_and_does_not_count_towards_the_next(rig):
    kopf = Kopf(rig)
    keys = [kopf.deliver("first"), kopf.deliver("second")]
    kopf.page("first", last=False)
    assert all(map(rig.cache.session, keys))

    kopf.page()
    assert not any(map(rig.cache.session, keys))


async def test_a_session_recreated_between_two_watches_is_kept(rig):
    kopf = Kopf(rig)
    key = kopf.deliver("task", uid="old")
    kopf.page("task", uid="new", version=2)
    kopf.deliver("task", uid="new", version=2)
    assert rig.cache.session(key).metadata.uid == "new"


async def test_the_list_of_one_namespace_deletes_nothing_in_another(rig):
    kopf = Kopf(rig, "team", "bank")
    key = kopf.deliver("task", "bank")
    kopf.page(namespace="team")
    assert rig.cache.session(key)
