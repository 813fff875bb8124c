"""Tests how a project's podTemplate is merged into a pod."""

from agentsession.adapters.kubernetes.pod_parts import overlay
from tests.decide.given import table


@table(
    "base, over, merged",
    {
        "maps merge by key": ({"a": {"b": 1, "c": 2}}, {"a": {"c": 3}}, {"a": {"b": 1, "c": 3}}),
        "null removes": ({"a": 1, "b": 2}, {"a": None}, {"b": 2}),
        "false and zero do not": ({"a": True, "b": 1}, {"a": False, "b": 0}, {"a": False, "b": 0}),
        "lists merge by name, and new items go last": (
            [{"name": "agent", "image": "a", "tty": True}],
            [{"name": "database"}, {"name": "agent", "image": "b"}],
            [{"name": "agent", "image": "b", "tty": True}, {"name": "database"}],
        ),
        "items without a name are added": ([{"key": "a"}], [{"key": "b"}], [{"key": "a"}, {"key": "b"}]),
        "a list of strings is replaced": (["a", "b"], ["c"], ["c"]),
        "the wrong shape is left for the API server to refuse": (
            {"a": [{"name": "b"}]},
            {"a": "c"},
            {"a": "c"},
        ),
    },
)
def test_an_overlay_merges_without_changing_its_inputs(base, over, merged):
    before = repr((base, over))
    assert overlay(base, over) == merged
    assert repr((base, over)) == before
