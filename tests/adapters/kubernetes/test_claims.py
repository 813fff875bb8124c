"""Tests a claim's manifest, and the requests that create, change and delete a claim."""

from dataclasses import replace

import pytest

from agentsession.adapters.kubernetes.api import Api
from agentsession.adapters.kubernetes.claims import Claims, claim_manifest
from agentsession.domain.names import RETENTION
from agentsession.ports import ConflictError
from tests.adapters.kubernetes.given import (
    CLAIM,
    EVERYTHING,
    OUR_LABELS,
    STORED,
    launch,
    stored_claim,
)
from tests.decide.given import session, span, table

KEY = session().key


class FakeApi(Api):
    """Stores one claim, and enforces names and preconditions as the API server does."""

    def __init__(self):
        super().__init__(None)
        self.claim = None

    async def call(self, method, path, body=None, content_type=None):
        if method == "POST":
            if self.claim:
                raise ConflictError("it already exists")
            self.claim = body | {"metadata": body["metadata"] | STORED}
        metadata = self.claim["metadata"]
        if method == "PATCH":
            merged = metadata["annotations"] | body["metadata"]["annotations"]
            metadata["annotations"] = {name: value for name, value in merged.items() if value is not None}
            metadata["resourceVersion"] = str(int(metadata["resourceVersion"]) + 1)
        if method == "DELETE":
            if not body["preconditions"].items() <= metadata.items():
                raise ConflictError("a precondition failed")
            self.claim = None
            return {"kind": "Status", "metadata": {}}
        return self.claim


@pytest.fixture
def api():
    return FakeApi()


def test_a_claim_has_no_owner_no_finalizer_and_none_of_the_sessions_labels():
    metadata = claim_manifest(launch())["metadata"]
    assert not {"ownerReferences", "finalizers"} & metadata.keys()
    assert metadata["labels"] == OUR_LABELS


def test_a_claim_records_the_settings_that_cleanup_needs():
    claim = stored_claim(EVERYTHING | {"workspace": {"size": "1Gi", "retainFor": "3d"}})
    assert (claim.name, claim.size, claim.pristine) == (CLAIM.name, 2**30, True)
    assert (claim.placement.retain_for, claim.placement.pod_spec) == (
        span("3d"),
        {"nodeSelector": {"pool": "agents"}},
    )


def test_an_invalid_retention_annotation_counts_as_missing():
    assert stored_claim(**{RETENTION: "{"}).retention is None


@table("settings", {"a script": {"setup": {"once": "make"}}, "a Secret too": EVERYTHING})
async def test_a_new_claim_of_a_project_with_setup_is_pristine_until_it_is_marked_used(api, settings):
    claims = Claims(api)
    claim, created = await claims.ensure(launch(settings))
    assert (claim.pristine, created) == (True, True)
    assert await claims.ensure(launch(settings)) == (claim, False)

    used = await claims.mark_used(KEY, claim)
    assert not used.pristine
    assert await claims.ensure(launch(settings)) == (used, False)


def test_a_project_without_setup_marks_no_claim():
    assert not stored_claim().pristine


async def test_a_claim_that_changed_since_it_was_read_is_not_deleted(api):
    claims = Claims(api)
    stale, _ = await claims.ensure(launch())
    current = await claims.mark_used(KEY, stale)
    with pytest.raises(ConflictError):
        await claims.delete(KEY, stale)
    assert await claims.delete(KEY, current) is None
    assert api.claim is None


async def test_without_if_unchanged_a_changed_claim_is_deleted_but_not_a_later_one_of_its_name(api):
    claims = Claims(api)
    stale, _ = await claims.ensure(launch())
    await claims.mark_used(KEY, stale)
    with pytest.raises(ConflictError):
        await claims.delete(KEY, replace(stale, uid="an earlier claim"), if_unchanged=False)
    assert await claims.delete(KEY, stale, if_unchanged=False) is None
    assert api.claim is None
