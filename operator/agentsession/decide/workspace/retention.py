"""The workspace rule: a claim is deleted only on fresh proof that nothing on it is unsaved.

Effects run concurrently, so each step waits until the facts show that the one before it is done:

1. Write the claim's retention annotation, and stop the agent's pod.
2. Start an inspection pod.
3. Delete the claim if that is due and all is saved. Otherwise write the result to the annotation.
4. Stop the inspection pod.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from agentsession.domain.effects import (
    ClaimEffect,
    DeleteClaim,
    Event,
    SetRetention,
    StartInspection,
    StopPod,
)
from agentsession.domain.facts import Claim, Pod, Refusal, Role
from agentsession.domain.resources.claim import Retention
from agentsession.domain.resources.project import WorkspaceSpec
from agentsession.domain.states import WorkspaceState
from agentsession.domain.text import clip, digest

ORPHAN_RETENTION = timedelta(minutes=5)
INSPECTION_TIMEOUT = timedelta(minutes=10)
INSPECT_AGAIN_AFTER = timedelta(minutes=30)


@dataclass(frozen=True, slots=True)
class ReleasedClaim:
    """A claim that no live session uses, with the facts about it."""

    claim: Claim
    pod: Pod | None = None
    """The pod that has the claim's name: an agent's or an inspection's."""
    refusal: Refusal | None = None
    """Why the API server would not create the inspection pod."""
    ended_at: datetime | None = None
    """When its session ended. None for an orphan, whose session is deleted."""


@dataclass(frozen=True, slots=True)
class RetentionDecision:
    retention: Retention
    effects: tuple[ClaimEffect, ...] = ()
    requeue_at: datetime | None = None


def decide_retention(released: ReleasedClaim, now: datetime) -> RetentionDecision:
    claim, pod = released.claim, released.pod
    retention = _current_retention(released, now)
    if claim.terminating:
        return RetentionDecision(retention.replace(state=WorkspaceState.RECLAIMED), _stop(pod))
    due = _deletion_due_at(claim, retention)
    may_delete = now >= due or claim.cleanup_request != retention.cleanup_request
    # Each occasion gets one inspection: the release, the due time, and each request for cleanup.
    occasion = digest(
        retention.released_at, now >= due and (retention.orphaned_at, True), claim.cleanup_request
    )
    retry_at = (
        retention.inspected_at + INSPECT_AGAIN_AFTER
        if retention.inspection_failed and retention.inspected_at
        else None
    )

    if claim.blank and pod is None:  # It holds nothing, and an inspection would get a volume provisioned.
        deletion = RetentionDecision(retention, (DeleteClaim(claim),))
        return deletion if may_delete else _keep(claim, retention, (), due)
    if retention.inspected_for == occasion and (retry_at is None or now < retry_at):
        upcoming = [moment for moment in (due, retry_at) if moment and moment > now]
        return _keep(claim, retention, _stop(pod), min(upcoming, default=None))
    if pod is None and released.refusal is None:
        # The occasion is derived from the retention record, so that is stored first.
        stored = retention == claim.retention
        return _keep(claim, retention, (StartInspection(claim, occasion),) if stored else ())
    if pod and not _is_valid_inspection(pod, claim, occasion, now):
        return _keep(claim, retention, _stop(pod))
    if pod and pod.unsaved == () and may_delete:
        # The pod stays until the claim is terminating. While it has the name, no agent's pod can start
        # between the proof and the deletion.
        event = Event("WorkspaceReclaimed", f"All work on claim {claim.name} is saved, so it is deleted")
        expires_at = pod.created_at + INSPECTION_TIMEOUT
        return RetentionDecision(retention, (DeleteClaim(claim, event=event),), expires_at)
    if pod and pod.unsaved is None and pod.death is None and now < pod.created_at + INSPECTION_TIMEOUT:
        return _keep(claim, retention, (), pod.created_at + INSPECTION_TIMEOUT)
    return _record_inspection(released, retention, occasion, now)


def _current_retention(released: ReleasedClaim, now: datetime) -> Retention:
    retention = released.claim.retention
    if retention is None or released.ended_at not in (None, retention.released_at):
        # A request for cleanup that was made while the claim was in use counts as served.
        retention = Retention(
            released_at=released.ended_at or now, cleanup_request=released.claim.cleanup_request
        )
    return retention.replace(orphaned_at=None if released.ended_at else retention.orphaned_at or now)


def _deletion_due_at(claim: Claim, retention: Retention) -> datetime:
    due = retention.released_at + (claim.placement or WorkspaceSpec()).retain_for
    return min(due, retention.orphaned_at + ORPHAN_RETENTION) if retention.orphaned_at else due


def _is_valid_inspection(pod: Pod, claim: Claim, occasion: str, now: datetime) -> bool:
    """Whether the pod inspects this claim for this occasion, and its answer, if it has one, is recent."""
    made_for_it = (pod.role, pod.serves, pod.request) == (Role.INSPECTION, claim.uid, occasion)
    stale = pod.unsaved is not None and now >= pod.created_at + INSPECTION_TIMEOUT
    return made_for_it and not pod.stopping and not stale


def _record_inspection(
    released: ReleasedClaim, retention: Retention, occasion: str, now: datetime
) -> RetentionDecision:
    """Writes the result to the claim. An inspection that failed counts as unsaved work."""
    claim, pod = released.claim, released.pod
    found = pod.unsaved if pod else None
    unsaved = (
        (clip(f"it could not be inspected: {_why_it_failed(released)}", 500),) if found is None else found
    )
    event = None
    if unsaved and unsaved != retention.unsaved:
        event = Event("WorkspaceKept", f"Claim {claim.name} is kept: {'; '.join(unsaved)}", warning=True)
    retention = retention.replace(
        state=WorkspaceState.KEPT if unsaved else WorkspaceState.RETAINED,
        unsaved=unsaved,
        inspected_at=now,
        inspected_for=occasion,
        inspection_failed=found is None,
        cleanup_request=claim.cleanup_request,
    )
    # A refusal is remembered only while its effect is listed, and it is needed until the result is stored.
    refused = () if pod else (StartInspection(claim, occasion, may_start=False),)
    return RetentionDecision(retention, (SetRetention(claim, retention, event=event), *refused))


def _why_it_failed(released: ReleasedClaim) -> str:
    pod, refusal = released.pod, released.refusal
    cause = (pod.death or pod.obstacle) if pod else refusal and refusal.cause
    return (cause.message if cause else None) or "the inspection did not finish"


def _stop(pod: Pod | None) -> tuple[ClaimEffect, ...]:
    return (StopPod(pod),) if pod and not pod.stopping else ()


def _keep(
    claim: Claim, retention: Retention, effects: tuple[ClaimEffect, ...], until: datetime | None = None
) -> RetentionDecision:
    """Keeps the claim for now, and writes its annotation if that has changed."""
    record = () if retention == claim.retention else (SetRetention(claim, retention),)
    return RetentionDecision(retention, (*record, *effects), requeue_at=until)
