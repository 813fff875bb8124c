"""Tests of `workspaces` and `cleanup`."""

import json

import pytest

from agentsession.domain import names
from tests.cli.samples import claim, retention, session

CLAIMS = "persistentvolumeclaims"


def remaining(api):
    return sorted(each["metadata"]["labels"][names.SESSION_LABEL] for each in api.all(CLAIMS))


@pytest.fixture(autouse=True)
def workspaces(api):
    def operator(_, item):
        name, annotations = item["metadata"]["name"], item["metadata"]["annotations"]
        found = json.loads(annotations[names.RETENTION]) | {
            "cleanupRequest": annotations[names.CLEANUP_REQUEST]
        }
        if found["unsaved"]:
            api.change(name, {"metadata": {"annotations": {names.RETENTION: json.dumps(found)}}}, CLAIMS)
        else:
            api.remove(name, CLAIMS)

    dirty = retention(state="kept", unsaved=["1 stash", "notes.txt"])
    api.put(CLAIMS, claim("clean", retention()), claim("dirty", dirty), claim("live"))
    api.operator = operator


def test_kept_workspaces_come_first_with_what_is_unsaved(agent):
    assert [" ".join(row) for row in agent("workspaces").rows[1:]] == [
        "dirty-1a2b3c4d dirty kept 10Gi 10m 1 stash; notes.txt",
        "clean-1a2b3c4d clean retained 10Gi 10m <nothing>",
    ]
    assert "persistentvolumeclaim/live-1a2b3c4d" in agent("workspaces", "--all", "-o", "name").out


def test_cleanup_leaves_every_deletion_to_the_operator(api, agent):
    assert "would be inspected" in agent("cleanup", "--dry-run").out
    assert len(remaining(api)) == 3
    ran = agent("cleanup")
    assert (ran.code, ran.out) == (
        0,
        "clean-1a2b3c4d reclaimed\ndirty-1a2b3c4d kept. Unsaved: 1 stash; notes.txt\n",
    )
    assert remaining(api) == ["dirty", "live"]
    assert "DELETE" not in dict(api.requests)
    assert agent("cleanup", "dirty").code == 1


@pytest.mark.parametrize(
    ("typed", "deleted"), [(b"", False), (b"y\n", False), (b"clean\n", False), (b"Dirty\r\n", True)]
)
def test_discard_deletes_only_after_the_name_is_typed_again(api, agent, typed, deleted):
    ran = agent("cleanup", "--discard", "dirty", stdin=typed)
    assert "1 stash" in ran.err
    assert (ran.code == 0, "dirty" not in remaining(api)) == (deleted, deleted)


def test_a_workspace_in_use_is_never_discarded_even_just_after_a_restore(api, agent):
    api.add(session("dirty", "done/turn_complete"))
    api.operator = lambda *_: None
    agent("restore", "dirty")
    for name in ("live", "dirty"):
        assert "Kill it first" in agent("cleanup", "--discard", name, "--yes").err
    assert len(remaining(api)) == 3


def test_a_workspace_that_expires_during_a_cleanup_counts_as_reclaimed(api, agent):
    def reclaim_both(*_):
        for name in ("clean", "dirty"):
            api.remove(f"{name}-1a2b3c4d", CLAIMS)

    api.operator = reclaim_both
    assert agent("cleanup") == (0, "clean-1a2b3c4d reclaimed\ndirty-1a2b3c4d reclaimed\n", "")
