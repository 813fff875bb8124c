"""Tests the client's reading of a deletion's response, and the merge patches that it builds."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentsession.adapters.kubernetes.api import Api, merge_patch
from tests.cluster.harness.objects import merged
from tests.decide.given import table

TERMINATING = {"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z", "resourceVersion": "7"}}
ANSWERS = {
    "it is still terminating": (TERMINATING, TERMINATING),
    "a Status": ({"kind": "Status", "metadata": {}}, None),
    "removed at once": ({"metadata": {"resourceVersion": "7"}}, None),
    "removed without a version": ({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}}, None),
}


@pytest.mark.parametrize(("answer", "remains"), ANSWERS.values(), ids=ANSWERS)
async def test_delete_returns_the_object_only_while_it_is_terminating(monkeypatch, answer, remains):
    async def call(*_):
        return answer

    monkeypatch.setattr(Api, "call", call)
    assert await Api(None).delete("/pod", uid="1") == remains


KEYS = st.sampled_from("abc")
LEAVES = st.sampled_from([0, 1, "", "x", [], [{"a": 1}]])
VALUES = st.recursive(LEAVES, lambda inner: st.dictionaries(KEYS, inner), max_leaves=6)
OBJECTS = st.dictionaries(KEYS, VALUES)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(OBJECTS, OBJECTS)
def test_applying_the_patch_produces_the_new_status(before, after):
    assert merged(before, merge_patch(before, after)) == after


@table(
    "after, patch",
    {
        "no change": ({"pr": {"state": "open", "number": 7}}, {}),
        "one field": ({"pr": {"state": "merged", "number": 7}}, {"pr": {"state": "merged"}}),
        "a field removed": ({"pr": {"state": "open"}}, {"pr": {"number": None}}),
    },
)
def test_a_patch_holds_only_what_changed(after, patch):
    assert merge_patch({"pr": {"state": "open", "number": 7}}, after) == patch
