"""The cache under observations that arrive late or out of order."""

from dataclasses import replace
from datetime import UTC, datetime

from agentsession.domain.facts import Pod, PodRead, Role
from agentsession.domain.names import Key
from agentsession.lifecycle.cache import Cache

KEY = Key("team", "task")
FIRST = Pod("task-1", "first", Role.AGENT, datetime(2030, 1, 1, tzinfo=UTC), version=1)
SECOND = replace(FIRST, uid="second", version=2)


def cache_with(*pods):
    cache = Cache()
    for pod in pods:
        cache.saw_pod(KEY, pod)
    return cache


def test_an_older_version_is_dropped():
    assert cache_with(SECOND, FIRST).get(KEY).pods == {"task-1": SECOND}


def test_a_late_observation_brings_no_deleted_pod_back():
    cache = cache_with(FIRST)
    cache.saw_deletion(KEY, FIRST.uid)
    cache.saw_pod(KEY, replace(FIRST, version=5))
    assert not cache.entries


def test_a_read_that_found_no_pod_removes_only_the_pod_that_was_known_when_it_began():
    cache = cache_with(FIRST, SECOND)
    cache.saw_pod_read(KEY, FIRST, PodRead.GONE)
    cache.saw_pod_read(KEY, SECOND, PodRead.FAILED)
    assert cache.get(KEY).pods == {"task-1": SECOND}

    cache.saw_pod_read(KEY, SECOND, PodRead.GONE)
    assert not cache.get(KEY).pods
