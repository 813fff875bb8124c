"""Implements the Workspace port with PersistentVolumeClaims.

A claim has no owner and doesn't inherit its session's labels, so no garbage collection or pruning deletes it.
"""

from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

from pydantic import ValidationError

from agentsession.adapters.kubernetes.api import Api, path_of
from agentsession.adapters.kubernetes.pod_parts import labels
from agentsession.adapters.kubernetes.refusals import refusals
from agentsession.domain.base import Json, Model
from agentsession.domain.facts import Claim
from agentsession.domain.names import CLEANUP_REQUEST, PLACEMENT, PRISTINE, RETENTION, Key
from agentsession.domain.resources.claim import Placement, Retention
from agentsession.domain.resources.project import SetupSpec
from agentsession.domain.resources.schema import in_bytes
from agentsession.ports import Launch

CLAIMS = "persistentvolumeclaims"
_DATA_SOURCE_FIELDS = {"volumeName", "dataSource", "dataSourceRef", "selector"}

M = TypeVar("M", bound=Model)


def claim_fact(body: Json) -> Claim:
    metadata = body["metadata"]
    annotations = metadata.get("annotations", {})
    return Claim(
        name=metadata["name"],
        uid=metadata["uid"],
        version=int(metadata["resourceVersion"]),
        size=in_bytes(body["spec"]["resources"]["requests"]["storage"]),
        blank=body.get("status", {}).get("phase") == "Pending"
        and not body["spec"].keys() & _DATA_SOURCE_FIELDS,
        pristine=PRISTINE in annotations,
        terminating="deletionTimestamp" in metadata,
        placement=_placement(annotations.get(PLACEMENT)),
        retention=_parse(Retention, annotations.get(RETENTION)),
        cleanup_request=annotations.get(CLEANUP_REQUEST),
    )


def claim_manifest(launch: Launch) -> Json:
    project, session = launch.policy.spec, launch.session
    annotations = {PLACEMENT: Placement.of(project).model_dump_json()}
    # Removing the mark costs a write before the first turn, which a project with no setup is spared.
    if project.setup != SetupSpec():
        annotations[PRISTINE] = "true"
    return {
        "metadata": {"name": session.identity, "labels": labels(session.key), "annotations": annotations},
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": project.workspace.storage_class_name,
            "resources": {"requests": {"storage": project.workspace.size}},
        },
    }


@lru_cache(1024)
def _placement(text: str | None) -> Placement | None:
    """Parses the annotation. The result is cached because all of a project's claims have the same text."""
    return _parse(Placement, text)


def _parse(model: type[M], text: str | None) -> M | None:
    """Returns None for an invalid annotation, as for a missing one. That can only delay a deletion."""
    with suppress(ValidationError):
        return model.model_validate_json(text) if text else None
    return None


class Claims:
    def __init__(self, api: Api) -> None:
        self._api = api

    async def ensure(self, launch: Launch) -> tuple[Claim, bool]:
        with refusals():
            body, created = await self._api.create(
                path_of(CLAIMS, launch.session.key.namespace), claim_manifest(launch)
            )
        claim, placement = claim_fact(body), Placement.of(launch.policy.spec)
        # A blank claim of another storage class keeps its placement, so that `decide` sees it and replaces
        # it.
        if claim.placement != placement and not (
            claim.blank and claim.asked_class != placement.storage_class_name
        ):
            claim = await self._patch(launch.session.key, claim, {PLACEMENT: placement.model_dump_json()})
        return claim, created

    async def set_retention(self, key: Key, claim: Claim, retention: Retention | None) -> Claim:
        text = retention.model_dump_json(exclude_none=True) if retention else None
        return await self._patch(key, claim, annotations={RETENTION: text})

    async def mark_used(self, key: Key, claim: Claim) -> Claim:
        return await self._patch(key, claim, annotations={PRISTINE: None})

    async def grow(self, key: Key, claim: Claim, size: str) -> Claim:
        return await self._patch(key, claim, spec={"resources": {"requests": {"storage": size}}})

    async def delete(self, key: Key, claim: Claim, *, if_unchanged: bool = True) -> Claim | None:
        unchanged = {"resourceVersion": str(claim.version)} if if_unchanged else {}
        body = await self._api.delete(path_of(CLAIMS, key.namespace, claim.name), uid=claim.uid, **unchanged)
        return claim_fact(body) if body else None

    async def _patch(
        self, key: Key, claim: Claim, annotations: Json | None = None, spec: Json | None = None
    ) -> Claim:
        patch = {"metadata": {"uid": claim.uid, "annotations": annotations or {}}, "spec": spec or {}}
        return claim_fact(await self._api.patch(path_of(CLAIMS, key.namespace, claim.name), patch))
