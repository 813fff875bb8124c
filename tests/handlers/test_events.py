import pytest

from agentsession.domain.names import SESSION_LABEL
from agentsession.handlers.events import PODS, PROJECTS, SESSIONS
from tests.handlers.rig import body

POD = {"metadata": body(SESSIONS, "bad")["metadata"] | {"labels": {SESSION_LABEL: "bad"}}, "spec": "hunter2"}


@pytest.mark.parametrize(
    ("plural", "bad", "advice"),
    [
        (SESSIONS, body(SESSIONS, "bad", doneWhen="hunter2"), "Correct spec.doneWhen (enum)"),
        (SESSIONS, body(SESSIONS, "bad") | {"status": {"version": 2}}, "A later version of the operator"),
        (PROJECTS, body(PROJECTS, "bad", agent={"env": "hunter2"}), "Correct spec.agent.env"),
        (PODS, POD, "Reading it raised"),
    ],
)
async def test_an_unreadable_object_gets_one_event_that_quotes_none_of_its_content(
    rig, caplog, plural, bad, advice
):
    for _ in range(2):
        rig.observe(plural, bad)
    good = rig.observe(SESSIONS, body(SESSIONS, "good"))

    [(name, event)] = rig.cluster.events
    assert (name, event.reason, event.warning) == ("bad", "Unreadable", True)
    assert advice in event.note and advice in caplog.text
    assert "hunter2" not in event.note + caplog.text
    assert rig.cache.session(good)


async def test_a_session_is_ignored_only_while_it_is_unreadable(rig):
    key = rig.observe(SESSIONS, body(SESSIONS, "task", doneWhen="Soon"))
    assert rig.cache.get(key).unreadable
    rig.observe(SESSIONS, body(SESSIONS, "task", version=2))
    assert (rig.cache.get(key).unreadable, rig.handler.unreadable) == (False, {})


async def test_an_unreadable_session_still_exists_after_the_late_deletion_of_its_predecessor(rig):
    key = rig.observe(SESSIONS, body(SESSIONS, "task", uid="old"))
    rig.observe(SESSIONS, body(SESSIONS, "task", uid="new", version=2, doneWhen="Soon"))
    rig.handler.on_deletion(SESSIONS, key, "old")
    assert rig.cache.get(key).unreadable
    rig.handler.on_deletion(SESSIONS, key, "new")
    assert not rig.cache.get(key).unreadable


async def test_the_callback_runs_for_each_new_project_but_not_for_a_change(rig):
    for uid, version in (("old", 1), ("old", 2), ("new", 3)):
        rig.observe(PROJECTS, body(PROJECTS, "shop", uid=uid, version=version))
    assert rig.new_project_namespaces == ["team", "team"]
