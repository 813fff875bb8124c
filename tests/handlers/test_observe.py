import json
import logging

import pytest

from agentsession.domain.names import SESSION_LABEL, Key
from agentsession.handlers.logs import JsonFormatter
from agentsession.handlers.observe import PODS, PROJECTS, SESSIONS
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
async def test_an_unreadable_object_gets_one_event_and_none_of_its_content_is_told(
    rig, caplog, plural, bad, advice
):
    for _ in range(2):
        rig.show(plural, bad)
    good = rig.show(SESSIONS, body(SESSIONS, "good"))

    [(name, event)] = rig.cluster.events
    assert (name, event.reason, event.warning) == ("bad", "Unreadable", True)
    assert advice in event.note and advice in caplog.text
    assert "hunter2" not in event.note + caplog.text
    assert rig.cache.session(good)


async def test_a_session_is_left_alone_only_while_it_is_unreadable(rig):
    key = rig.show(SESSIONS, body(SESSIONS, "task", doneWhen="Soon"))
    assert rig.cache.entries[key].unreadable
    rig.show(SESSIONS, body(SESSIONS, "task", version=2))
    assert (rig.cache.entries[key].unreadable, rig.eyes.unreadable) == (False, {})


async def test_late_news_of_its_predecessors_end_does_not_orphan_an_unreadable_sessions_workspace(rig):
    key = rig.show(SESSIONS, body(SESSIONS, "task", uid="old"))
    rig.show(SESSIONS, body(SESSIONS, "task", uid="new", version=2, doneWhen="Soon"))
    rig.eyes.lost(SESSIONS, key, "old")
    assert rig.cache.entries[key].unreadable
    rig.eyes.lost(SESSIONS, key, "new")
    assert not rig.cache.entries[key].unreadable


async def test_a_namespace_is_fenced_for_each_new_project_and_not_for_a_change(rig):
    for uid, version in (("old", 1), ("old", 2), ("new", 3)):
        rig.show(PROJECTS, body(PROJECTS, "shop", uid=uid, version=version))
    assert rig.fenced == ["team", "team"]


def test_a_log_record_is_one_line_of_json_with_its_session():
    record = logging.makeLogRecord({"msg": "two\nlines \ud800", "session": Key("team", "task")})
    [line] = JsonFormatter().format(record).encode().splitlines()
    assert json.loads(line).items() >= {"namespace": "team", "session": "task", "message": record.msg}.items()
